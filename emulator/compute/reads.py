"""Gets and lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from emulator.compute import views
from emulator.compute.call import GROUPS, INSTANCES, POLICIES, TEMPLATES, ComputeCall, Request
from emulator.compute.errors import invalid
from emulator.errors import known
from emulator.http import Json
from emulator.records import Node
from emulator.state import State

_MOST_RESULTS = 500
_EVERYTHING = 10**9


def host(state: State, request: Request) -> tuple[Node, int]:
    """The instance or slice that has the VM of that name, and the VM's place in it."""
    for name in (request.name, f"{request.parent}/{GROUPS}/{request.id.rpartition('-')[0]}"):
        if (node := state.nodes.by_name.get(name)) and request.id in (ids := views.host_ids(node)):
            return node, ids.index(request.id)
    raise known("not_found")


def get(state: State, call: ComputeCall) -> Json:
    if call.collection == INSTANCES:
        node, worker = host(state, call)
        if not (shown := views.instances(state, call, node)):
            raise known("not_found")
        return shown[worker]
    if call.collection == GROUPS:
        return views.group(state, call, state.nodes.find(call.name))
    if call.collection == "operations":
        return views.operation(call, state.operations.find(call.name))
    return views.part(call, state.parts.find(call.name))


def get_place(state: State, call: ComputeCall) -> Json:
    """A project, zone or region."""
    name = call.parent.rstrip("/")
    return {"name": name.rpartition("/")[2], "status": "UP", "selfLink": call.link(name)}


def list_all(state: State, call: ComputeCall) -> Json:
    """One scope's items or, without a scope, those of the whole project by scope."""
    wanted, after = _filter(call.query.get("filter", "")), call.query.get("pageToken", "")
    size = min(int(call.query.get("maxResults") or _MOST_RESULTS), _MOST_RESULTS)
    items = filter(wanted, _items(state, call))
    found = {item["selfLink"].partition("/compute/v1/")[2]: item for item in items}
    names = sorted(name for name in found if name > after)
    reply: Json = {"nextPageToken": names[size - 1]} if len(names) > size else {}
    by_scope = defaultdict[str, list[Json]](list)
    for name in names[:size]:
        by_scope["/".join(name.split("/")[2:4])].append(found[name])
    if not call.scope:
        return reply | {"items": {scope: {call.collection: each} for scope, each in by_scope.items()}}
    return reply | ({"items": by_scope[call.scope]} if by_scope else {})


def _items(state: State, call: ComputeCall) -> Iterator[Json]:
    prefix = f"{call.parent}/" if call.scope else call.parent
    if call.collection in (TEMPLATES, POLICIES):
        parts = state.parts.under(prefix, "", _EVERYTHING)
        yield from (views.part(call, each) for each in parts if f"/{call.collection}/" in each.name)
    elif call.collection == "operations":
        yield from (views.operation(call, each) for each in state.operations.under(prefix, "", _EVERYTHING))
    for node in state.nodes.under(prefix, "", _EVERYTHING):
        if node.machines and call.collection == INSTANCES:
            yield from views.instances(state, call, node)
        elif node.machines and node.machines.group and call.collection == GROUPS:
            yield views.group(state, call, node)
        elif node.machines and node.machines.group and call.collection == "instanceGroups":
            group = views.group(state, call, node)
            shown = {"name": group["name"], "zone": group["zone"], "size": group["targetSize"]}
            yield shown | {"selfLink": group["instanceGroup"]}


def _filter(text: str) -> Callable[[Json], object]:
    if not text:
        return lambda item: True
    try:
        field, operator, pattern = (text[1:-1] if text[0] == "(" else text).split(" ", 2)
        compiled = re.compile(pattern.strip("\"'"))
    except (ValueError, re.error):
        operator = ""
    if operator != "eq":
        raise invalid("The emulator filters by one term, such as: name eq prefix-.*")
    return lambda item: compiled.fullmatch(str(item.get(field, "")))


def managed_instances(state: State, call: ComputeCall) -> Json:
    return {"managedInstances": views.managed_instances(call, state.nodes.find(call.name))}


def guest_attributes(state: State, call: ComputeCall) -> Json:
    (node, worker), query = host(state, call), call.query.get("queryPath", "")
    items = [
        {"namespace": path.partition("/")[0], "key": path.partition("/")[2], "value": value}
        for path, value in sorted(node.guest_attributes.get(worker, {}).items())
        if path.startswith(query)
    ]
    if not items:
        raise known("not_found")
    return {"queryPath": query, "queryValue": {"items": items}}
