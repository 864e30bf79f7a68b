"""From a snapshot to what should happen next."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from orchestrator.db.tables.records import ChargeRecord
from orchestrator.lifecycle import (
    actions,
    asking,
    backstop,
    ending,
    expiry,
    health,
    idleness,
    offer_ends,
    preemption,
    provision,
    reports,
    search_end,
    silence,
    switching,
    teardown,
)
from orchestrator.lifecycle.reads import Read
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, CapacityReport, Confirm, Event, LookAgain, Place, Wants

Rule = Callable[[Snapshot], Wants]

# The calls of an earlier rule go before those of a later one.
RULES: list[Rule] = [
    offer_ends.follow,
    backstop.notice,
    expiry.expire,
    search_end.end_if_over,
    provision.follow,
    asking.withdraw_hedges,
    preemption.notice_loss,
    health.announce,
    expiry.abandon,
    silence.warn,
    teardown.remove,
    ending.finish,
    switching.follow,
    actions.act,
    idleness.watch,
    reports.read_for_runs,
    asking.ask,
]
MOST_ROUNDS = 50  # a round finishes at least one job or phase, and a TPU has far fewer than this


@dataclass
class Decision:
    calls: list[Call[Any] | Place] = field(default_factory=list)
    """Those that could be made now, most pressing first."""
    look_again_at: datetime | None = None
    records: list[Event | ChargeRecord] = field(default_factory=list)
    reports: list[CapacityReport] = field(default_factory=list)

    def add(self, snapshot: Snapshot, wants: Wants) -> None:
        """Takes in what a rule wants. Backoff and confirmation are enforced here, for all rules."""
        for want in wants:
            if isinstance(want, LookAgain):
                self.look_again_at = min(want.at, self.look_again_at or want.at)
            elif isinstance(want, Confirm):
                confirmed = snapshot.just_read == want.attempt.id
                self.add(snapshot, want.then() if confirmed else [Read(want.attempt)])
            elif isinstance(want, Call):
                self._add_call(snapshot, want)
            elif isinstance(want, Place):
                self.calls.append(want)
            elif isinstance(want, CapacityReport):
                self.reports.append(want)
            else:
                self.records.append(want)

    def _add_call(self, snapshot: Snapshot, call: Call[Any]) -> None:
        retry_at = call.attempt.retry_at
        if call.needs_confirmation and snapshot.just_read != call.attempt.id:
            self._add_call(snapshot, Read(call.attempt))
        elif call.waits_out_backoff and retry_at and snapshot.now < retry_at:
            self.add(snapshot, [LookAgain(retry_at)])
        else:
            self.calls.append(call)


def decide(snapshot: Snapshot, earlier: Wants = (), rules: list[Rule] = RULES) -> Decision:
    """Runs the rules until they change nothing more. `earlier` is what answers and observations want."""
    decision = Decision()
    decision.add(snapshot, earlier)
    if snapshot.tpu.held:
        return decision
    for _ in range(MOST_ROUNDS):
        # One rule's change can outdate another's call, so only the calls of a round without changes count.
        decision.calls, decision.look_again_at = [], None
        before = _progress(snapshot, decision)
        for rule in rules:
            decision.add(snapshot, rule(snapshot))
        if _progress(snapshot, decision) == before:
            decision.calls.sort(key=lambda call: not _is_confirmed(snapshot, call))
            return decision
    raise RuntimeError(f"The rules do not settle for {snapshot.tpu.id}.")


def _is_confirmed(snapshot: Snapshot, call: Call[Any] | Place) -> bool:
    """What a get has just cleared goes first, or two attempts' gets could undo each other for ever."""
    return not isinstance(call, Place | Read) and call.attempt.id == snapshot.just_read


def _progress(snapshot: Snapshot, decision: Decision) -> object:
    return (
        len(decision.records),
        [(attempt.phase, attempt.retry_at) for attempt in snapshot.attempts],
        [(job.state, job.operation_id) for job in snapshot.jobs],
    )
