"""The waitlists, and their order: the owner who holds the fewest chips first, and then the oldest request.

One index keeps each owner's part of a waitlist together. So finding who is next costs a query for each owner,
however many TPUs wait.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select, tuple_

from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.placement import capacity, waits
from orchestrator.limits import usage
from orchestrator.model.candidate import Supply
from orchestrator.model.failure import Cause
from orchestrator.model.waits import WAITLIST_KEY, Wait, WaitKind

SCOUTS = "scouts"
WAITS_FOR_SUPPLY = [
    waits.c.kind == WaitKind.CAPACITY,
    *(waits.c[name] == capacity.c[name] for name in Supply._fields),
]

_KEY = waits.c[WAITLIST_KEY]
_NAMED = [bindparam(f"on_{column.name}", type_=column.type) for column in _KEY]
_ON_LIST = [column == value for column, value in zip(_KEY, _NAMED, strict=True)]
_FIRST_LIST = select(*_KEY).order_by(*_KEY).limit(1)
_LAST_WAITER = (
    select(waits.c.owner, waits.c.tpu_id)
    .where(*_ON_LIST)
    .order_by(waits.c.owner.desc(), waits.c.tpu_id.desc())
    .limit(1)
)
# Without the last waiter to go by, SQLite would walk the whole of a list to find the next.
_NEXT_LIST = _FIRST_LIST.where(
    tuple_(*_KEY, waits.c.owner, waits.c.tpu_id) > tuple_(*_NAMED, bindparam("whose"), bindparam("waiter"))
)
_WAITERS = select(*waits.c["owner", "tpu_id", "chips", "head_since"]).where(*_ON_LIST)
_NEXT_OWNER = (
    _WAITERS.where(waits.c.owner > bindparam("after"))
    .order_by(waits.c.owner, waits.c.tpu_id)
    .limit(bindparam("count"))
)
_ANY_OTHER = select(waits.c.tpu_id).where(*_ON_LIST, waits.c.tpu_id.not_in(bindparam("ids"))).limit(1)
_HEADS = _WAITERS.where(waits.c.head_since.is_not(None))
_SET_HEAD = waits.update().where(
    *_ON_LIST, waits.c.tpu_id == bindparam("waiter"), waits.c.owner == bindparam("whose")
)


class Waiter(NamedTuple):
    owner: str
    tpu_id: str
    chips: int
    head_since: datetime | None


def for_supply(supply: Supply, spare: bool = False) -> Wait:
    return Wait(WaitKind.CAPACITY, *supply, spare=spare)


def for_scouts(supply: Supply, spare: bool = False) -> Wait:
    """A wait for the first requests in a pool's queue to get an answer. All who wait then go on at once."""
    return replace(for_supply(supply, spare), subject=SCOUTS)


def in_use(connection: Connection) -> Iterator[Wait]:
    """Every waitlist with somebody on it. Each comes before its list of further attempts."""
    row = connection.execute(_FIRST_LIST).first()
    while row:
        yield (wait := Wait(WaitKind(row[0]), *row[1:]))
        whose, waiter = connection.execute(_LAST_WAITER, _naming(wait)).first() or ("", "")
        row = connection.execute(_NEXT_LIST, _naming(wait) | {"whose": whose, "waiter": waiter}).first()


def first_in_line(connection: Connection, wait: Wait, held: Counter[str], each: int) -> list[Waiter]:
    """Up to `each` TPUs of every owner, in the order of their turns. `held` is the chips by owner."""
    found, after = list[Waiter](), ""
    while rows := connection.execute(_NEXT_OWNER, _naming(wait) | {"after": after, "count": each}).all():
        after = rows[0].owner
        found += [Waiter(*row) for row in rows if row.owner == after]
    return sorted(found, key=lambda waiter: (held[waiter.owner], waiter.tpu_id))


def has_others(connection: Connection, wait: Wait, excluding: Collection[str]) -> bool:
    return bool(connection.scalar(_ANY_OTHER, _naming(wait) | {"ids": list(excluding)}))


def head(connection: Connection, wait: Wait) -> Waiter | None:
    """For whom chips may be saved. Only the waitlists of limits keep track of that."""
    return next((Waiter(*row) for row in connection.execute(_HEADS, _naming(wait))), None)


def set_head(connection: Connection, wait: Wait, waiter: Waiter | None, now: datetime) -> None:
    for each, since in [(head(connection, wait), None), (waiter, now)]:
        if each:
            row = {"waiter": each.tpu_id, "whose": each.owner, "head_since": since}
            connection.execute(_SET_HEAD, _naming(wait) | row)


def pause(connection: Connection, wait: Wait, outage: Cause, now: datetime) -> None:
    """Pauses the `max_wait` of those who wait for a probe that Google does not answer."""
    waiting = select(tpus.c.id).where(
        tpus.c.id.in_(select(waits.c.tpu_id).where(*_ON_LIST)), tpus.c.outage.is_(None)
    )
    paused = tpus.update().where(tpus.c.id.in_(waiting.with_for_update(skip_locked=True)))
    connection.execute(paused.values(outage=outage, outage_since=now), _naming(wait))


def positions(connection: Connection, waits_by_id: Mapping[str, Sequence[Wait]]) -> dict[str, int]:
    """Each waiting TPU's best place on any of its waitlists, from 1, by id."""
    waiting = defaultdict(set)
    for tpu_id, own in waits_by_id.items():
        for wait in own:
            if not wait.spare:
                waiting[wait.waitlist].add(tpu_id)
    held = usage.by_owner(usage.read(connection)) if waiting else Counter()
    places: dict[str, int] = {}
    for wait, ids in waiting.items():
        rows = connection.execute(_WAITERS.with_only_columns(waits.c.owner, waits.c.tpu_id), _naming(wait))
        for place, (_, tpu_id) in enumerate(sorted((held[owner], tpu_id) for owner, tpu_id in rows), 1):
            if tpu_id in ids:
                places[tpu_id] = min(place, places.get(tpu_id, place))
    return places


def _naming(wait: Wait) -> dict[str, Any]:
    return {f"on_{name}": getattr(wait, name) for name in WAITLIST_KEY}
