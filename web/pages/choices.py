"""What the request form can suggest: types, and the zones that have them, with prices and recent capacity."""

from fnmatch import filter as matching

from orchestrator.limits import coverage
from orchestrator.model import hardware
from orchestrator.model.candidate import Pool
from orchestrator.model.errors import Refusal, Unavailable, validated
from orchestrator.placement import availability
from tpuyard.models.catalogue import AvailabilityQuery
from tpuyard.models.fields import PROVISIONING_MODELS
from tpuyard.models.people import Me
from tpuyard.models.plan import Availability
from web import surveys
from web.context import actor, current_context, now, reading

COMMON_TYPES = ("v6e-8", "v6e-4", "v6e-1", "v5litepod-8", "v5litepod-4", "v5p-8", "v4-8", "v3-8", "v2-8")


class Choices:
    """Types and zones to suggest. The form takes any others too, so it works when Google does not."""

    def __init__(self, me: Me, project: str, provisioning_model: str) -> None:
        self.project, self.model = project or me.project, provisioning_model or "on_demand"
        self._most_chips, self._pools = me.max_chips, list[Pool]()
        self._listed, self._silent = set[str](), set[str]()
        self.why_no_zones = "No zone that you may use lists this type."
        try:
            surveys.without_waiting(self._load)
        except Unavailable:
            self.why_no_zones = "Google has not listed its zones yet, so name them yourself."
        except Refusal as refusal:
            self.why_no_zones = str(refusal)

    @property
    def types(self) -> list[str]:
        return sorted({each.accelerator_type for each in self._pools}, key=hardware.by_size)

    @property
    def common_types(self) -> list[str]:
        most = self._most_chips
        usable = [
            type
            for type in (self.types if self._listed else COMMON_TYPES)
            if most is None or hardware.chips(type) <= most
        ]
        return [type for type in COMMON_TYPES if type in usable] or usable[: len(COMMON_TYPES)]

    def zones(self, type: str) -> list[Availability]:
        """The zones of a type: first those that have not just run out, and among them the cheapest."""
        pools = [each for each in self._pools if each.accelerator_type == type]
        with reading() as connection:
            found = availability.describe(connection, pools, now(), current_context().settings)
        return sorted(found, key=lambda zone: _preference(zone, found))

    def fault_of(self, type: str, zones: list[str]) -> str | None:
        """Says so if Google lists the type in no zone at all, unless one of these has not answered."""
        if type and self._listed and type not in self._listed and self._silent.isdisjoint(zones):
            return availability.not_listed(type[:40], self._listed, self.project)
        return None

    def _load(self) -> None:
        wanted = validated(AvailabilityQuery, {"project": self.project, "provisioning_model": self.model})
        with reading() as connection:
            self._pools = list(
                availability.usable(connection, actor(), wanted, now(), current_context().settings)
            )
            by_zone = availability.types_by_zone(connection, wanted.project or "")
        self._listed = {type for types in by_zone.values() for type in types}
        self._silent = {zone for zone, types in by_zone.items() if not types}


def first_usable(me: Me, project: str, provisioning_model: str) -> Choices:
    """Those of this project and model, or if the person may have none of them, those of an offer."""
    usual = Choices(me, project, provisioning_model)
    if usual.common_types:
        return usual
    with reading() as connection:
        offers = coverage.everything(connection)
    places = dict.fromkeys(
        (me.project if matching([me.project], offer.project) else offer.project, model)
        for offer in offers
        for model in matching(PROVISIONING_MODELS, offer.provisioning_model)[:1]
    )
    others = (Choices(me, *place) for place in places)
    return next((each for each in others if each.types and each.common_types), usual)


def suggested(zones: list[Availability]) -> list[str]:
    """The best, and two to fall back on that are on its continent and cost the same."""
    return [each.zone for each in _alike(zones[0], zones)[:3]] if zones else []


def _alike(one: Availability, zones: list[Availability]) -> list[Availability]:
    continent = one.zone.partition("-")[0]
    return [
        each
        for each in zones
        if each.zone.startswith(f"{continent}-") and each.hourly_cost == one.hourly_cost
    ]


def _preference(one: Availability, zones: list[Availability]) -> tuple[object, ...]:
    """Among equals, one with more zones to fall back on goes first."""
    price, had_capacity = one.hourly_cost, one.status == "available"
    return one.avoided, price is None, price, not had_capacity, -len(_alike(one, zones)), one.zone
