"""What needs a person. Alarms follow from the tables at any moment, and each is announced once."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import structlog
from sqlalchemy import Connection, bindparam, func, select

from orchestrator.context import Context
from orchestrator.db import paging
from orchestrator.db.database import insert_if_new
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.backstops import backstops
from orchestrator.db.tables.cleanup import alarms, swept_zones
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.installation import Part
from orchestrator.db.tables.runs import host_addresses, runs
from orchestrator.ops import liveness
from orchestrator.runs.rules.scene import HOSTS_MISSING
from orchestrator.settings import Settings
from orchestrator.tpus import outbox
from tpuyard.models.cleanup import Alarm
from tpuyard.models.fields import format_duration
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page

MOST_STUCK = 100  # beyond this many, only the oldest get an alarm
PROJECT_FORGOTTEN_AFTER = timedelta(days=7)
FAILED_RUN_FORGOTTEN_AFTER = timedelta(days=1)

_STUCK = (
    select(*attempts.c["id", "tpu_id", "name", "zone", "removing_since", "last_answer"], tpus.c.owner)
    .add_columns(tpus.c.name.label("tpu_name"))
    .join(tpus)
    .where(attempts.c.removing_since <= bindparam("before"), ~tpus.c.held)
    .where(~attempts.c.waits_for_build | (attempts.c.removing_since <= bindparam("long_before")))
    .order_by(attempts.c.removing_since, attempts.c.id)
    .limit(MOST_STUCK)
)
_SWEEPS = select(
    swept_zones.c.project, func.max(swept_zones.c.swept_at), func.min(swept_zones.c.error)
).group_by(swept_zones.c.project)
_REACHED = select(host_addresses).where(host_addresses.c.url == bindparam("url"))
_HOSTS_MISSED_SINCE = select(func.min(runs.c.ended_at)).where(
    runs.c.ended_at > bindparam("after"), runs.c.reason == HOSTS_MISSING
)
_FAILING_BACKSTOPS = select(
    func.count(), func.min(backstops.c.failing_since), func.min(backstops.c.error)
).where(backstops.c.failing_since <= bindparam("before"))
_ANNOUNCED = select(alarms.c.id)

log = structlog.get_logger()


def current(connection: Connection, now: datetime, settings: Settings) -> list[Alarm]:
    beats = liveness.of_parts(connection)
    # What has never happened is overdue from when the service was first there to do it.
    started = min((beat.since for beat in beats.values()), default=now)
    return [
        *_restored(connection),
        *_stopped_tick(beats[Part.TICK].at if Part.TICK in beats else started, now, settings),
        *_stopped_web(beats[Part.WEB].at if Part.WEB in beats else started, now, settings),
        *_stopped_sweeps(connection, started, now, settings),
        *_unreached(connection, now, settings),
        *_stuck_deletions(connection, now, settings),
        *_failing_backstops(connection, now, settings),
    ]


def listed(connection: Connection, wanted: PageQuery, now: datetime, settings: Settings) -> Page[Alarm]:
    return paging.of_all(current(connection, now, settings), wanted, lambda alarm: alarm.id)


def announce(context: Context) -> None:
    """Logs and records each alarm as it comes and goes. The web process runs this too, for a dead tick."""
    with context.database.read() as connection:
        now, settings = context.clock(), context.settings
        # Just after an outage, everything is overdue and about to catch up.
        beats = liveness.of_parts(connection).values()
        if not any(
            now - beat.at <= settings.timings.downtime and now - beat.since >= settings.timings.lease
            for beat in beats
        ):
            return
        if {alarm.id for alarm in current(connection, now, settings)} == set(connection.scalars(_ANNOUNCED)):
            return
    with context.transaction() as tx:
        standing = current(tx.connection, tx.now, settings)
        raised = [
            alarm
            for alarm in standing
            if insert_if_new(tx.connection, alarms, {"id": alarm.id, "message": alarm.message})
        ]
        for alarm in raised:
            outbox.announce(tx, f"alarm.{alarm.kind}", alarm.message)
        over = alarms.delete().where(alarms.c.id.not_in([alarm.id for alarm in standing]))
        for message in tx.connection.scalars(over.returning(alarms.c.message)).all():
            outbox.announce(tx, "alarm.cleared", f"No longer so: {message}")
    for alarm in raised:
        log.error("alarm", kind=alarm.kind, message=alarm.message, tpu_id=alarm.tpu_id)


def _restored(connection: Connection) -> Iterator[Alarm]:
    if since := restored_at(connection):
        message = "The database was restored. Its TPUs do not expire until an admin runs `tpuyard resume`."
        yield Alarm(id="restored", kind="restored", message=message, since=since)


def _stopped_tick(last: datetime, now: datetime, settings: Settings) -> Iterator[Alarm]:
    if now - last > 3 * settings.timings.downtime:
        message = (
            f"No tick has run for {format_duration(now - last)}, so nothing expires or is retried. "
            "Check the scheduler, the broker and the workers."
        )
        yield Alarm(id="tick", kind="tick_stopped", message=message, since=last)


def _stopped_web(last: datetime, now: datetime, settings: Settings) -> Iterator[Alarm]:
    if now - last > 3 * settings.timings.downtime:
        message = (
            f"The web part has not answered for {format_duration(now - last)}. Nobody can extend a TPU, "
            "so none expires until it is back."
        )
        yield Alarm(id="web", kind="web_stopped", message=message, since=last)


def _stopped_sweeps(
    connection: Connection, started: datetime, now: datetime, settings: Settings
) -> Iterator[Alarm]:
    """An alarm for each project in which no zone could be swept. Most have some zones that they may not."""
    sweeps = {project: (last, error) for project, last, error in connection.execute(_SWEEPS)}
    for project, (last, error) in ({settings.project: (None, None)} | sweeps).items():
        # A mistyped or deleted project must not raise an alarm for ever.
        watched = project == settings.project or (last and now - last < PROJECT_FORGOTTEN_AFTER)
        since = last or started
        if watched and now - since > 3 * max(settings.sweep_interval, settings.poll_interval):
            hint = f"Last answer: {error}" if error else "Check the workers, and run `tpuyard doctor`."
            message = (
                f"No zone of {project} has been swept for {format_duration(now - since)}, "
                f"so leaks go unseen. {hint}"
            )
            yield Alarm(id=f"sweep/{project}", kind="sweep_stopped", message=message, since=since)


def _unreached(connection: Connection, now: datetime, settings: Settings) -> Iterator[Alarm]:
    if not (url := settings.host_address) or connection.scalar(_REACHED, {"url": url}):
        return
    if since := connection.scalar(_HOSTS_MISSED_SINCE, {"after": now - FAILED_RUN_FORGOTTEN_AFTER}):
        message = (
            f"Runs fail because no host has ever reached {url}. Check TPUYARD_HOST_URL, "
            "the firewall, and that guest attributes are allowed."
        )
        yield Alarm(id="hosts", kind="hosts_unreached", message=message, since=since)


def _stuck_deletions(connection: Connection, now: datetime, settings: Settings) -> Iterator[Alarm]:
    timings = settings.timings
    bounds = {"before": now - timings.stuck_deletion, "long_before": now - timings.build_grace}
    for stuck in connection.execute(_STUCK, bounds):
        message = (
            f"Deleting {stuck.owner}'s {stuck.tpu_name} ({stuck.name}) in {stuck.zone} has taken "
            f"{format_duration(now - stuck.removing_since)}, and it may still be billing."
        )
        yield Alarm(
            id=f"deletion/{stuck.id}",
            kind="deletion_stuck",
            message=f"{message} Last answer: {stuck.last_answer}" if stuck.last_answer else message,
            since=stuck.removing_since,
            tpu_id=stuck.tpu_id,
        )


def _failing_backstops(connection: Connection, now: datetime, settings: Settings) -> Iterator[Alarm]:
    before = now - settings.timings.backstop_trouble
    count, since, error = connection.execute(_FAILING_BACKSTOPS, {"before": before}).one()
    if count:
        message = (
            f"Backstops that cannot be set, moved or removed: {count}. A TPU may outlive an outage of "
            f"tpuyard, or be deleted at its `ends_by` although it was extended. Last answer: {error}"
        )
        yield Alarm(id="backstop", kind="backstop_failing", message=message, since=since)
