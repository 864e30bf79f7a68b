"""Admitting a TPU under the limits on chips, in its turn, and finding room for each of its attempts.

A TPU is admitted for one candidate, or for as many as its `race`, and keeps those chips while it searches.
It can move them to another candidate. An attempt beyond them is a hedge, and gets only room that is spare.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime

from sqlalchemy import select, text

from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.records import Phase, TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.claims import claims_of
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits.room import Limit, Room
from orchestrator.model.candidate import Candidate
from orchestrator.model.claims import ADMITTED, AT_GOOGLE, Claim, ClaimKind
from orchestrator.model.timings import Timings
from orchestrator.model.waits import Wait, WaitKind
from orchestrator.placement import waitlist
from orchestrator.placement.waitlist import Waiter
from tpuyard.text import count_of

_HEDGING = select(*tpus.c["id", "owner", "claims"]).where(text("hedging")).order_by(tpus.c.id.desc())


def explain(room: Room, limit: Limit, chips: int) -> str:
    """Why so many chips do not fit."""
    held = room.used(limit, ADMITTED)
    saved = " The rest are saved for a request that has waited long." * (held + chips <= limit.max_chips)
    if limit.kind == WaitKind.OWN_LIMIT:
        return (
            f"This needs {count_of(chips, 'chip')}, counting slices and races. "
            f"{limit.subject} holds {held}, and their max_chips is {limit.max_chips}.{saved}"
        )
    return (
        f"This needs {count_of(chips, 'chip')} of {limit.about}. "
        f"It has {held} in use, and its max_chips is {limit.max_chips}.{saved}"
    )


def saved_for(head: Waiter | None, now: datetime, timings: Timings) -> int:
    """The chips that are kept free for the head of a limit's waitlist."""
    return head.chips if head and head.head_since and now - head.head_since >= timings.overtaking else 0


class Turns:
    """Serves the TPUs of one transaction, which holds `room.lock`."""

    def __init__(self, tx: Transaction, room: Room, tpu_ids: Collection[str] = ()) -> None:
        self._tx, self._room, self._tpu_ids = tx, room, tpu_ids
        self._has_waiters: dict[Wait, bool] = {}
        self._counted: dict[str, tuple[Claim, ...]] = {}

    def others_wait(self, wait: Wait) -> bool:
        """Whether anybody is on the waitlist. This transaction's own TPUs count once they join again."""
        key = wait.waitlist
        if key not in self._has_waiters:
            self._has_waiters[key] = waitlist.has_others(self._tx.connection, key, excluding=self._tpu_ids)
        return self._has_waiters[key]

    def is_turn_of(self, tpu: TpuRecord, wait: Wait) -> bool:
        """Whether nobody is before it. A further attempt also lets every first attempt go before."""
        if wait.waitlist in tpu.turns:
            return True
        ahead = [wait, replace(wait, spare=False)] if wait.spare else [wait]
        return not any(map(self.others_wait, ahead))

    def join(self, tpu: TpuRecord, waits: Sequence[Wait]) -> None:
        least: dict[Wait, Wait] = {}
        for wait in sorted(waits, key=lambda wait: wait.chips):
            least.setdefault(wait.waitlist, wait)
        tpu.waits = tuple(least.values())
        tpu.turns = tuple(turn for turn in tpu.turns if turn not in least)
        self._has_waiters |= dict.fromkeys(least, True)

    def count(self, snapshot: Snapshot) -> None:
        """Has later checks see the TPU's claims as they are now."""
        tpu, claims = snapshot.tpu, claims_of(snapshot)
        self._room.note(tpu.owner, self._counted.get(tpu.id, tpu.claims), claims)
        self._counted[tpu.id] = claims

    def admit(
        self, tpu: TpuRecord, candidates: Sequence[Candidate], in_turn: bool = True
    ) -> dict[Limit, int]:
        """Admits the TPU for the first candidates that fit, or returns the chips that each limit lacks.

        Unless `in_turn`, it goes before those who wait, but does not get chips that are being saved for one.
        """
        # Candidates with `after` race on spare room, or the request could outgrow a limit while it waits.
        count = min(tpu.request.race or 1, sum(not each.after_seconds for each in candidates) or 1)
        chosen, blocked = self._choose(
            tpu, candidates, count, lambda some: self._blocking(tpu, some, [], in_turn)
        )
        if len(chosen) == count:
            tpu.admitted = tuple(each.rank for each in chosen)
            return {}
        if count == 1:
            return blocked
        # A race needs room for all of its attempts at once. It waits for those that it would get if alone.
        alone, too_large = self._choose(tpu, candidates, count, lambda some: self._exceeded(tpu, some))
        if len(alone) < count:
            return too_large
        full = (self._blocking(tpu, alone[: index + 1], [], in_turn) for index in range(count))
        return {limit: self._chips_under(limit, tpu, alone) for limit in full if limit}

    def _choose(
        self,
        tpu: TpuRecord,
        candidates: Sequence[Candidate],
        count: int,
        in_the_way: Callable[[list[Candidate]], Limit | None],
    ) -> tuple[list[Candidate], dict[Limit, int]]:
        """Up to `count` candidates that fit together, and the fewest chips that each limit has refused."""
        chosen, refused = list[Candidate](), dict[Limit, int]()
        for candidate in candidates:
            if limit := in_the_way([*chosen, candidate]):
                chips = self._chips_under(limit, tpu, [*chosen, candidate])
                refused[limit] = min(chips, refused.get(limit, chips))
            else:
                chosen.append(candidate)
            if len(chosen) == count:
                break
        return chosen, refused

    def _exceeded(self, tpu: TpuRecord, wanted: list[Candidate]) -> Limit | None:
        limits = self._room.limits_on(tpu.owner, wanted[-1].pool)
        return next((each for each in limits if self._chips_under(each, tpu, wanted) > each.max_chips), None)

    def obstacle(self, snapshot: Snapshot, candidate: Candidate) -> Wait | None:
        """What an attempt for the candidate would have to wait for, under the limits."""
        tpu = snapshot.tpu
        limits, chips = self._room.limits_on(tpu.owner, candidate.pool), candidate.chips * tpu.request.slices
        if not limits:
            return None
        if candidate.rank not in tpu.admitted:
            unasked = self._unasked(snapshot)
            if not unasked:  # it has no admitted chips to move here, so this is a hedge
                lacking = (limit for limit in limits if not self.has_spare(limit, chips))
                return next((limit.wait(spare=True) for limit in lacking), None)
            if limit := self._blocking(tpu, [candidate], given_back=unasked[:1], in_turn=True):
                return limit.wait(chips)
        full = (limit for limit in limits if self._room.used(limit, AT_GOOGLE) + chips > limit.max_chips)
        return next((limit.wait(chips, spare=True) for limit in full), None)

    def has_spare(self, limit: Limit, chips: int) -> bool:
        fits = self._room.used(limit, list(ClaimKind)) + chips <= limit.max_chips
        return fits and not self.others_wait(limit.wait())

    def take(self, snapshot: Snapshot, candidate: Candidate) -> None:
        """Moves admitted chips to the candidate, if the TPU has any that no attempt uses."""
        tpu, moved = snapshot.tpu, self._unasked(snapshot)
        if candidate.rank not in tpu.admitted and moved:
            tpu.admitted = tuple(candidate.rank if rank == moved[0].rank else rank for rank in tpu.admitted)

    def withdraw_hedges(self, tpu: TpuRecord, wait: Wait) -> list[str]:
        """The ids of enough TPUs whose hedges take the room that this one waits for, newest first."""
        limit, lacking, ids = Limit(wait.kind, wait.subject, 0), wait.chips, []
        for id, owner, claims in self._tx.connection.execute(_HEDGING):
            spare = [each for each in claims if each.kind == ClaimKind.SPARE]
            chips = sum(each.chips for each in spare if self._room.counts_against(limit, owner, each.pool))
            if chips and lacking > 0 and id != tpu.id:
                lacking -= chips
                ids.append(id)
        return ids

    def _unasked(self, snapshot: Snapshot) -> list[Candidate]:
        asked = {attempt.candidate.rank for attempt in snapshot.in_phase(Phase.WANTED)}
        return [snapshot.tpu.candidates[rank] for rank in snapshot.tpu.admitted if rank not in asked]

    def _blocking(
        self, tpu: TpuRecord, wanted: list[Candidate], given_back: list[Candidate], in_turn: bool
    ) -> Limit | None:
        """The limit, if any, that has no room for the last of `wanted`."""
        for limit in self._room.limits_on(tpu.owner, wanted[-1].pool):
            more = self._chips_under(limit, tpu, wanted) - self._chips_under(limit, tpu, given_back)
            if more <= 0:
                continue
            free = limit.max_chips - self._room.used(limit, ADMITTED) - (0 if in_turn else self._saved(limit))
            if more > free or (in_turn and not self.is_turn_of(tpu, limit.wait())):
                return limit
        return None

    def _chips_under(self, limit: Limit, tpu: TpuRecord, candidates: list[Candidate]) -> int:
        under = (each for each in candidates if self._room.counts_against(limit, tpu.owner, each.pool))
        return tpu.request.slices * sum(each.chips for each in under)

    def _saved(self, limit: Limit) -> int:
        head = waitlist.head(self._tx.connection, limit.wait())
        return saved_for(head, self._tx.now, self._tx.settings.timings)
