"""The tick wakes whatever is due. Any number may run at once, and one that comes late catches up.

Sending a wake-up moves its row's due time on a little, so a lost message is sent again, and
a slow one is not sent at every tick.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby

import structlog
from sqlalchemy import ColumnElement, Connection, Table, bindparam, exists, select

from orchestrator.chores import CHORES
from orchestrator.lifecycle.operations import zone_of
from orchestrator.placement import lines
from orchestrator.store import pulses
from orchestrator.store.database import insert_if_new
from orchestrator.store.rewind import rewind
from orchestrator.store.tables.cleanup import rules, swept_zones
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts, callbacks, operations, tpus
from orchestrator.store.tables.marks import marks
from orchestrator.store.tables.shared import chores, zones
from orchestrator.wakeups import Lane, Wakeup
from orchestrator.yard import Yard

MOST_PER_TICK = 500
OPERATIONS_PER_TICK = 100

log = structlog.get_logger()


class Due:
    """The due rows of a table that has an `id` and a `due_at`."""

    def __init__(self, table: Table, *conditions: ColumnElement[bool], also: Sequence[str] = ()) -> None:
        self._find = (
            select(*table.c[("id", *also)])
            .where(table.c.due_at <= bindparam("now"), *conditions)
            .order_by(table.c.due_at, table.c.id)
            .limit(bindparam("most"))
            .with_for_update(skip_locked=True, key_share=True)
        )
        self._put_off = table.update().where(table.c.id.in_(bindparam("ids")))

    def claim(self, connection: Connection, now: datetime, until: datetime, most: int) -> Sequence[AnyRow]:
        rows = connection.execute(self._find, {"now": now, "most": most}).all()
        if rows:
            connection.execute(self._put_off, {"ids": [row.id for row in rows], "due_at": until})
        return rows


_TPUS = {lane: Due(tpus, tpus.c.lane == lane) for lane in (Lane.URGENT, Lane.CREATES)}
_OPERATIONS = Due(operations, also=["name"])
_CALLBACKS = Due(callbacks, also=["receiver", "tries"])
_RULES = Due(rules)
_SWEPT_ZONES = Due(swept_zones)
_MARKS = Due(marks)
_CHORES = select(chores)

_OPEN_HERE = exists().where(
    attempts.c.project == zones.c.project, attempts.c.zone == zones.c.zone, attempts.c.closed_at.is_(None)
)
_ZONES = (
    select(zones.c.project, zones.c.zone)
    .where(
        zones.c.due_at <= bindparam("now"),
        _OPEN_HERE.where(attempts.c.busy == True) | (_OPEN_HERE & (zones.c.rest_due_at <= bindparam("now"))),  # noqa: E712
    )
    .with_for_update(skip_locked=True)
)
_PUT_ZONE_OFF = zones.update().where(zones.c.project == bindparam("of"), zones.c.zone == bindparam("in"))


def tick(yard: Yard, backlog: Mapping[Lane, int]) -> None:
    """`backlog` is how many messages wait in each lane."""
    with yard.database.write() as connection:
        now = yard.clock()
        last_tick = pulses.beat(connection, pulses.Part.TICK, now, yard.settings)
        if last_tick - now > yard.settings.downtime:
            log.warning("clock.stepped_back", seconds=round((last_tick - now).total_seconds()))
            rewind(connection, now, yard.settings)
        lines.call_next(connection, now, yard.settings)
        wakeups = [*_due(yard, connection, now, backlog), *_due_chores(yard, connection, now)]
    for wakeup in wakeups:
        yard.wake(wakeup)


def _due(yard: Yard, connection: Connection, now: datetime, backlog: Mapping[Lane, int]) -> Iterator[Wakeup]:
    again = now + yard.settings.rest_interval
    # What is due may well be among the messages that still wait, so a lane is refilled only when empty.
    room = {lane: 0 if backlog.get(lane) else MOST_PER_TICK for lane in _TPUS}
    for project, zone in connection.execute(_ZONES, {"now": now}).all():
        connection.execute(_PUT_ZONE_OFF, {"of": project, "in": zone, "due_at": again})
        yield Wakeup("observe", Lane.WATCH, (project, zone))
    for lane, due in _TPUS.items():
        for tpu in due.claim(connection, now, again, room[lane]):
            yield Wakeup("advance", lane, (tpu.id,))
    unsent = _CALLBACKS.claim(connection, now, again, MOST_PER_TICK)
    for receiver, tried in dict.fromkeys((row.receiver, row.tries > 0) for row in unsent):
        yield Wakeup("retry_callbacks" if tried else "send_callbacks", Lane.WATCH, (receiver,))
    for rule in _RULES.claim(connection, now, again, MOST_PER_TICK):
        yield Wakeup("run_rule", Lane.WATCH, (rule.id,))
    for zone in _SWEPT_ZONES.claim(connection, now, now + yard.settings.sweep_interval, MOST_PER_TICK):
        yield Wakeup("sweep_zone", Lane.WATCH, (zone.id,))
    for mark in _MARKS.claim(connection, now, again, MOST_PER_TICK):
        yield Wakeup("mark_released", Lane.WATCH, (mark.id,))

    unread = _OPERATIONS.claim(connection, now, again, min(room[Lane.CREATES], OPERATIONS_PER_TICK))
    for _, in_zone in groupby(sorted(unread, key=lambda row: row.name), key=lambda row: zone_of(row.name)):
        yield Wakeup("close_operations", Lane.CREATES, tuple(row.id for row in in_zone))


def _due_chores(yard: Yard, connection: Connection, now: datetime) -> Iterator[Wakeup]:
    due_at = {row.id: row.due_at for row in connection.execute(_CHORES)}
    for name, chore in CHORES.items():
        if name not in due_at or due_at[name] <= now:
            again = now + min(chore.every(yard.settings), yard.settings.lease)
            claim = chores.update().where(chores.c.id == name, chores.c.due_at <= now).values(due_at=again)
            if connection.execute(claim).rowcount or insert_if_new(
                connection, chores, {"id": name, "due_at": again}
            ):
                yield Wakeup("run_chore", Lane.WATCH, (name,))
