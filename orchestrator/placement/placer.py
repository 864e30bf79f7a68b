"""Choosing the candidate of a TPU's next attempt, or the waitlists on which it waits for one."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime
from functools import cached_property

from sqlalchemy import bindparam, select

from orchestrator.backends import kinds
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.placement import CapacityRecord, RateLimitRecord, capacity
from orchestrator.db.tables.records import Phase
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle import attempts, setbacks
from orchestrator.lifecycle.create import start_attempt
from orchestrator.lifecycle.search import start_waiting
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import CapacityReport, LookAgain, Want
from orchestrator.limits import room
from orchestrator.limits.room import Room
from orchestrator.model.candidate import Candidate, Supply
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.failure import OUTAGES, Cause
from orchestrator.model.waits import LIMITS, Wait, WaitKind
from orchestrator.placement import builds, rate_limit, terms, waitlist, zones
from orchestrator.placement import capacity as memories
from orchestrator.placement.turns import Turns

_MEMORIES = select(capacity).where(
    *(capacity.c[name] == bindparam(name) for name in Supply._fields if name != "zone")
)
_WITHDRAW = tpus.update().where(
    tpus.c.id.in_(select(tpus.c.id).where(tpus.c.id.in_(bindparam("ids"))).with_for_update(skip_locked=True))
)


class Placer:
    """Places the TPUs of one transaction. What they share is read once and written once."""

    def __init__(self, tx: Transaction, tpu_ids: Collection[str]) -> None:
        self._tx, self._now, self._timings, self._tpu_ids = tx, tx.now, tx.settings.timings, tpu_ids
        self._rates: dict[str, RateLimitRecord] = {}
        self._memories: dict[tuple[str, ...], dict[str, CapacityRecord]] = {}
        self._zones: dict[tuple[str, str, str], None] = {}
        self._placed: list[str] = []
        self._withdrawing: list[str] = []
        self._is_locked = False

    def save(self) -> None:
        known = [each for by_zone in self._memories.values() for each in by_zone.values()]
        self._tx.changes.save(
            [*self._rates.values(), *(each for each in known if each.seen_at > LONG_AGO or each.queued_at)]
        )
        for zone in self._zones:
            zones.watch(self._tx.connection, *zone)
        if self._withdrawing:
            self._tx.connection.execute(
                _WITHDRAW, {"ids": self._withdrawing, "must_withdraw": True, "due_at": self._now}
            )

    def learn(self, snapshot: Snapshot, report: CapacityReport) -> None:
        supply = report.attempt.candidate.supply
        if report.status == Cause.RATE_LIMIT:
            rate_limit.slow_down(self._tx, self._rate(supply.project))
        elif report.status in OUTAGES:
            waitlist.pause(self._tx.connection, waitlist.for_supply(supply), Cause(report.status), self._now)
        else:
            builds.learn(self._memory(supply), snapshot, report)
            memories.learn(self._memory(supply), report, self._now, self._timings)

    def place(
        self, snapshot: Snapshot, candidates: list[Candidate], can_call: Callable[[Candidate], bool]
    ) -> list[Want]:
        """Starts an attempt, or has the TPU wait. `can_call` says whether the zone can be called now."""
        tpu, turns = snapshot.tpu, self._turns
        self._placed.append(tpu.id)
        if tpu.terms != self._room.terms:
            return [*terms.bring_up_to_date(snapshot, self._room), LookAgain(self._now)]
        if self._rule_out_closed(snapshot, candidates):
            return [LookAgain(self._now)]
        turns.count(snapshot)
        if not tpu.admitted:
            if blocked := turns.admit(tpu, candidates):
                return self._wait(snapshot, [limit.wait(chips) for limit, chips in blocked.items()])
            turns.count(snapshot)
        self._notice_end_of_outage(snapshot, candidates)

        waits = []
        for candidate in sorted(candidates, key=lambda each: self._preference(snapshot, each)):
            candidate = self._by_queue_or_not(snapshot, candidate)
            if wait := turns.obstacle(snapshot, candidate) or self._wait_for_supply(snapshot, candidate):
                waits.append(wait)
                if wait.kind == WaitKind.CAPACITY and not self._is_out(candidate):
                    break  # the pool is about to be known, or has just opened, and is preferred to the rest
            elif wait := self._wait_for_rate(snapshot, candidate.project):
                turns.join(tpu, [wait])
                rate = self._rate(candidate.project)
                tpu.next_try_at = rate_limit.next_token_at(rate, self._now, self._tx.settings)
                return [LookAgain(self._now + self._timings.longest_retry)]
            else:
                deadline = start_waiting(snapshot)
                return [deadline, *self._start(snapshot, candidate)] if can_call(candidate) else [deadline]
        return self._wait(snapshot, waits)

    def _start(self, snapshot: Snapshot, candidate: Candidate) -> list[Want]:
        now, memory = self._now, self._memory(candidate.supply)
        rate_limit.spend(self._rate(candidate.project), now, self._tx.settings)
        self._zones[candidate.api, candidate.project, candidate.zone] = None
        self._turns.take(snapshot, candidate)
        create, event = start_attempt(snapshot, candidate)
        self._turns.count(snapshot)
        snapshot.tpu.turns = ()
        if candidate.queued and candidate.may_queue:
            memories.start_queued(memory, now, self._timings)
        elif not candidate.queued:
            create.attempt.expected_at = now + builds.shortest(memory, self._timings)
            if self._is_out(candidate):
                create.attempt.probe_until = memories.start_probe(memory, now, self._timings, self._tx.random)
        return [event, create]

    def _wait(self, snapshot: Snapshot, waits: list[Wait]) -> list[Want]:
        """The tick wakes it in its turn. Only room that hedges take is waited for on a timer."""
        tpu, timings = snapshot.tpu, self._timings
        self._turns.join(tpu, waits)
        tpu.next_try_at, again = None, timings.longest_retry
        if pools := [self._memory(wait.supply) for wait in waits if wait.kind == WaitKind.CAPACITY]:
            soonest = min(pools, key=lambda memory: memory.retry_at)
            tpu.next_try_at = soonest.retry_at
            tpu.last_answer = tpu.last_answer or (soonest.message and f"{soonest.zone}: {soonest.message}")
        for wait in tpu.waits:
            if wait.kind in LIMITS and wait.spare:
                again = min(again, timings.poll if wait.chips else timings.longest_zone_retry)
                self._withdrawing += self._turns.withdraw_hedges(tpu, wait) if wait.chips else []
        return [start_waiting(snapshot), LookAgain(self._now + again)]

    def _preference(self, snapshot: Snapshot, candidate: Candidate) -> tuple[bool, datetime, bool, datetime]:
        """A sort key. Pools that are out, and candidates that have failed this TPU, go last."""
        memory, setback = self._memory(candidate.supply), snapshot.tpu.setbacks.get(candidate.rank)
        is_out = self._is_out(candidate)
        # A race's further attempts go first to pools in which others have just got capacity.
        is_racing = bool(snapshot.tpu.request.race and snapshot.in_phase(Phase.WANTED))
        unpromising = is_racing and not memories.is_promising(memory, self._now, self._timings)
        # When all are out, requests spread over the queues: the one that was joined longest ago goes first.
        last_queued = memory.queued_at if is_out and candidate.may_queue else None
        return is_out, setback.at if setback else LONG_AGO, unpromising, last_queued or LONG_AGO

    def _by_queue_or_not(self, snapshot: Snapshot, candidate: Candidate) -> Candidate:
        """We choose a queue only if waiting in it keeps the TPU from no other candidate."""
        tpu = snapshot.tpu
        if not candidate.may_queue or not memories.takes_queued(self._memory(candidate.supply), self._now):
            return candidate
        if len(tpu.candidates) > 1 and not snapshot.in_phase(Phase.WANTED):
            own, chips = self._room.own_limit(tpu.owner), candidate.chips * tpu.request.slices
            if tpu.most_attempts == 1 or (own and not self._turns.has_spare(own, chips)):
                return candidate
        return replace(candidate, queued=True)

    def _wait_for_supply(self, snapshot: Snapshot, candidate: Candidate) -> Wait | None:
        memory, spare = self._memory(candidate.supply), bool(snapshot.in_phase(Phase.WANTED))
        if candidate.queued:  # waiting at Google is the point of a queue
            is_scouted = candidate.may_queue and memories.is_being_scouted(memory, self._now)
            return waitlist.for_scouts(candidate.supply, spare) if is_scouted else None
        if not self._is_out(candidate):
            return None
        wait = waitlist.for_supply(candidate.supply, spare)
        may_probe = memory.retry_at <= self._now and self._turns.is_turn_of(snapshot.tpu, wait)
        return None if may_probe else wait

    def _wait_for_rate(self, snapshot: Snapshot, project: str) -> Wait | None:
        wait = Wait(WaitKind.RATE, project, spare=bool(snapshot.in_phase(Phase.WANTED)))
        tokens = rate_limit.tokens(self._rate(project), self._now, self._tx.settings)
        if wait.spare and tokens >= 1:
            tokens -= rate_limit.tokens_for_unplaced(self._tx, project, self._placed)
        return None if tokens >= 1 and self._turns.is_turn_of(snapshot.tpu, wait) else wait

    def _rule_out_closed(self, snapshot: Snapshot, candidates: list[Candidate]) -> bool:
        """Since the request was accepted, an offer may have gone, a price risen, or a zone proved unknown."""
        tpu, closed = snapshot.tpu, False
        names = [each.zone for each in candidates if each.project == tpu.project] if tpu.setbacks else []
        unknown = zones.unknown(self._tx.connection, tpu.project, names)
        for candidate in candidates:
            is_documented = kinds.is_documented(candidate.api, candidate.zone)
            in_doubt = candidate.project == tpu.project and not is_documented
            why = unknown.get(candidate.zone) if in_doubt else None
            if candidate.offer_id and not self._room.is_offered(tpu.owner, candidate.pool):
                why = "No offer covers it any more."
            if why := why or self._price_rises.refusal(tpu, candidate):
                setbacks.rule_out(snapshot, [candidate], why)
                closed = True
        return closed

    def _notice_end_of_outage(self, snapshot: Snapshot, candidates: list[Candidate]) -> None:
        """A TPU that waits for another's probe makes no call by which it would see Google come back."""
        since = snapshot.tpu.outage_since
        if not since or snapshot.in_phase(Phase.WANTED):
            return
        if any(self._is_out(each) and self._memory(each.supply).seen_at > since for each in candidates):
            attempts.end_outage(snapshot)

    def _lock(self) -> None:
        """One lock guards the limits, the rates, the capacity memory and the waitlists."""
        if not self._is_locked:
            room.lock(self._tx.connection)
            self._is_locked = True

    @cached_property
    def _room(self) -> Room:
        self._lock()
        return Room(self._tx.connection, self._now)

    @cached_property
    def _price_rises(self) -> terms.PriceRises:
        return terms.PriceRises(self._tx, self._room)

    @cached_property
    def _turns(self) -> Turns:
        return Turns(self._tx, self._room, self._tpu_ids)

    def _rate(self, project: str) -> RateLimitRecord:
        if project not in self._rates:
            self._lock()
            self._rates[project] = rate_limit.load(self._tx, project)
        return self._rates[project]

    def _is_out(self, candidate: Candidate) -> bool:
        return memories.is_out(self._memory(candidate.supply), self._now, self._timings)

    def _memory(self, supply: Supply) -> CapacityRecord:
        key = supply.project, supply.accelerator_type, supply.provisioning_model, supply.api
        if key not in self._memories:
            self._lock()
            found = self._tx.changes.load(CapacityRecord, _MEMORIES, supply._asdict())
            self._memories[key] = {memory.zone: memory for memory in found}
        if supply.zone not in (by_zone := self._memories[key]):
            by_zone[supply.zone] = CapacityRecord(
                **supply._asdict(),
                status=memories.UNKNOWN,
                asked_at=LONG_AGO,
                seen_at=LONG_AGO,
                retry_at=LONG_AGO,
            )
        return by_zone[supply.zone]
