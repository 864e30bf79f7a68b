"""The tick's part in placement: waking those whose turn has come."""

from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection, bindparam, select

from orchestrator.db.changes import fetch
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.placement import CapacityRecord, RateLimitRecord, capacity, rate_limits, waits
from orchestrator.limits import room, usage
from orchestrator.limits.room import Limit, Room
from orchestrator.model.candidate import Supply
from orchestrator.model.claims import ADMITTED
from orchestrator.model.waits import LIMITS, Wait, WaitKind
from orchestrator.placement import capacity as memories
from orchestrator.placement import rate_limit, turns, waitlist
from orchestrator.placement.waitlist import Waiter
from orchestrator.settings import Settings

MOST_AT_ONCE = 100
LOOK_AHEAD = 10  # of each owner's requests, for a small one that fits while a large one does not

_LOCK = (
    select(tpus.c.id, tpus.c.turns)
    .where(tpus.c.id.in_(bindparam("ids")))
    .with_for_update(skip_locked=True, key_share=True)
)
_WAKE = tpus.update().where(tpus.c.id == bindparam("_id"))
_LEAVE = waits.delete().where(waits.c.tpu_id.in_(bindparam("ids")))
_RATE = select(rate_limits).where(rate_limits.c.project == bindparam("project"))
_MEMORY = select(capacity).where(*(capacity.c[name] == bindparam(name) for name in Supply._fields))


def wake_next(connection: Connection, now: datetime, settings: Settings) -> None:
    if in_use := list(waitlist.in_use(connection)):
        room.lock(connection)
        waker = _Waker(connection, now, settings)
        for wait in in_use:
            waker.give_turns(wait)


class _Waker:
    def __init__(self, connection: Connection, now: datetime, settings: Settings) -> None:
        self._connection, self._now, self._settings = connection, now, settings
        self._room = Room(connection, now)
        self._given = Counter[Wait]()

    @cached_property
    def _held(self) -> Counter[str]:
        return usage.by_owner(self._room.chips)

    def give_turns(self, wait: Wait) -> None:
        if wait.kind in LIMITS:
            # Those who wait for spare room look again on a timer of their own.
            chosen = [] if wait.spare else self._fitting(wait)
        else:
            first_attempts = replace(wait, spare=False)
            count = min(self._openings(wait) - self._given[first_attempts], MOST_AT_ONCE)
            if count <= 0:
                return
            chosen = waitlist.first_in_line(self._connection, wait, self._held, count)[:count]
            self._given[first_attempts] += len(chosen)
        if chosen:
            self._wake([each.tpu_id for each in chosen], wait)

    def _wake(self, ids: list[str], wait: Wait) -> None:
        free = self._connection.execute(_LOCK, {"ids": ids}).all()
        # At a limit they stay in line until a worker admits them, or others would take their room meanwhile.
        stays = wait.kind in LIMITS
        woken = [
            {"_id": id, "turns": (*had, wait), "due_at": self._now} | ({} if stays else {"waits": ()})
            for id, had in free
            if not (stays and wait in had)
        ]
        if woken:
            self._connection.execute(_WAKE, woken)
        if woken and not stays:
            self._connection.execute(_LEAVE, {"ids": [id for id, _ in free]})

    def _openings(self, wait: Wait) -> int:
        if wait.kind == WaitKind.RATE:
            (limit,) = fetch(self._connection, RateLimitRecord, _RATE, {"project": wait.project})
            return int(rate_limit.tokens(limit, self._now, self._settings))
        for memory in fetch(self._connection, CapacityRecord, _MEMORY, wait.supply._asdict()):
            if wait.subject == waitlist.SCOUTS:
                return 0 if memories.is_being_scouted(memory, self._now) else MOST_AT_ONCE
            if memories.is_out(memory, self._now, self._settings.timings):
                return int(memory.retry_at <= self._now)
        return MOST_AT_ONCE

    def _fitting(self, wait: Wait) -> list[Waiter]:
        """Those for whom there is room.

        The first who does not fit becomes the head, and stays so until served. Smaller requests may overtake
        it, but only for a while.
        """
        limit = self._limit(wait)
        line = waitlist.first_in_line(self._connection, wait, self._held, LOOK_AHEAD)
        if not limit:
            return line  # it has been lifted
        former = next((each for each in line if each.head_since), None)
        # A request that could not use this limit's room anyway must not hold up the others.
        line = [
            each for each in line if each.chips <= limit.max_chips and not self._own_limit_blocks(each, limit)
        ]
        head = former if former in line else None
        saved = turns.saved_for(head, self._now, self._settings.timings)
        free, chosen = limit.max_chips - self._room.used(limit, ADMITTED), []
        while line:
            waiter = line.pop(0)
            if waiter.chips <= free - (saved if waiter.chips < saved else 0):
                chosen.append(waiter)
                free, saved = free - waiter.chips, 0 if waiter == head else saved
                self._held[waiter.owner] += waiter.chips
                line.sort(key=lambda each: (self._held[each.owner], each.tpu_id))
            else:
                head = head or waiter
        if head != former:
            waitlist.set_head(self._connection, wait, head, self._now)
        return chosen

    def _limit(self, wait: Wait) -> Limit | None:
        if wait.kind == WaitKind.OWN_LIMIT:
            return self._room.own_limit(wait.subject)
        offer = next((each for each in self._room.offers if each.id == wait.subject), None)
        return self._room.offer_limit(offer)

    def _own_limit_blocks(self, waiter: Waiter, limit: Limit) -> bool:
        own = self._room.own_limit(waiter.owner) if limit.kind == WaitKind.OFFER else None
        return bool(own and self._room.used(own, ADMITTED) + waiter.chips > own.max_chips)
