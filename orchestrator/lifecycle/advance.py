"""The one task that changes things at Google: lock, decide, store the intent, call, store the answer."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import structlog

from orchestrator.cleanup.takeover import learn_type
from orchestrator.cloud.errors import Cause, CloudError, Failure
from orchestrator.lifecycle.calls import Call, Place
from orchestrator.lifecycle.create import Create
from orchestrator.lifecycle.decide import decide
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.placement.place import place
from orchestrator.store import leases
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import Yard

CALLS_PER_TURN = 20

log = structlog.get_logger()


def advance(yard: Yard, tpu_id: str) -> None:
    """Makes calls for one TPU until it has to wait. Harmless to run at any time, any number of times."""
    call: Call[Any] | None = None
    fence, outcome = 0, None
    for calls_left in reversed(range(CALLS_PER_TURN + 1)):
        with ExitStack() as slot:
            with transaction(yard) as tx:
                s = tx.lock(tpu_id)
                if not s or not (leases.is_mine(s.tpu, fence, tx.now) if call else _is_free(s)):
                    if call:
                        log.warning("call.answer_dropped", tpu_id=tpu_id, call=type(call).__name__)
                    return
                leases.give_back(s.tpu)
                if call:
                    _store_outcome(s, call, outcome)
                    learn_type(tx, s)
                call = _choose(tx, s, lambda *where: bool(calls_left) and yard.slots.take(where, slot))  # noqa: B023
                if not call:
                    s.tpu.due_at = s.due_at
                    return
                # If this process dies, the TPU falls due as its lease ends.
                s.tpu.due_at = lease_until = tx.now + yard.settings.lease
                fence = leases.take(s.tpu, lease_until)
                call.attempt.revision += 1
                call.intend(s)
            if yard.clock() >= lease_until:
                return
            outcome = _send(yard, call, _Renewal(yard, tpu_id, fence, lease_until))


@dataclass
class _Renewal:
    """Renews a lease that might end during the next call. A lease that has ended stays ended."""

    yard: Yard
    tpu_id: str
    fence: int
    until: datetime

    def __call__(self) -> None:
        settings = self.yard.settings
        if self.until - self.yard.clock() > 1.5 * settings.call_timeout:
            return
        with transaction(self.yard) as tx:
            s = tx.lock(self.tpu_id)
            if not s or not leases.is_mine(s.tpu, self.fence, tx.now):
                raise CloudError(Failure(Cause.TRANSIENT, "The lease has ended."))
            self.until = tx.now + settings.lease
            leases.renew(s.tpu, self.until)


def _send(yard: Yard, call: Call[Any], renew: _Renewal) -> Any:
    """The answer, or a `Failure`. A fault of our own is one too, so that the TPU can explain its wait."""
    try:
        return call.send(yard.gateway.keeping(renew))
    except CloudError as error:
        return error.failure
    except Exception as error:
        log.exception("call.failed", tpu_id=call.attempt.tpu_id)
        message = f"tpuyard itself failed with {type(error).__name__}. Its log has the details."
        return Failure(Cause.TRANSIENT, message, unknown_outcome=True)


def _is_free(s: Snapshot) -> bool:
    """If another worker has it, that one reads the TPU again after its call, and misses nothing."""
    return not leases.is_taken(s.tpu, s.now)


def _choose(tx: Transaction, s: Snapshot, take_slot: Callable[..., bool]) -> Call[Any] | None:
    def may_call(zone: str, creating: bool = True) -> bool:
        if take_slot(s.tpu.project, zone, creating):
            return True
        # The wait doubles, or those that queue for a zone that hangs would keep the workers busy.
        stuck_for = tx.yard.slots.stuck_for((s.tpu.project, zone, creating), s.now)
        s.reached(s.now + min(max(stuck_for, s.settings.tick_interval), s.settings.rest_interval))
        return False

    for step in decide(s):
        if isinstance(step, Place):
            return place(tx, s, step.zones, may_call)
        if may_call(step.attempt.zone, creating=isinstance(step, Create)):
            return step
    return None


def _store_outcome(s: Snapshot, call: Call[Any], outcome: Any) -> None:
    attempt = next((attempt for attempt in s.attempts if attempt.id == call.attempt.id), None)
    if not attempt:  # the TPU was released meanwhile
        return
    call.attempt = attempt
    call.attempt.revision += 1
    if isinstance(outcome, Failure):
        call.failed(s, outcome)
    else:
        call.answered(s, outcome)
