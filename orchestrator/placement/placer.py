"""Choosing the candidate of a TPU's next attempt, or the waitlist on which it waits for one."""

from collections.abc import Callable, Collection
from datetime import datetime

from sqlalchemy import bindparam, func, select

from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.placement import CapacityRecord, RateLimitRecord, capacity
from orchestrator.db.tables.records import Phase
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle import attempts, setbacks
from orchestrator.lifecycle.create import max_wait, start_attempt
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import CapacityReport, LookAgain, Want
from orchestrator.model.candidate import Candidate, Pool
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.failure import OUTAGES, Cause
from orchestrator.model.ids import id_floor
from orchestrator.model.waits import Wait, WaitKind
from orchestrator.placement import builds, rate_limit, waitlist, zones
from orchestrator.placement import capacity as memories

_MEMORIES = select(capacity).where(
    *(capacity.c[name] == bindparam(name) for name in ("project", "accelerator_type", "provisioning_model"))
)
_NEWCOMERS = select(func.count()).where(
    tpus.c.id >= bindparam("since"),
    tpus.c.id.not_in(bindparam("placed")),
    tpus.c.project == bindparam("of"),
    tpus.c.wait_until.is_(None),
    tpus.c.ready_at.is_(None),
    tpus.c.ending.is_(None),
)


class Placer:
    """Places the TPUs of one transaction, oldest first. What they share is read once and written once."""

    def __init__(self, tx: Transaction, tpu_ids: Collection[str]) -> None:
        self._tx, self._timings, self._tpu_ids = tx, tx.settings.timings, tpu_ids
        self._limits: dict[str, RateLimitRecord] = {}
        self._memories: dict[tuple[str, str, str], dict[str, CapacityRecord]] = {}
        self._first: dict[Wait, str | None] = {}
        self._placed: list[str] = []
        self._zones: dict[tuple[str, str, str], None] = {}

    def save(self) -> None:
        learned = [memory for by_zone in self._memories.values() for memory in by_zone.values()]
        self._tx.changes.save([*self._limits.values(), *learned])
        for zone in self._zones:
            zones.watch(self._tx.connection, *zone)

    def learn(self, snapshot: Snapshot, report: CapacityReport) -> None:
        tx, pool = self._tx, report.attempt.candidate.pool
        if report.status == Cause.RATE_LIMIT:
            rate_limit.slow_down(tx, self._limit(pool.project))
            return
        if report.status in OUTAGES:
            waitlist.pause(tx.connection, waitlist.for_pool(pool), Cause(report.status), tx.now)
            return
        if not (memory := self._memory(pool)):
            memory = CapacityRecord(
                **pool._asdict(), status=report.status, asked_at=LONG_AGO, seen_at=tx.now, retry_at=tx.now
            )
            self._neighbours(pool)[pool.zone] = memory
        builds.learn(memory, snapshot, report)
        memories.learn(memory, report, tx.now, self._timings, tx.random)

    def place(
        self, snapshot: Snapshot, candidates: list[Candidate], has_room: Callable[[Candidate], bool]
    ) -> list[Want]:
        """Starts an attempt, or has the TPU wait. `has_room` says whether the zone can be called now."""
        tpu, now = snapshot.tpu, snapshot.now
        self._placed.append(tpu.id)
        if tpu.setbacks and self._rule_out_unknown_zones(snapshot, candidates):
            return [LookAgain(now)]
        if tpu.outage_since and not snapshot.in_phase(Phase.WANTED):
            refusals = filter(None, map(self._out, candidates))
            if any(
                memory.seen_at > tpu.outage_since for memory in refusals
            ):  # Google has answered another's probe
                attempts.end_outage(snapshot)
        promising = self._promising(snapshot)
        for attempt in snapshot.in_phase(Phase.WANTED):
            if attempt.candidate in promising and now < (
                seen_by := attempt.created_at + self._timings.rest_poll
            ):
                return [LookAgain(seen_by)]

        def preference(candidate: Candidate) -> tuple[bool, bool, datetime]:
            setback = tpu.setbacks.get(candidate.rank)
            return bool(self._out(candidate)), candidate not in promising, setback.at if setback else LONG_AGO

        chosen = next(
            (each for each in sorted(candidates, key=preference) if self._is_open(each, tpu.id)), None
        )
        if chosen and (wait := self._wait_for_rate(snapshot, chosen.project)):
            next_try_at = rate_limit.next_token_at(self._limit(chosen.project), now, self._tx.settings)
            return [self._join(snapshot, [wait], next_try_at)]

        wants: list[Want] = [_start_waiting(snapshot)] if not tpu.wait_until else []
        if not chosen:
            soonest = min(filter(None, map(self._out, candidates)), key=lambda memory: memory.retry_at)
            tpu.last_answer = tpu.last_answer or f"{soonest.zone}: {soonest.message}"
            return [
                *wants,
                self._join(snapshot, [waitlist.for_pool(each.pool) for each in candidates], soonest.retry_at),
            ]
        return [*wants, *self._start(snapshot, chosen)] if has_room(chosen) else wants

    def _start(self, snapshot: Snapshot, candidate: Candidate) -> list[Want]:
        now = snapshot.now
        rate_limit.spend(self._limit(candidate.project), now, self._tx.settings)
        self._zones[candidate.api, candidate.project, candidate.zone] = None
        create, event = start_attempt(snapshot, candidate)
        if not candidate.queued:
            create.attempt.expected_at = now + builds.shortest(self._memory(candidate.pool), self._timings)
            if out := self._out(candidate):
                create.attempt.probe_until = memories.start_probe(out, now, self._timings)
        return [event, create]

    def _rule_out_unknown_zones(self, snapshot: Snapshot, candidates: list[Candidate]) -> bool:
        """A request may have been accepted before we had its project's list of zones."""
        unknown = zones.unknown(self._tx.connection, snapshot.tpu.project, [each.zone for each in candidates])
        for candidate in candidates:
            if candidate.zone in unknown:
                setbacks.rule_out(snapshot, [candidate], unknown[candidate.zone])
        return bool(unknown)

    def _promising(self, snapshot: Snapshot) -> list[Candidate]:
        """While creates are scarce, a race spends them where others have just had luck, and then waits."""
        tx, tpu = self._tx, snapshot.tpu
        if (
            not snapshot.in_phase(Phase.WANTED)
            or rate_limit.tokens(self._limit(tpu.project), tx.now, tx.settings) >= 2
        ):
            return []
        known = ((each, self._memory(each.pool)) for each in tpu.candidates)
        return [
            each for each, memory in known if memory and memories.is_promising(memory, tx.now, self._timings)
        ]

    def _is_open(self, candidate: Candidate, tpu_id: str) -> bool:
        out = self._out(candidate)
        if not out or candidate.queued:  # waiting at Google is the point of a queued request
            return True
        return out.retry_at <= self._tx.now and not self._has_older(waitlist.for_pool(candidate.pool), tpu_id)

    def _wait_for_rate(self, snapshot: Snapshot, project: str) -> Wait | None:
        """The rate limit's waitlist, if it must join one. First attempts go before further ones."""
        tx, tpu_id = self._tx, snapshot.tpu.id
        tokens = rate_limit.tokens(self._limit(project), tx.now, tx.settings)
        first, spare = Wait(WaitKind.RATE, project), Wait(WaitKind.SPARE_RATE, project)
        if not snapshot.in_phase(Phase.WANTED):
            return first if tokens < 1 or self._has_older(first, tpu_id) else None
        recent = {"since": id_floor("tpu", tx.now - self._timings.wakeup_retry), "of": project}
        newcomers = tx.connection.execute(_NEWCOMERS, recent | {"placed": self._placed}).scalar_one()
        return (
            spare
            if tokens < 1 + newcomers or self._first_on(first) or self._has_older(spare, tpu_id)
            else None
        )

    def _join(self, snapshot: Snapshot, waits: list[Wait], next_try_at: datetime) -> LookAgain:
        tpu = snapshot.tpu
        tpu.waits, tpu.next_try_at = tuple(dict.fromkeys(waits)), next_try_at
        for wait in waits:
            self._first[wait] = min(self._first_on(wait) or tpu.id, tpu.id)
        return LookAgain(snapshot.now + self._timings.longest_retry)  # the tick usually wakes it sooner

    def _has_older(self, wait: Wait, tpu_id: str) -> bool:
        return (self._first_on(wait) or tpu_id) < tpu_id

    def _first_on(self, wait: Wait) -> str | None:
        if wait not in self._first:  # this transaction's own TPUs count once they join again
            self._first[wait] = waitlist.oldest(self._tx.connection, wait, excluding=self._tpu_ids)
        return self._first[wait]

    def _limit(self, project: str) -> RateLimitRecord:
        if project not in self._limits:
            self._limits[project] = rate_limit.lock(self._tx, project)
        return self._limits[project]

    def _out(self, candidate: Candidate) -> CapacityRecord | None:
        memory = self._memory(candidate.pool)
        return memory if memory and memories.is_out(memory, self._tx.now, self._timings) else None

    def _memory(self, pool: Pool) -> CapacityRecord | None:
        return self._neighbours(pool).get(pool.zone)

    def _neighbours(self, pool: Pool) -> dict[str, CapacityRecord]:
        """The memory of the same hardware in every zone."""
        key = pool.project, pool.accelerator_type, pool.provisioning_model
        if key not in self._memories:
            self._limit(pool.project)
            found = self._tx.changes.load(CapacityRecord, _MEMORIES, pool._asdict())
            self._memories[key] = {memory.zone: memory for memory in found}
        return self._memories[key]


def _start_waiting(snapshot: Snapshot) -> LookAgain:
    """`max_wait` starts only now, so that neither our downtime nor our rate limit has used it up."""
    tpu = snapshot.tpu
    tpu.wait_until = snapshot.now + max_wait(tpu.request)
    if not tpu.warned:  # a replacement's owner is still owed the downtime since their warning
        snapshot.take_downtime()
    return LookAgain(tpu.wait_until)
