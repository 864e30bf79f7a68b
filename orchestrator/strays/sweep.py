"""The sweep reads every zone of our projects. Each zone is a task of its own, so none holds up another.

A zone is swept once for each API, and on Compute Engine only in the projects that have used it.
"""

from datetime import datetime
from functools import partial
from typing import Any

import structlog
from sqlalchemy import Connection, bindparam, exists, func, select, union

from orchestrator.backends import kinds, shapes
from orchestrator.context import Context
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables import cleanup, placement
from orchestrator.db.tables.cleanup import swept_zones
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.installation import periodic_tasks
from orchestrator.db.tables.people import offers
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import TPU_API
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.failure import CloudError
from orchestrator.model.resource import Found
from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.strays import inventory, late, ownership
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

_HAS_STRAYS = exists().where(cleanup.strays.c.zone_id == swept_zones.c.id)
_IN_USE = exists().where(
    attempts.c.project == swept_zones.c.project,
    attempts.c.zone == swept_zones.c.zone,
    attempts.c.closed_at.is_(None),
)
_others = swept_zones.alias()
_ZONE = select(
    swept_zones,
    _HAS_STRAYS.label("has_strays"),
    select(func.max(_others.c.swept_at))
    .where(_others.c.project == swept_zones.c.project)
    .scalar_subquery()
    .label("project_swept_at"),
).where(swept_zones.c.id == bindparam("id"))

log = structlog.get_logger()


def projects(connection: Connection, default: str) -> set[str]:
    """Those that are configured, and those that we have used."""
    named = connection.scalars(union(select(placement.zones.c.project), select(offers.c.project)))
    return {default, *(project for project in named if not set(project) & set("*?["))}


def sweep(context: Context) -> None:
    """Looks for new zones, and sends the digest. The tick starts the sweep of each that is known."""
    with context.database.read() as connection:
        ours = projects(connection, context.settings.project)
    for project in sorted(ours):
        context.wake(Wakeup("find_zones", Queue.WATCH, (project,)))
    inventory.digest(context)


def sweep_now(tx: UnitOfWork, actor: Actor) -> None:
    actor.require_admin()
    tx.connection.execute(swept_zones.update().values(due_at=tx.now))
    tx.connection.execute(periodic_tasks.update().filter_by(id="sweep").values(due_at=tx.now))


def find_zones(context: Context, project: str) -> None:
    """Updates the zones to sweep: those that Google lists or, without that list, those that we have used."""
    with context.database.read() as connection:
        rows = connection.execute(
            select(*swept_zones.c["id", "zone", "listed"]).filter_by(project=project)
        ).all()
        used = connection.execute(select(*placement.zones.c["api", "zone"]).filter_by(project=project)).all()
    swept = {(kinds.api_of(row.id), row.zone) for row in rows}
    listed = {row.zone for row in rows if row.listed}
    wanted = {(api, zone) for api, zone in used if api != TPU_API or not listed}
    if any(api == kinds.COMPUTE for api, _ in used):
        wanted |= {(kinds.COMPUTE, zone) for zone in shapes.OPEN_ZONES}
    if wanted - swept:
        with context.database.write() as connection:
            for api, zone in sorted(wanted - swept):
                add_zone(connection, api, project, zone)
    known = {zone for api, zone in swept if api == TPU_API}
    context.background.start(
        ("find_zones", project), partial(_ask_for_zones, context, project, known, listed)
    )


def _ask_for_zones(context: Context, project: str, known: set[str], listed: set[str]) -> None:
    try:
        zones = set(context.backends[TPU_API].zones(project))
    except CloudError as error:
        log.warning("sweep.zones_unknown", project=project, error=str(error))
        return
    if zones and not (zones == listed == known):
        _store_zones(context, project, zones, known)


def _store_zones(context: Context, project: str, zones: set[str], known: set[str]) -> None:
    here = swept_zones.c.id.startswith(kinds.zone_path(TPU_API, project, ""), autoescape=True)
    with context.database.write() as connection:
        for zone in sorted(zones - known):
            add_zone(connection, TPU_API, project, zone)
        connection.execute(swept_zones.update().where(here).values(listed=swept_zones.c.zone.in_(zones)))
        connection.execute(swept_zones.delete().where(here, ~swept_zones.c.listed, ~_HAS_STRAYS, ~_IN_USE))


def add_zone(connection: Connection, api: str, project: str, zone: str) -> str:
    row = {"id": kinds.zone_path(api, project, zone), "project": project, "zone": zone}
    insert_if_new(connection, swept_zones, row | {"due_at": LONG_AGO, "listed": False})
    return row["id"]


def lock_zone(tx: UnitOfWork, zone_id: str) -> datetime | None:
    """Locks the zone, and with it its strays. Returns when it was last swept."""
    query = select(swept_zones.c.swept_at).filter_by(id=zone_id).with_for_update()
    swept_at: datetime | None = tx.connection.execute(query).scalar_one()
    return swept_at


def sweep_zone(context: Context, zone_id: str) -> None:
    context.background.start(("sweep", zone_id), partial(_sweep_zone, context, zone_id))


def _sweep_zone(context: Context, zone_id: str) -> None:
    api, began = kinds.api_of(zone_id), context.clock()
    with context.database.read() as connection:
        zone = connection.execute(_ZONE, {"id": zone_id}).first()
        if not zone:  # a release can come before the project's zones have been found
            return
        holders = ownership.name_holders(connection, zone.project, zone.zone)
    try:
        found = context.backends[api].list_zone(zone.project, zone.zone)
    except CloudError as error:  # it proves nothing, so the zone's strays stay
        if str(error) != zone.error:
            log.warning("sweep.zone_unreadable", project=zone.project, zone=zone.zone, error=str(error))
            _note(context, zone_id, error=str(error))
        return
    # Most zones are empty. One write for each project is enough to show that the sweep is alive.
    shown_alive = began - (zone.project_swept_at or LONG_AGO) < context.settings.sweep_interval / 2
    if found or zone.has_strays or zone.error or not shown_alive:
        # What was ours as the list began may have been deleted since, and is no stray.
        _store(context, api, zone.project, zone.zone, ownership.unproven(found, holders), began)


def _store(context: Context, api: str, project: str, zone: str, found: list[Found], began: datetime) -> None:
    with unit_of_work(context) as tx:
        zone_id = add_zone(tx.connection, api, project, zone)  # Google may have dropped it from its list
        if (lock_zone(tx, zone_id) or LONG_AGO) > began:
            return
        # And what was asked for or adopted during the list is ours too.
        holders = ownership.name_holders(tx.connection, project, zone)
        left = late.remove(tx, ownership.unowned(tx, found, holders), began)
        inventory.replace(tx, zone_id, left, began)
        tx.connection.execute(swept_zones.update().filter_by(id=zone_id), {"swept_at": began, "error": None})


def _note(context: Context, zone_id: str, **values: Any) -> None:
    with context.database.write() as connection:
        connection.execute(swept_zones.update().filter_by(id=zone_id), values)
