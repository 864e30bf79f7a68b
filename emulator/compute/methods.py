"""Every method that we serve of Compute Engine, and what is common to them."""

from collections.abc import Callable
from typing import NamedTuple

from emulator import names
from emulator.compute import changes, reads, views
from emulator.compute.call import GROUPS, INSTANCES, POLICIES, TEMPLATES, ComputeCall
from emulator.compute.errors import invalid
from emulator.errors import known
from emulator.http import Json
from emulator.state import State


class Method(NamedTuple):
    verb: str
    collection: str
    path: str  # What follows the collection.
    handler: Callable[[State, ComputeCall], Json]
    scopes: tuple[str, ...] = ("zones",)
    has_operation: bool = False


def _collection(
    one: str, many: str, collection: str, scope: str, *changers: Callable[[State, ComputeCall], Json]
) -> dict[str, Method]:
    create, delete = changers
    return {
        f"List{many}": Method("GET", collection, "", reads.list_all, (scope, "aggregated")),
        f"Get{one}": Method("GET", collection, "/<id>", reads.get, (scope,)),
        f"Create{one}": Method("POST", collection, "", create, (scope,), True),
        f"Delete{one}": Method("DELETE", collection, "/<id>", delete, (scope,), True),
    }


_BOTH = ("zones", "regions")
_PART = changes.create_part, changes.delete_part
METHODS = {
    **_collection("Instance", "Instances", INSTANCES, "zones", changes.create_instance, changes.delete),
    **_collection("Group", "Groups", GROUPS, "zones", changes.create_group, changes.delete),
    **_collection("Template", "Templates", TEMPLATES, "regions", *_PART),
    **_collection("Policy", "Policies", POLICIES, "regions", *_PART),
    "ResetInstance": Method("POST", INSTANCES, "/<id>/reset", changes.reset, has_operation=True),
    "SetLabels": Method("POST", INSTANCES, "/<id>/setLabels", changes.edit, has_operation=True),
    "SetMetadata": Method("POST", INSTANCES, "/<id>/setMetadata", changes.edit, has_operation=True),
    "SetTags": Method("POST", INSTANCES, "/<id>/setTags", changes.edit, has_operation=True),
    "GetGuestAttributes": Method("GET", INSTANCES, "/<id>/getGuestAttributes", reads.guest_attributes),
    "ListManagedInstances": Method("POST", GROUPS, "/<id>/listManagedInstances", reads.managed_instances),
    "ListOperations": Method("GET", "operations", "", reads.list_all, _BOTH),
    "GetOperation": Method("GET", "operations", "/<id>", reads.get, _BOTH),
    "WaitOperation": Method("POST", "operations", "/<id>/wait", changes.wait, _BOTH),
    # gcloud asks for these on the way.
    "GetPlace": Method("GET", "", "", reads.get_place, (*_BOTH, "")),
    "ListInstanceGroups": Method("GET", "instanceGroups", "", reads.list_all),
    "ListAutoscalers": Method("GET", "autoscalers", "", reads.list_all),
}


def execute(state: State, call: ComputeCall) -> Json:
    method = METHODS[call.method]
    if call.zone:
        if not names.is_zone(call.zone) or (state.world.strict and call.zone not in state.zones):
            raise known("zone_unsupported")
        if (access := state.conditions(call.project, call.zone).access) != "open":
            raise known("zone_barred" if access == "forbidden" else "unavailable", zone=call.zone)
    if state.world.request_ids and (first := state.requests.get(changes.request_id(call))):
        return views.operation(call, first)
    if method.verb == "DELETE" and call.id.isdecimal():
        call.id = _name_of(state, call)
    if call.suffers("fail_operation") and not call.method.startswith("Create"):
        reads.get(state, call)
        return changes.brief(state, call, error=call.error)
    try:
        return method.handler(state, call)
    except (KeyError, TypeError, ValueError, AttributeError) as error:  # Bodies are plain JSON, of any shape.
        raise invalid(f"Invalid JSON payload received. {error!r}"[:300]) from error


def _name_of(state: State, call: ComputeCall) -> str:
    """Google takes a resource's id in place of its name."""
    prefix = f"{call.parent}/{call.collection}/"
    ids = {name: part.id for name, part in state.parts.by_name.items()}
    ids |= {name: node.message.id for name, node in state.nodes.by_name.items()}
    for name, id in ids.items():
        if str(id) == call.id and name.startswith(prefix):
            return name.removeprefix(prefix)
    raise known("not_found")
