"""After the clock has stepped back, stored times lie in the future, and work would wait for them.

Our own timers and notes are pulled back to the present. That can only make work start early, or a grace
period start again. Times that users were promised, such as an expiry, stay as they read on the clock.
"""

from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Table, true

from orchestrator.settings import Settings
from orchestrator.store.tables.cleanup import swept_zones
from orchestrator.store.tables.core import attempts, callbacks, jobs, operations, tpus
from orchestrator.store.tables.marks import marks
from orchestrator.store.tables.shared import capacity, chores, paces, pulses, zones

_TIMES: list[tuple[Table, ColumnElement[bool], str]] = [
    (tpus, tpus.c.due_at.is_not(None), "due_at"),
    (tpus, tpus.c.ended_at.is_(None), "retry_at next_try_at heartbeat_at outage_since"),
    (
        attempts,
        attempts.c.closed_at.is_(None),
        "created_at probe_until admitted_at down_since removing_since read_at create_sent_at delete_sent_at "
        "retry_at billed_since",
    ),
    (jobs, jobs.c.ended_at.is_(None), "retry_at"),
    (operations, true(), "due_at"),
    (callbacks, true(), "send_at due_at"),
    (zones, true(), "due_at rest_due_at"),
    (swept_zones, true(), "due_at swept_at"),
    (capacity, true(), "asked_at seen_at retry_at"),
    (paces, true(), "counted_at slowed_at"),
    (marks, true(), "due_at"),
    (chores, true(), "due_at"),
    (pulses, true(), "at since down_from"),
]


def rewind(connection: Connection, now: datetime, settings: Settings) -> None:
    lease_end = now + settings.lease
    connection.execute(tpus.update().where(tpus.c.lease_until > lease_end).values(lease_until=lease_end))
    for table, still_open, names in _TIMES:
        for name in names.split():
            connection.execute(table.update().where(still_open, table.c[name] > now).values({name: now}))
