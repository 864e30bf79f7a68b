"""One transaction for a batch of TPUs: store what has come in, decide, and store the next calls' intents."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import structlog

from orchestrator.context import Context
from orchestrator.lifecycle.attempts import failure_event
from orchestrator.lifecycle.create import Create
from orchestrator.lifecycle.decide import Decision, decide
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import Call, Place, Want, Wants
from orchestrator.model.candidate import Candidate
from orchestrator.model.failure import Failure
from orchestrator.placement.placer import Placer
from orchestrator.reconcile.leases import Lease
from orchestrator.tpus.adopted import learn_type
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

Update = Callable[[Snapshot], Wants]
"""Something that was learned without the TPU's lease, such as from a list of its zone."""

log = structlog.get_logger()


class Route(NamedTuple):
    """Calls that share a limit on how many are under way. Creates have their own, to hold up no delete."""

    api: str
    project: str
    zone: str
    creates: bool

    @classmethod
    def to(cls, candidate: Candidate, creates: bool) -> "Route":
        return cls(candidate.api, candidate.project, candidate.zone, creates)


class Intent(NamedTuple):
    """A call that the database knows of, and that may now be made."""

    call: Call[Any]
    lease: Lease
    route: Route


class Answer(NamedTuple):
    intent: Intent
    outcome: Any
    """What the call returned, or a `Failure`."""


@dataclass
class Inputs:
    """What has come in for one TPU. It is empty for a mere wake-up."""

    answers: list[Answer] = field(default_factory=list)
    updates: dict[Hashable, Update] = field(default_factory=dict)


@dataclass
class Step:
    free_slots: Callable[[Route], int]
    """How many more calls this worker can make there."""
    is_open: bool = True
    """False while the worker stops."""
    intents: list[Intent] = field(default_factory=list)
    deferred: dict[str, Route] = field(default_factory=dict)
    """The TPUs whose call must wait for a free slot on its route, by id."""

    def run(self, context: Context, batch: dict[str, Inputs]) -> None:
        with unit_of_work(context) as tx:
            placer = Placer(tx, batch)
            snapshots = tx.lock_all(list(batch))
            # Ids grow with time, so placement serves each project's oldest request first.
            for snapshot in sorted(snapshots, key=lambda each: (each.tpu.project, each.tpu.id)):
                self._advance(tx, placer, snapshot, batch[snapshot.tpu.id])
            placer.save()

    def _advance(self, tx: UnitOfWork, placer: Placer, snapshot: Snapshot, inputs: Inputs) -> None:
        tpu = snapshot.tpu
        # An answer goes last: if it is a get, it must be the very last thing that the rules have seen.
        wants = [want for update in inputs.updates.values() for want in update(snapshot)]
        wants += [want for answer in inputs.answers for want in store_answer(snapshot, answer)]
        if snapshot.call_under_way and not inputs.updates:
            return  # that call's worker reads the TPU again afterwards, and misses nothing
        learn_type(tx, snapshot)
        decision = decide(snapshot, wants)
        for report in decision.reports:
            placer.learn(snapshot, report)
        if not snapshot.call_under_way:
            just_answered = bool(inputs.answers) and self.is_open
            call = self._choose(placer, snapshot, decision, just_answered)
            tpu.lease_until, tpu.due_at = None, decision.look_again_at
            if call:
                self.intents.append(Intent(call, Lease(snapshot), _route_of(call)))
                call.attempt.revision += 1
                call.intend(snapshot)
            elif tpu.id in self.deferred:  # should this process die before a slot is free
                latest = snapshot.now + (snapshot.timings.lease if self.is_open else snapshot.timings.tick)
                tpu.due_at = min(tpu.due_at or latest, latest)
        tx.apply(snapshot, decision.records)

    def _choose(
        self, placer: Placer, snapshot: Snapshot, decision: Decision, just_answered: bool
    ) -> Call[Any] | None:
        """The most pressing call whose route has a free slot."""

        def has_slot(route: Route) -> bool:
            # A TPU whose call has just ended goes on, or what that call confirmed would go stale.
            goes_on = just_answered and not route.creates
            if goes_on or self.free_slots(route) > sum(each.route == route for each in self.intents):
                self.deferred.pop(snapshot.tpu.id, None)
                return True
            self.deferred.setdefault(snapshot.tpu.id, route)
            return False

        def can_create(candidate: Candidate) -> bool:
            return has_slot(Route.to(candidate, creates=True))

        for wanted in decision.calls:
            if isinstance(wanted, Place):
                placed = placer.place(snapshot, wanted.candidates, can_create)
                decision.add(snapshot, [want for want in placed if not isinstance(want, Call)])
                return next((want for want in placed if isinstance(want, Call)), None)
            if has_slot(_route_of(wanted)):
                return wanted
        return None


def store_answer(snapshot: Snapshot, answer: Answer) -> list[Want]:
    call, lease, _ = answer.intent
    if not lease.is_held(snapshot):
        log.warning("call.answer_dropped", tpu_id=lease.tpu_id, call=type(call).__name__)
        return []
    snapshot.tpu.lease_until = None
    attempt = next((attempt for attempt in snapshot.attempts if attempt.id == call.attempt.id), None)
    if not attempt:  # it was closed meanwhile
        return [failure_event(call.attempt, answer.outcome)] if isinstance(answer.outcome, Failure) else []
    call.attempt = attempt
    attempt.revision += 1
    if isinstance(answer.outcome, Failure):
        return list(call.failed(snapshot, answer.outcome))
    return list(call.answered(snapshot, answer.outcome))


def _route_of(call: Call[Any]) -> Route:
    return Route.to(call.attempt.candidate, creates=isinstance(call, Create))
