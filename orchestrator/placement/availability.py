"""Where each accelerator type can be had, and for how much."""

from collections.abc import Iterator
from datetime import datetime
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import islice

from sqlalchemy import Connection

from orchestrator.backends import shapes
from orchestrator.backends.kinds import COMPUTE
from orchestrator.billing.prices import list_price
from orchestrator.db import paging
from orchestrator.limits import admission
from orchestrator.limits.room import Room
from orchestrator.model import hardware
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import TPU_API, Pool, Supply
from orchestrator.model.errors import Invalid
from orchestrator.placement import capacity, zones
from orchestrator.placement.terms import price_of
from orchestrator.settings import Settings
from tpuyard.models.catalogue import AvailabilityQuery
from tpuyard.models.fields import PROVISIONING_MODELS
from tpuyard.models.plan import Availability
from tpuyard.models.request import FLEX_START
from tpuyard.models.tpus import Page


def page(
    connection: Connection, actor: Actor, wanted: AvailabilityQuery, now: datetime, settings: Settings
) -> Page[Availability]:
    """By type, zone and provisioning model. There are thousands in all, so only the page is described."""
    pools = list(islice(usable(connection, actor, wanted, now, settings), wanted.limit + 1))
    return paging.page(describe(connection, pools, now, settings), wanted, _key)


def usable(
    connection: Connection, actor: Actor, wanted: AvailabilityQuery, now: datetime, settings: Settings
) -> Iterator[Pool]:
    """What Google lists and the actor may ask for. A type or zone that Google does not list is refused."""
    project, room = wanted.project or settings.project, Room(connection, now)
    admission.check_project(connection, actor, project, settings)
    models = [wanted.provisioning_model] if wanted.provisioning_model else sorted(PROVISIONING_MODELS)
    places = sorted(_listed(connection, project, wanted), key=lambda place: f"{place[1]}/{place[0]}/")
    for pool in (Pool(project, zone, type, model) for zone, type in places for model in models):
        if wanted.cursor and _key(pool) <= wanted.cursor:
            continue
        if (wanted.provisioning_model or _is_usual(pool, room)) and room.is_offered(actor.name, pool):
            yield pool


def describe(
    connection: Connection, pools: list[Pool], now: datetime, settings: Settings
) -> list[Availability]:
    """Each pool with its price and its last answer."""
    room, memories = Room(connection, now), capacity.known(connection, list({pool.project for pool in pools}))

    def item(pool: Pool) -> Availability:
        api = COMPUTE if shapes.is_compute_only(pool.accelerator_type) else TPU_API
        return Availability(
            **pool._asdict(),
            chips=hardware.chips(pool.accelerator_type),
            hourly_cost=price_of(pool, room.offer(pool)),
            **capacity.last_seen(memories.get(Supply(*pool, api)), now, settings.timings),
        )

    return [item(pool) for pool in pools]


def types_by_zone(connection: Connection, project: str) -> dict[str, list[str]]:
    """What the TPU API lists, and what Google documents as coming only through Compute Engine."""
    survey = dict(zones.survey_of(connection, TPU_API, project))
    for zone in shapes.OPEN_ZONES:
        survey[zone] = [*survey.get(zone, []), *filter(shapes.is_compute_only, shapes.types_in(zone))]
    return survey


def not_listed(name: str, listed: set[str], project: str) -> str:
    hint = "".join(f" Did you mean {nearest}?" for nearest in get_close_matches(name, listed, n=1))
    return f"Google lists no {name} for {project}.{hint}"


def _key(each: Pool | Availability) -> str:
    return f"{each.accelerator_type}/{each.zone}/{each.provisioning_model}"


def _listed(connection: Connection, project: str, wanted: AvailabilityQuery) -> Iterator[tuple[str, str]]:
    """Each zone that matches, with each of its types that match."""
    survey = types_by_zone(connection, project)
    every_type, place = {type for types in survey.values() for type in types}, wanted.zone or "*"
    types = {type for type in every_type if fnmatchcase(type, wanted.accelerator_type or "*")}
    there = [zone for zone in survey if fnmatchcase(zone, place) or fnmatchcase(hardware.region(zone), place)]
    if wanted.accelerator_type and not types:
        raise Invalid({"accelerator_type": not_listed(wanted.accelerator_type, every_type, project)})
    if wanted.zone and not there:
        raise Invalid({"zone": not_listed(wanted.zone, {*survey, *map(hardware.region, survey)}, project)})
    return ((zone, type) for zone in there for type in survey[zone] if type in types)


def _is_usual(pool: Pool, room: Room) -> bool:
    """Google does not say which models a zone sells. A list price, or an offer of just that one, does."""
    offer, model = room.offer(pool), pool.provisioning_model
    is_priced = model in ("spot", FLEX_START) and list_price(pool.accelerator_type, pool.zone, model)
    return bool(model == "on_demand" or is_priced or (offer and offer.provisioning_model == model))
