"""Quota, capacity and the create rate: who may have what."""

from fnmatch import fnmatchcase

from emulator.catalogue import ACCELERATORS, FAMILIES
from emulator.errors import ApiError, known
from emulator.records import Place, Resource
from emulator.state import State
from emulator.world import Reservation

PREEMPTIBLE_QUOTA = ("spot", "preemptible", "flex_start")


def is_offered(state: State, project: str, zone: str, type: str, tier: str = "") -> bool:
    offered = state.conditions(project, zone, type, tier).offered
    if offered is None:
        return not state.world.strict or zone in FAMILIES[ACCELERATORS[type].family].zones.split()
    return offered


def count_create(state: State, place: Place) -> None:
    limit = state.conditions_for(place).creates_per_minute
    if limit is None:
        return
    recent = state.recent_creates[place.project]
    while recent and recent[0] <= state.now - 60:
        recent.popleft()
    if len(recent) >= limit:
        raise known("rate_limit", project=place.project)
    recent.append(state.now)


def quota_for(
    state: State, place: Place, nodes: int = 1, queued: bool = False, api: str = "TPUAPI"
) -> dict[str, int]:
    """What that many nodes take from each pool of quota. Raises if one is too small."""
    accelerator, conditions = ACCELERATORS[place.type], state.conditions_for(place)
    family = FAMILIES[accelerator.family]
    stem = family.preemptible_quota_stem if place.tier in PREEMPTIBLE_QUOTA else family.quota_stem
    zone, region = f"zone {place.zone}", f"region {place.zone.rpartition('-')[0]}"
    cores = 0 if place.tier == "reserved" else nodes * accelerator.cores
    claims = {}
    for quota, where, limit, amount in (
        (f"{stem}PerProjectPerRegionFor{api}", region, conditions.region_quota, cores),
        (f"{stem}PerProjectPerZoneFor{api}", zone, conditions.quota, cores),
        ("QueuedResourcePerProjectPerZone", zone, conditions.queued_quota, int(queued)),
    ):
        if amount:
            pool = f"{place.project} {where} {quota}"
            if limit is not None and state.used[pool] + amount > limit:
                raise known("quota", quota=quota, limit=limit, where=where)
            claims[pool] = amount
    return claims


def reservations(state: State, project: str, zone: str) -> list[Reservation]:
    return [
        each
        for each in state.world.reservations
        if fnmatchcase(project, each.project) and fnmatchcase(zone, each.zone)
    ]


def reservation_pool(reservation: Reservation) -> str:
    return f"reservation {reservation.zone} {reservation.name}"


def _draws_on_reservation(state: State, place: Place) -> bool:
    return place.tier == "reserved" and bool(state.world.reservations)


def capacity_for(state: State, place: Place, nodes: int = 1) -> dict[str, int] | None:
    """What each of that many nodes would take, or None if they do not all fit."""
    if not _draws_on_reservation(state, place):
        pool, limit = f"{place.zone} {place.type}", state.conditions_for(place).capacity
        return {pool: 1} if limit is None or state.used[pool] + nodes <= limit else None
    chips = ACCELERATORS[place.type].chips
    for each in reservations(state, place.project, place.zone):
        wanted = place.reservation in ("", "-", each.name) and fnmatchcase(place.type, each.type)
        if wanted and state.used[reservation_pool(each)] + nodes * chips <= each.chips:
            return {reservation_pool(each): chips}
    return None


def stockout(state: State, place: Place) -> ApiError:
    error = known("reservation_full" if _draws_on_reservation(state, place) else "stockout", zone=place.zone)
    error.message += f" [EID: 0x{state.random.getrandbits(64):016x}]"
    return error


def take_capacity(state: State, resource: Resource, capacity: dict[str, int]) -> None:
    resource.capacity = capacity
    state.used.update(capacity)


def free_capacity(state: State, resource: Resource) -> None:
    if resource.capacity:
        state.used.subtract(resource.capacity)
        resource.capacity = {}
        state.capacity_changed = True
