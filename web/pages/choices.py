"""What the request form can suggest: types, and the zones that have them, with prices and recent capacity."""

from datetime import timedelta
from functools import partial
from typing import NamedTuple

from flask import current_app
from sqlalchemy import Connection

from orchestrator.backends.lookups import Lookups
from orchestrator.backends.tpu_api import catalogue
from orchestrator.context import Context
from orchestrator.limits import admission
from orchestrator.limits.room import Room
from orchestrator.model import hardware
from orchestrator.model.candidate import Pool
from orchestrator.model.errors import Refusal, Unavailable
from orchestrator.placement.candidates import in_zone
from orchestrator.placement.overview import overview
from tpuyard.models.capacity import Capacity, CapacityQuery
from tpuyard.models.fields import ProvisioningModel
from tpuyard.models.request import TpuRequest
from web.context import actor, current_context, now, reading

COMMON_TYPES = ("v6e-8", "v6e-4", "v6e-1", "v5litepod-8", "v5litepod-4", "v5p-8", "v4-8", "v3-8", "v2-8")
KEEP = timedelta(minutes=5)


class ZoneChoice(NamedTuple):
    name: str
    price: float | None
    capacity: Capacity | None


class Choices:
    """Types and zones to suggest. The form takes any others too, so it works when Google does not."""

    def __init__(self, project: str, provisioning_model: ProvisioningModel) -> None:
        self.project = project
        self.model: ProvisioningModel = provisioning_model
        self.listed: dict[str, list[str]] = {}
        self.why_no_zones = "No zone that you may use lists this type. You can still name zones below."
        try:
            with reading() as connection:
                self.room = Room(connection)
                self.offers, self.is_open = self.room.offers, self.room.is_open
                admission.check_project(connection, actor(), project, current_context().settings)
            # It has its own `Lookups`, since the shared one would take so slow a walk for an outage.
            surveys: Lookups = current_app.extensions.setdefault("surveys", Lookups())
            self.listed = surveys.ask(
                project, partial(_survey, current_context(), project), now(), KEEP, patient=False
            )
        except Unavailable:
            self.why_no_zones = "Google has not listed its zones yet. You can name them below."
        except Refusal as refusal:
            self.why_no_zones = str(refusal)

    @property
    def types(self) -> list[str]:
        return sorted(self.listed, key=hardware.by_size)

    @property
    def common_types(self) -> list[str]:
        usable = [type for type in COMMON_TYPES if self._zones_of(type) or not self.listed]
        return usable or [type for type in self.types if self._zones_of(type)][: len(COMMON_TYPES)]

    def prices(self, type: str, zones: list[str]) -> dict[str, float | None]:
        request = self._request(type, zones)
        return {zone: in_zone(request, zone, self.room).price for zone in zones}

    def zones(self, connection: Connection, type: str) -> list[ZoneChoice]:
        """The zones of a type: first those that have not just run out, and among them the cheapest."""
        wanted = CapacityQuery.model_construct(
            project=self.project, accelerator_type=type, provisioning_model=self.model, limit=500
        )
        if not (zones := self._zones_of(type)):
            return []
        seen = {
            each.zone: each for each in overview(connection, wanted, now(), current_context().settings).items
        }
        found = [ZoneChoice(zone, price, seen.get(zone)) for zone, price in self.prices(type, zones).items()]
        return sorted(found, key=lambda zone: _preference(zone, found))

    def _zones_of(self, type: str) -> list[str]:
        zones = self.listed.get(type, [])
        if self.is_open or actor().is_admin:
            return zones
        return [zone for zone in zones if self.room.offer(Pool(self.project, zone, type, self.model))]

    def _request(self, type: str, zones: list[str]) -> TpuRequest:
        return TpuRequest.model_construct(
            name="",
            ttl="",
            project=self.project,
            accelerator_type=type,
            zones=zones,
            provisioning_model=self.model,
        )


def suggested(zones: list[ZoneChoice]) -> list[str]:
    """The best, and two to fall back on that are on its continent and cost no more."""
    return [zone.name for zone in _alike(zones[0], zones)[:3]] if zones else []


def _alike(zone: ZoneChoice, zones: list[ZoneChoice]) -> list[ZoneChoice]:
    continent = zone.name.partition("-")[0]
    return [each for each in zones if each.name.startswith(f"{continent}-") and each.price == zone.price]


def _preference(zone: ZoneChoice, zones: list[ZoneChoice]) -> tuple[object, ...]:
    """Among equals, one with more zones to fall back on goes first."""
    avoided = bool(zone.capacity and zone.capacity.avoided)
    had_capacity = bool(zone.capacity and zone.capacity.status == "available")
    return avoided, zone.price is None, zone.price, not had_capacity, -len(_alike(zone, zones)), zone.name


def _survey(context: Context, project: str) -> dict[str, list[str]]:
    """The zones of each type."""
    listed: dict[str, list[str]] = {}
    refusal = None
    for zone in context.catalogue.zones(project):
        try:
            for type in context.catalogue.entries(catalogue.ACCELERATOR_TYPES, project, zone.id):
                listed.setdefault(type.id, []).append(zone.id)
        except Refusal as error:  # one zone that is closed or down must not hide the others
            refusal = error
    if refusal and not listed:
        raise refusal
    return listed
