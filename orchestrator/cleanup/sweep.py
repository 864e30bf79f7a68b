"""The sweep reads every zone of our projects. Each zone is a task of its own, so none holds up another."""

from contextlib import ExitStack
from datetime import datetime
from typing import Any

import structlog
from sqlalchemy import Connection, bindparam, exists, func, select, union

from orchestrator.cleanup import late, ownership, strays
from orchestrator.clock import LONG_AGO
from orchestrator.cloud.errors import CloudError
from orchestrator.cloud.listing import Listing
from orchestrator.people.actor import Actor
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables import cleanup, shared
from orchestrator.store.tables.cleanup import swept_zones
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.people import offers
from orchestrator.transaction import Transaction, transaction
from orchestrator.wakeups import Lane, Wakeup
from orchestrator.yard import Yard

ZONES_AT_ONCE = 12  # even if all of these hang, most of a worker's threads stay free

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
    named = connection.scalars(union(select(shared.zones.c.project), select(offers.c.project)))
    return {default, *(project for project in named if not set(project) & set("*?["))}


def sweep(yard: Yard) -> None:
    """The chore only looks for new zones. The tick starts the sweep of each that is known."""
    with yard.database.read() as connection:
        ours = projects(connection, yard.settings.project)
    for project in sorted(ours):
        yard.wake(Wakeup("find_zones", Lane.WATCH, (project,)))
    strays.digest(yard)


def sweep_now(tx: Transaction, actor: Actor) -> None:
    actor.require_admin()
    tx.connection.execute(swept_zones.update().values(due_at=tx.now))
    tx.connection.execute(shared.chores.update().filter_by(id="sweep").values(due_at=tx.now))


def find_zones(yard: Yard, project: str) -> None:
    """The sweep reads the zones that Google lists or, while we lack that list, those that we have used."""
    with yard.database.read() as connection:
        rows = connection.execute(select(*swept_zones.c["zone", "listed"]).filter_by(project=project)).all()
        used = set(connection.scalars(select(shared.zones.c.zone).filter_by(project=project)))
    known, listed = {row.zone for row in rows}, {row.zone for row in rows if row.listed}
    if not listed and used - known:
        with yard.database.write() as connection:
            for zone in sorted(used - known):
                add_zone(connection, project, zone)
    with ExitStack() as slot:
        if yard.slots.take(("find_zones", project), slot, limit=1):
            try:
                zones = set(yard.gateway.zones(project))
            except CloudError as error:
                log.warning("sweep.zones_unknown", project=project, error=str(error))
            else:
                if zones and not (zones == listed == known):
                    _store_zones(yard, project, zones, known)


def _store_zones(yard: Yard, project: str, zones: set[str], known: set[str]) -> None:
    here = swept_zones.c.project == project
    with yard.database.write() as connection:
        for zone in sorted(zones - known):
            add_zone(connection, project, zone)
        connection.execute(swept_zones.update().where(here).values(listed=swept_zones.c.zone.in_(zones)))
        connection.execute(swept_zones.delete().where(here, ~swept_zones.c.listed, ~_HAS_STRAYS, ~_IN_USE))


def add_zone(connection: Connection, project: str, zone: str) -> str:
    row = {"id": f"projects/{project}/locations/{zone}", "project": project, "zone": zone}
    insert_if_new(connection, swept_zones, row | {"due_at": LONG_AGO, "listed": False})
    return row["id"]


def lock_zone(tx: Transaction, zone_id: str) -> AnyRow:
    return tx.connection.execute(select(swept_zones).filter_by(id=zone_id).with_for_update()).one()


def sweep_zone(yard: Yard, zone_id: str) -> None:
    with ExitStack() as slot:
        if not yard.slots.take(("sweep", zone_id), slot, limit=1):
            return
        if yard.slots.take("sweep", slot, limit=ZONES_AT_ONCE):
            _sweep_zone(yard, zone_id)
        else:
            _note(yard, zone_id, due_at=yard.clock())


def _sweep_zone(yard: Yard, zone_id: str) -> None:
    began = yard.clock()
    with yard.database.read() as connection:
        zone = connection.execute(_ZONE, {"id": zone_id}).first()
        if not zone:  # a release can come before the project's zones have been found
            return
        claims = ownership.open_claims(connection, zone.project, zone.zone)
    try:
        listing = yard.gateway.list_zone(zone.project, zone.zone)
    except CloudError as error:  # it proves nothing, so the zone's strays stay
        if str(error) != zone.error:
            log.warning("sweep.zone_unreadable", project=zone.project, zone=zone.zone, error=str(error))
            _note(yard, zone_id, error=str(error))
        return
    # Most zones are empty. One write for each project is enough to show that the sweep is alive.
    shown_alive = began - (zone.project_swept_at or LONG_AGO) < yard.settings.sweep_interval / 2
    if listing.nodes or listing.queued or zone.has_strays or zone.error or not shown_alive:
        # What was ours as the list began may have been deleted since, and is no stray.
        _store(yard, zone_id, listing, ownership.unproven(ownership.found_in(listing), claims), began)


def _store(yard: Yard, zone_id: str, listing: Listing, found: list[ownership.Found], began: datetime) -> None:
    with transaction(yard) as tx:
        add_zone(tx.connection, listing.project, listing.zone)  # Google may have dropped it from its list
        if (lock_zone(tx, zone_id).swept_at or LONG_AGO) > began:
            return
        # And what was asked for or adopted during the list is ours too.
        claims = ownership.open_claims(tx.connection, listing.project, listing.zone)
        left = late.remove(tx, ownership.unowned(tx, found, claims), began)
        strays.replace(tx, zone_id, left, began)
        tx.connection.execute(swept_zones.update().filter_by(id=zone_id), {"swept_at": began, "error": None})
        _note_pages(tx, listing)


def _note_pages(tx: Transaction, listing: Listing) -> None:
    """Tells the observer whether a list of this zone is dearer than reading by name."""
    pages = {"node_pages": listing.node_pages, "queued_pages": listing.queued_pages}
    if max(pages.values()) > 1:
        tx.watch_zone(listing.project, listing.zone)
    tx.connection.execute(shared.zones.update().filter_by(project=listing.project, zone=listing.zone), pages)


def _note(yard: Yard, zone_id: str, **values: Any) -> None:
    with yard.database.write() as connection:
        connection.execute(swept_zones.update().filter_by(id=zone_id), values)
