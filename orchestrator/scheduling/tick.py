"""The tick wakes whatever is due. Any number may run at once, and one that comes late catches up.

Sending a wake-up moves its row's due time on a little, so a lost message is sent again, and
a slow one is not sent at every tick.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

import structlog
from sqlalchemy import ColumnElement, Connection, Table, bindparam, exists, select

from orchestrator.context import Context
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.cleanup import rules, swept_zones
from orchestrator.db.tables.core import attempts, callbacks, operations, tpus
from orchestrator.db.tables.installation import Part, periodic_tasks
from orchestrator.db.tables.marks import marks
from orchestrator.db.tables.placement import zones
from orchestrator.db.tables.runs import sweeps
from orchestrator.model.wakeups import ENGINE_TASKS, Queue, Wakeup
from orchestrator.ops import liveness
from orchestrator.placement import next_turns
from orchestrator.reconcile.operations import zone_of
from orchestrator.scheduling.periodic import PERIODIC_TASKS
from orchestrator.scheduling.rewind import rewind
from orchestrator.tpus import backstops

MOST_PER_TICK = 500

log = structlog.get_logger()


class DueRow(NamedTuple):
    id: str


class DueOperation(NamedTuple):
    id: str
    api: str
    name: str


class DueCallback(NamedTuple):
    id: str
    receiver: str
    tries: int


Row = TypeVar("Row", DueRow, DueOperation, DueCallback)


class Due(Generic[Row]):
    """The due rows of a table that has an `id`, and due times in `at`. `shape` names the columns to read."""

    def __init__(
        self, table: Table, shape: type[Row], *conditions: ColumnElement[bool], at: str = "due_at"
    ) -> None:
        self._at = at
        self._shape: type[Row] = shape
        self._find = (
            select(*table.c[shape._fields])
            .where(table.c[at] <= bindparam("now"), *conditions)
            .order_by(table.c[at], table.c.id)
            .limit(bindparam("most"))
            .with_for_update(skip_locked=True, key_share=True)
        )
        self._put_off = table.update().where(table.c.id.in_(bindparam("ids")))

    def claim(self, connection: Connection, now: datetime, until: datetime, most: int) -> list[Row]:
        """Takes the rows that are due now, and puts each off `until` then."""
        rows = [self._shape(*row) for row in connection.execute(self._find, {"now": now, "most": most})]
        if rows:
            connection.execute(self._put_off, {"ids": [row.id for row in rows], self._at: until})
        return rows


_TPUS = {queue: Due(tpus, DueRow, tpus.c.queue == queue) for queue in (Queue.URGENT, Queue.CREATES)}
_OPERATIONS = Due(operations, DueOperation)
_CALLBACKS = Due(callbacks, DueCallback)
_RUNS = Due(tpus, DueRow, at="runs_due_at")
_SWEEPS = Due(sweeps, DueRow)
_RULES = Due(rules, DueRow)
_SWEPT_ZONES = Due(swept_zones, DueRow)
_MARKS = Due(marks, DueRow)
_PERIODIC = select(periodic_tasks)

_KEY = ("api", "project", "zone")
_OPEN_HERE = exists().where(
    *(attempts.c[name] == zones.c[name] for name in _KEY), attempts.c.closed_at.is_(None)
)
_ZONES = (
    select(*zones.c[_KEY])
    .where(
        zones.c.due_at <= bindparam("now"),
        _OPEN_HERE.where(attempts.c.watch_from <= bindparam("now"))
        | (_OPEN_HERE & (zones.c.rest_due_at <= bindparam("now"))),
    )
    .with_for_update(skip_locked=True)
)
_PUT_ZONE_OFF = zones.update().where(*(zones.c[name] == bindparam(f"_{name}") for name in _KEY))


def tick(context: Context, backlog: Mapping[Queue, int]) -> None:
    """Sends a wake-up for all that is due. `backlog` is how many messages wait in each queue."""
    with context.database.write() as connection:
        now = context.clock()
        last_tick = liveness.beat(connection, Part.TICK, now, context.settings)
        if last_tick - now > context.settings.timings.downtime:
            log.warning("clock.stepped_back", seconds=round((last_tick - now).total_seconds()))
            rewind(connection, now, context.settings)
        next_turns.wake_next(connection, now, context.settings)
        wakeups = [*_due(context, connection, now, backlog), *_due_periodic(context, connection, now)]
    for wakeup in wakeups:
        context.wake(wakeup)


def _due(
    context: Context, connection: Connection, now: datetime, backlog: Mapping[Queue, int]
) -> Iterator[Wakeup]:
    again = now + context.settings.timings.wakeup_retry
    # What is due may well be among the messages that still wait, so a queue is refilled only when empty.
    room = {queue: 0 if backlog.get(queue) else MOST_PER_TICK for queue in _TPUS}
    for api, project, zone in connection.execute(_ZONES, {"now": now}).all():
        connection.execute(_PUT_ZONE_OFF, {"_api": api, "_project": project, "_zone": zone, "due_at": again})
        yield Wakeup("observe", Queue.WATCH, (api, project, zone))
    for queue, due in _TPUS.items():
        if ids := tuple(tpu.id for tpu in due.claim(connection, now, again, room[queue])):
            yield Wakeup(ENGINE_TASKS[queue], queue, ids)
    if ids := tuple(tpu.id for tpu in _RUNS.claim(connection, now, again, room[Queue.URGENT])):
        yield Wakeup("advance_runs", Queue.URGENT, ids)
    for sweep in _SWEEPS.claim(connection, now, again, MOST_PER_TICK):
        yield Wakeup("fill_sweep", Queue.CREATES, (sweep.id,))
    unsent = _CALLBACKS.claim(connection, now, again, MOST_PER_TICK)
    for receiver, tried in dict.fromkeys((row.receiver, row.tries > 0) for row in unsent):
        yield Wakeup("retry_callbacks" if tried else "send_callbacks", Queue.WATCH, (receiver,))
    for rule in _RULES.claim(connection, now, again, MOST_PER_TICK):
        yield Wakeup("run_rule", Queue.WATCH, (rule.id,))
    for zone in _SWEPT_ZONES.claim(connection, now, now + context.settings.sweep_interval, MOST_PER_TICK):
        yield Wakeup("sweep_zone", Queue.WATCH, (zone.id,))
    for mark in _MARKS.claim(connection, now, again, MOST_PER_TICK):
        yield Wakeup("mark_released", Queue.WATCH, (mark.id,))
    if connection.scalar(backstops.NEXT_DUE, {"now": now}):
        yield Wakeup("sync_backstops", Queue.WATCH, ())

    by_zone = defaultdict(list)
    for operation in _OPERATIONS.claim(connection, now, again, room[Queue.CREATES]):
        by_zone[operation.api, zone_of(operation.name)].append(operation.id)
    for (api, zone), operation_ids in by_zone.items():
        yield Wakeup("close_operations", Queue.CREATES, (api, zone, *operation_ids))


def _due_periodic(context: Context, connection: Connection, now: datetime) -> Iterator[Wakeup]:
    due_at = {row.id: row.due_at for row in connection.execute(_PERIODIC)}
    for name, task in PERIODIC_TASKS.items():
        if name not in due_at or due_at[name] <= now:
            again = now + min(task.every(context.settings), context.settings.timings.lease)
            claim = (
                periodic_tasks.update()
                .where(periodic_tasks.c.id == name, periodic_tasks.c.due_at <= now)
                .values(due_at=again)
            )
            first_row = {"id": name, "due_at": again}
            if connection.execute(claim).rowcount or insert_if_new(connection, periodic_tasks, first_row):
                yield Wakeup("run_periodic", Queue.WATCH, (name,))
