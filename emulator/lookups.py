"""The RPCs that only look things up: zones, the catalogue, reservations and the service identity."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from google.cloud.location import locations_pb2

from emulator import catalogue, supply
from emulator.call import Call
from emulator.errors import bad_request, known
from emulator.names import Name, project_number
from emulator.protos import Message
from emulator.state import State
from emulator.views import page_of_values

_FILTER = re.compile(r'\s*(?:name|type|version)\s*([=:])\s*"?([^"\s]+)"?\s*')
_ORDER = re.compile(r"\s*(?:name|type|version)(\s+desc|\s+asc)?\s*")


def _location(name: Name) -> Message:
    return locations_pb2.Location(name=name.parent, location_id=name.zone)


def get_location(state: State, call: Call) -> Message:
    return _location(call.name)


def list_locations(state: State, call: Call) -> Message:
    page, token = page_of_values(state, call, sorted(state.zones))
    locations = [_location(Name(call.name.project, zone)) for zone in page]
    return locations_pb2.ListLocationsResponse(locations=locations, next_page_token=token)


@dataclass(frozen=True)
class CatalogueList:
    """One list of the catalogue."""

    kind: str
    collection: str
    ids: Sequence[str]
    fill: Callable[[Message, str], None]
    has: Callable[[State, str, str, str], bool] = lambda state, project, zone, id: True

    def get(self, state: State, call: Call) -> Message:
        project, zone, _, id, _ = call.name
        if id not in self.ids or not self.has(state, project, zone, id):
            raise known("not_found", name=call.name)
        reply = call.reply(self.kind, name=str(call.name))
        self.fill(reply, id)
        return reply

    def list_all(self, state: State, call: Call) -> Message:
        project, zone, *_ = call.name
        reply = call.reply(f"List{self.kind}sResponse")
        if state.conditions(project, zone).access == "unreachable":
            reply.unreachable.append(zone)
            return reply
        ids = _select([id for id in self.ids if self.has(state, project, zone, id)], call.request)
        page, reply.next_page_token = page_of_values(state, call, ids)
        items = getattr(reply, reply.DESCRIPTOR.fields_by_number[1].name)
        for id in page:
            self.fill(items.add(name=str(call.name.child(self.collection, id))), id)
        return reply


def _select(ids: list[str], request: Message) -> list[str]:
    if request.filter:
        if not (term := _FILTER.fullmatch(request.filter)):
            raise bad_request('The emulator filters by one term, such as type="v6e-*" or version:tpuv5')
        ids = [id for id in ids if fnmatchcase(id, term[2] if term[1] == "=" else f"*{term[2]}*")]
    if request.order_by:
        if not (order := _ORDER.fullmatch(request.order_by)):
            raise known("bad_field", field="OrderBy", value=request.order_by[:100])
        ids.sort(reverse="desc" in order[0])
    return ids


def _fill_accelerator(message: Message, id: str) -> None:
    message.type_ = id
    if hasattr(message, "accelerator_configs"):
        accelerator = catalogue.ACCELERATORS[id]
        config_type = catalogue.FAMILIES[accelerator.family].config_type
        message.accelerator_configs.add(type_=config_type, topology=accelerator.topology)


def _fill_version(message: Message, id: str) -> None:
    message.version = id


ACCELERATORS = CatalogueList(
    "AcceleratorType", "acceleratorTypes", list(catalogue.TPU_API_TYPES), _fill_accelerator, supply.is_offered
)
RUNTIMES = CatalogueList("RuntimeVersion", "runtimeVersions", catalogue.RUNTIME_VERSIONS, _fill_version)
TENSORFLOWS = CatalogueList(
    "TensorFlowVersion", "tensorflowVersions", catalogue.TENSORFLOW_VERSIONS, _fill_version
)


def list_reservations(state: State, call: Call) -> Message:
    page, token = page_of_values(state, call, supply.reservations(state, call.name.project, call.name.zone))
    reply = call.reply("ListReservationsResponse", next_page_token=token)
    for each in page:
        standard = {
            "size": each.chips,
            "capacity_units": "CHIPS",
            "resource_type": each.type.removesuffix("-*"),
            "usage": {"total": state.used[supply.reservation_pool(each)]},
        }
        reply.reservations.add(
            name=str(call.name.child("reservations", each.name)), state="ACTIVE", standard=standard
        )
    return reply


def service_identity(state: State, call: Call) -> Message:
    email = f"service-{project_number(call.name.project)}@cloud-tpu.iam.gserviceaccount.com"
    return call.reply("GenerateServiceIdentityResponse", identity={"email": email})
