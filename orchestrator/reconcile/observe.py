"""Watching a zone: one read serves every TPU in it, and only those that changed go to the engine."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import structlog
from sqlalchemy import bindparam, select

from orchestrator.backends.protocol import Backend, Watched, ZoneReading
from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.placement import ZoneRecord, zones
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle import attempts as attempt_rules
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Wants
from orchestrator.model.clock import backoff
from orchestrator.model.failure import OUTAGES, Cause, CloudError, Failure
from orchestrator.model.resource import Address, Observation
from orchestrator.model.timings import Timings
from orchestrator.reconcile.engine import Engine

SAMPLE = 20  # read by name while the list fails
FAILURES_TO_TELL = 3  # in a row, before the zone's TPUs say so

_KEY = ("api", "project", "zone")
_ZONE = select(zones).where(*(zones.c[name] == bindparam(name) for name in _KEY))
_OPEN = select(
    *attempts.c[Address._fields],
    *attempts.c["id", "tpu_id", "digest", "revision", "watch_from", "created_at", "uid", "unseen_creates"],
).where(*(attempts.c[name] == bindparam(name) for name in _KEY), attempts.c.closed_at.is_(None))
_ACTIVE = _OPEN.where(attempts.c.watch_from.is_not(None))

AttemptUpdate = Callable[[Snapshot, AttemptRecord], Wants]

log = structlog.get_logger()


class OpenAttempt(NamedTuple):
    """What the observer needs to know of an open attempt."""

    address: Address
    id: str
    tpu_id: str
    digest: str | None
    revision: int
    watch_from: datetime | None
    created_at: datetime
    uid: str | None
    unseen_creates: int

    @property
    def may_have_had_another(self) -> bool:
        """Whether a stale list could show what an earlier create made, and pass that off as its resource."""
        return not self.uid and self.unseen_creates > 1


def observe(engine: Engine, api: str, project: str, zone: str) -> None:
    key = dict(zip(_KEY, (api, project, zone), strict=True))
    engine.context.background.start(("observe", api, project, zone), partial(_observe, engine, key))


def _observe(engine: Engine, key: dict[str, str]) -> None:
    context, timings, began = engine.context, engine.context.settings.timings, engine.context.clock()
    with context.database.read() as connection:
        (zone,) = fetch(connection, ZoneRecord, _ZONE, key)
        everything = zone.rest_due_at <= began or bool(zone.failures)
        rows = connection.execute(_OPEN if everything else _ACTIVE, key).all()
    opened = [OpenAttempt(Address(*row[:5]), *row[5:]) for row in rows]
    watched = [
        Watched(each.address, each.digest, _is_due(each, began, everything, timings)) for each in opened
    ]
    backend, after = context.backends[zone.api], zone.model_copy()
    try:
        reading = backend.observe(zone.project, zone.zone, watched)
    except CloudError as error:
        log.warning("zone.unreadable", project=zone.project, zone=zone.zone, error=str(error))
        after.failures, after.error = zone.failures + 1, str(error)
        wait = backoff(after.failures, timings.poll, timings.longest_zone_retry, context.random)
        after.due_at = context.clock() + wait
        not_yet_told = after.failures == FAILURES_TO_TELL or after.error != zone.error
        if after.failures >= FAILURES_TO_TELL and not_yet_told:
            _update_each(engine, "zone", {each: partial(_tell_failure, error.failure) for each in opened})
        # A list that keeps failing must not leave a whole zone unwatched.
        sample = context.random.sample(watched, min(SAMPLE, len(watched)))
        changes = {} if error.failure.cause == Cause.RATE_LIMIT else _read_by_name(backend, sample)
    else:
        early = timings.tick / 2  # or every read would slip to the tick after its time
        after.failures, after.error, changes = 0, None, _checked(backend, opened, reading.changes)
        building = sum(bool(each.watch_from and each.watch_from <= began) for each in opened)
        after.due_at = began + _interval(reading, building, timings) - early
        if everything:
            after.rest_due_at = began + timings.rest_poll - early
        if zone.failures:
            _update_each(engine, "zone", dict.fromkeys(opened, partial(_resume, zone.error)))
    changed = [each for each in opened if each.address in changes]
    _update_each(
        engine, "observation", {each: partial(_store, each, changes[each.address]) for each in changed}
    )
    with context.transaction() as tx:
        # If the clock has stepped back during the read, these would lie as far in the future.
        after.due_at = min(after.due_at, tx.now + timings.longest_zone_retry)
        after.rest_due_at = min(after.rest_due_at, tx.now + timings.rest_poll)
        tx.changes.remember([zone])
        zone.sqlmodel_update(vars(after))
        tx.changes.save([zone])


def _is_due(attempt: OpenAttempt, now: datetime, everything: bool, timings: Timings) -> bool:
    if not attempt.watch_from:
        return everything
    # A build that cannot be ready yet can still fail, so it is read at an age of 1, 3, 9 and 27 rest polls.
    age = (now - attempt.created_at) // timings.rest_poll
    return attempt.watch_from <= now or (everything and age in (1, 3, 9, 27))


def _interval(reading: ZoneReading, building: int, timings: Timings) -> timedelta:
    """A crowd is polled more often, for no more calls than polling each by itself would take."""
    if building > 1 and len(reading.changes) > 1:  # more are about to follow
        return timings.quick_poll
    return max(timings.poll * min(max(reading.calls, 1) / max(building, 1), 1), timings.quick_poll)


def _checked(
    backend: Backend, opened: list[OpenAttempt], changes: dict[Address, Observation]
) -> dict[Address, Observation]:
    """The changes, with a get in the place of each that a list cannot be trusted for."""
    doubtful = [each for each in opened if each.may_have_had_another and each.address in changes]
    for each in doubtful:
        del changes[each.address]
    return changes | _read_by_name(backend, [Watched(each.address, each.digest, True) for each in doubtful])


def _read_by_name(backend: Backend, watched: Sequence[Watched]) -> dict[Address, Observation]:
    changes = {}
    for address, digest, _ in watched:
        try:
            observation = backend.get(address)
        except CloudError as error:
            log.warning("resource.unreadable", zone=address.zone, name=address.name, error=str(error))
            break
        if observation.digest != digest:
            changes[address] = observation
    return changes


def _update_each(engine: Engine, topic: str, updates: dict[OpenAttempt, AttemptUpdate]) -> None:
    def of_attempt(attempt_id: str, update: AttemptUpdate, snapshot: Snapshot) -> Wants:
        return [
            want for each in snapshot.attempts if each.id == attempt_id for want in update(snapshot, each)
        ]

    engine.update(
        [
            (each.tpu_id, (topic, each.id), partial(of_attempt, each.id, update))
            for each, update in updates.items()
        ]
    )


def _store(
    before: OpenAttempt, observation: Observation, snapshot: Snapshot, attempt: AttemptRecord
) -> Wants:
    """A list that began before the attempt's last call or read is out of date."""
    if attempt.revision != before.revision:
        return []
    return attempt_rules.observe(snapshot, attempt, observation)


def _tell_failure(failure: Failure, snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    """What the TPU says of itself may be out of date now, so it says why."""
    attempt_rules.begin_outage(snapshot, attempt, failure)
    return [] if attempt.last_answer else attempt_rules.note_failure(attempt, failure)


def _resume(error: str | None, snapshot: Snapshot, attempt: AttemptRecord) -> Wants:
    """The zone answers again, so calls that failed with it need not wait out their backoff."""
    if attempt.last_cause in OUTAGES or attempt.last_answer == error:
        if attempt.resource:  # otherwise it is the create that must get through
            attempt_rules.end_outage(snapshot)
        attempt.retry_at = attempt.last_answer = attempt.last_cause = None
    return []
