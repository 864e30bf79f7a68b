"""Corrects stored times after the clock has stepped back, or work would wait for them.

Our own timers and notes are pulled back to the present. That can only make work start early, or a grace
period start again. Times that users were promised, such as an expiry, stay as they read on the clock.
"""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, true

from orchestrator.db.tables.backstops import backstops
from orchestrator.db.tables.cleanup import swept_zones
from orchestrator.db.tables.core import attempts, callbacks, jobs, operations, tpus
from orchestrator.db.tables.installation import liveness, periodic_tasks
from orchestrator.db.tables.marks import marks
from orchestrator.db.tables.placement import capacity, rate_limits, waits, zones
from orchestrator.db.tables.runs import hosts, runs, sweeps
from orchestrator.settings import Settings

_TIMES: list[tuple[Table, ColumnElement[bool], str]] = [
    (tpus, tpus.c.due_at.is_not(None), "due_at"),
    (
        tpus,
        tpus.c.ended_at.is_(None),
        "retry_at next_try_at heartbeat_at outage_since idle_warned_at read_from",
    ),
    (tpus, tpus.c.runs_due_at.is_not(None), "runs_due_at"),
    (runs, runs.c.ended_at.is_(None), "since"),
    (sweeps, sweeps.c.due_at.is_not(None), "due_at"),
    (hosts, true(), "pinned_at heard_at"),
    (
        attempts,
        attempts.c.closed_at.is_(None),
        "created_at expected_at watch_from probe_until admitted_at down_since removing_since read_at "
        "create_sent_at delete_sent_at retry_at billed_since disturbed_at",
    ),
    (jobs, jobs.c.ended_at.is_(None), "retry_at"),
    (operations, true(), "due_at"),
    (callbacks, true(), "send_at due_at"),
    (zones, true(), "due_at rest_due_at"),
    (swept_zones, true(), "due_at swept_at"),
    (capacity, true(), "asked_at seen_at retry_at queued_at queue_refused_until"),
    (waits, true(), "head_since"),
    (rate_limits, true(), "counted_at slowed_at"),
    (marks, true(), "due_at"),
    (backstops, true(), "due_at lease_until failing_since"),
    (periodic_tasks, true(), "due_at"),
    (liveness, true(), "at since down_from"),
]


def rewind(connection: Connection, now: datetime, settings: Settings) -> None:
    lease_end = now + settings.timings.lease
    connection.execute(tpus.update().where(tpus.c.lease_until > lease_end).values(lease_until=lease_end))
    for table, still_open, names in _TIMES:
        for name in names.split():
            connection.execute(table.update().where(still_open, table.c[name] > now).values({name: now}))
