"""Watching a zone: one read serves every TPU in it, and only those that changed are touched."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from typing import Any

import structlog
from sqlalchemy import bindparam, select

from orchestrator.cleanup.takeover import learn_type
from orchestrator.clock import backoff
from orchestrator.cloud.errors import OUTAGES, Cause, CloudError, Failure
from orchestrator.cloud.values import Address, Kind, Sighting
from orchestrator.lifecycle import attempts as attempt_rules
from orchestrator.lifecycle.decide import decide
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store import leases
from orchestrator.store.database import DATABASE_DOWN
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.records import AttemptRecord
from orchestrator.store.tables.shared import zones
from orchestrator.transaction import transaction
from orchestrator.yard import Yard

BATCH = 50  # TPUs per transaction
SAMPLE = 20  # read singly while the list fails
FAILURES_TO_TELL = 3  # in a row, before the zone's TPUs say so

Change = tuple[AnyRow, Sighting]

_HERE = (zones.c.project == bindparam("in_project")) & (zones.c.zone == bindparam("in_zone"))
_ZONE = select(zones).where(_HERE)
_UPDATE_ZONE = zones.update().where(_HERE)
_WATCHED = select(
    *attempts.c["project", "zone", "kind", "name", "node_names"],
    *attempts.c["id", "tpu_id", "busy", "digest", "revision", "created_at"],
).where(
    attempts.c.project == bindparam("in_project"),
    attempts.c.zone == bindparam("in_zone"),
    attempts.c.closed_at.is_(None),
)
_BUSY = _WATCHED.where(attempts.c.busy == True)  # noqa: E712

log = structlog.get_logger()


def observe(yard: Yard, project: str, zone: str) -> None:
    with ExitStack() as slot:
        if yard.slots.take(("observe", project, zone), slot, limit=1):
            _observe(yard, {"in_project": project, "in_zone": zone})


def _observe(yard: Yard, here: dict[str, str]) -> None:
    settings, began = yard.settings, yard.clock()
    early = settings.tick_interval / 2  # or every read would slip to the tick after its time
    with yard.database.read() as connection:
        zone = connection.execute(_ZONE, here).one()
        everything = zone.rest_due_at <= began
        watched = connection.execute(_WATCHED if everything else _BUSY, here).all()

    notes: dict[str, Any] = {"failures": 0, "error": None, "due_at": began + settings.poll_interval - early}
    changes: list[Change] = []
    try:
        changes += _read(yard, zone, watched, began - settings.poll_interval + early, notes)
        if everything:
            notes["rest_due_at"] = began + settings.rest_interval - early
    except CloudError as error:
        wait = backoff(zone.failures + 1, settings.poll_interval, settings.report_interval, yard.random)
        notes |= {"failures": zone.failures + 1, "error": str(error), "due_at": yard.clock() + wait}
        log.warning("zone.unreadable", project=zone.project, zone=zone.zone, error=str(error))
        if error.failure.cause != Cause.RATE_LIMIT:
            changes += _sample(yard, watched)
        if zone.failures + 1 == FAILURES_TO_TELL or (
            zone.failures >= FAILURES_TO_TELL and str(error) != zone.error
        ):
            _for_each_attempt(yard, here, partial(_tell_failure, error.failure))
    else:
        if zone.failures:
            _for_each_attempt(yard, here, partial(_resume, zone.error))
    for start in range(0, len(changes), BATCH):
        _apply(yard, changes[start : start + BATCH])
    with yard.database.write() as connection:
        connection.execute(_UPDATE_ZONE, here | notes)


def _for_each_attempt(
    yard: Yard, here: dict[str, str], edit: Callable[[Snapshot, AttemptRecord], None]
) -> None:
    with yard.database.read() as connection:
        watched = connection.execute(_WATCHED, here).all()
    for start in range(0, len(watched), BATCH):
        batch = {attempt.id: attempt.tpu_id for attempt in watched[start : start + BATCH]}
        with transaction(yard) as tx:
            for s in tx.lock_all(list(batch.values())):
                for attempt in s.attempts:
                    if attempt.id in batch:
                        edit(s, attempt)


def _tell_failure(failure: Failure, s: Snapshot, attempt: AttemptRecord) -> None:
    """What a TPU says of itself may be out of date now, so it says why."""
    if not attempt.last_answer:
        attempt_rules.note_failure(s, attempt, failure)
    attempt_rules.begin_outage(s, attempt, failure)


def _resume(error: str, s: Snapshot, attempt: AttemptRecord) -> None:
    """The zone answers again, so calls that failed with it need not wait out their backoff."""
    if attempt.last_cause in OUTAGES or attempt.last_answer == error:
        s.needs_worker = bool(attempt.retry_at or s.tpu.outage)
        if attempt.resource:  # otherwise it is the create that must get through
            attempt_rules.end_outage(s)
        attempt.retry_at = attempt.last_answer = attempt.last_cause = None


def _read(
    yard: Yard, zone: AnyRow, watched: Sequence[AnyRow], worth_reading: datetime, notes: dict[str, Any]
) -> Iterator[Change]:
    """Reads by name, or lists the zone: whichever takes fewer calls."""
    listed = [attempt for attempt in watched if attempt.kind != Kind.V1_NODE]
    due = [attempt for attempt in listed if attempt.created_at <= worth_reading]
    with_queued = any(attempt.kind == Kind.QUEUED for attempt in listed)
    calls_by_name = sum(len(attempt.node_names) + (attempt.kind == Kind.QUEUED) for attempt in due)
    if calls_by_name <= zone.node_pages + with_queued * zone.queued_pages:
        yield from _by_name(yard, due)
    else:
        listing = yard.gateway.list_zone(zone.project, zone.zone, with_queued)
        notes |= {"node_pages": listing.node_pages, "queued_pages": listing.queued_pages or zone.queued_pages}
        for attempt in listed:
            address = Address(*attempt[:5])
            if listing.digest(address) != attempt.digest:
                yield attempt, listing.sighting(address)
    yield from _by_name(yard, [attempt for attempt in watched if attempt.kind == Kind.V1_NODE])


def _by_name(yard: Yard, watched: Sequence[AnyRow]) -> Iterator[Change]:
    for attempt in watched:
        sighting = yard.gateway.get(Address(*attempt[:5]))
        if sighting.digest != attempt.digest:
            yield attempt, sighting


def _sample(yard: Yard, watched: Sequence[AnyRow]) -> Iterator[Change]:
    """A list that keeps failing must not leave a whole zone unwatched."""
    try:
        yield from _by_name(yard, yard.random.sample(watched, min(SAMPLE, len(watched))))
    except CloudError:
        return


def _apply(yard: Yard, changes: list[Change]) -> None:
    try:
        _store(yard, changes)
    except DATABASE_DOWN:
        raise  # the database is away, and no row is to blame
    except Exception:
        log.exception("observe.failed", tpu_ids=[attempt.tpu_id for attempt, _ in changes])
        if len(changes) > 1:  # one bad row must not hold up the others
            for change in changes:
                _apply(yard, [change])


def _store(yard: Yard, changes: list[Change]) -> None:
    by_id = {watched.id: (watched.revision, sighting) for watched, sighting in changes}
    with transaction(yard) as tx:
        for s in tx.lock_all([watched.tpu_id for watched, _ in changes]):
            for attempt in s.attempts:
                revision, sighting = by_id.get(attempt.id, (None, None))
                if sighting and revision == attempt.revision:
                    attempt_rules.see(s, attempt, sighting)
            learn_type(tx, s)
            steps = decide(s)
            if not leases.is_taken(s.tpu, s.now):
                s.tpu.due_at, s.needs_worker = s.due_at, bool(steps)
