"""The way of a delivery: verify it, read it, act on it and record it, with one commit."""

import json
from contextlib import suppress

from orchestrator.hooks import deliveries, runs, saved
from orchestrator.hooks.expressions import holds
from orchestrator.hooks.mapping import Run, run_of
from orchestrator.hooks.message import Message, Payload, printable
from orchestrator.hooks.senders import SENDERS
from orchestrator.hooks.verifiers import Unverified
from orchestrator.refusals import Invalid, Refusal
from orchestrator.store.tables.hooks import HookRecord
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import Yard
from tpuyard.models.hooks import HookAnswer, Outcome, Trial


class _Undo(Exception):
    """Leaves a transaction without committing it."""


def receive(yard: Yard, name: str, message: Message) -> HookAnswer:
    with yard.database.read() as connection:
        hook = saved.record(connection, name)
    dialect = SENDERS[hook.sender]
    try:
        dialect.verify(yard, hook, message)
    except Unverified as refusal:
        deliveries.record_unverified(yard, hook, message, refusal)
        raise
    delivery = _Delivery(hook, message)
    with transaction(yard) as tx:
        answer = delivery.act(tx)
        deliveries.record(tx, hook, delivery.payload.headers, answer)
    if delivery.refusal and dialect.hears_errors:
        refused = delivery.refusal
        raise refused if isinstance(refused, Invalid) else Invalid({"request": str(refused)})
    return answer


def try_out(yard: Yard, name: str, trial: Trial) -> HookAnswer:
    """What a verified delivery would be told now. It runs in earnest, and is rolled back."""
    with yard.database.read() as connection:
        hook = saved.record(connection, name)
    body = trial.payload if isinstance(trial.payload, str) else json.dumps(trial.payload)
    headers = {header.lower(): value for header, value in trial.headers.items()}
    delivery = _Delivery(hook, Message(headers, body.encode()))
    with suppress(_Undo), transaction(yard) as tx:
        answer = delivery.act(tx)
        raise _Undo
    return answer


class _Delivery:
    """It is read when it is made, so that no large body is parsed inside a transaction."""

    def __init__(self, hook: HookRecord, message: Message) -> None:
        self.hook, self.payload = hook, Payload(None, message.headers)
        self.run: Run | None = None
        self.refusal: Refusal | None = None
        try:
            self.payload = SENDERS[hook.sender].read(message)
            self.ends_run = bool(hook.teardown_when and holds(hook.teardown_when, self.payload))
            self.why_ignored = self._why_ignored()
            self.run = None if self.why_ignored else run_of(hook, self.payload)
        except Refusal as refusal:
            self.refusal = refusal

    def act(self, tx: Transaction) -> HookAnswer:
        try:
            if self.run and self.ends_run:
                return runs.finish(tx, self.hook, self.run)
            if self.run:
                return runs.start(tx, self.hook, self.run, self.payload)
        except Refusal as refusal:
            self.refusal = refusal
        if self.refusal:
            key = self.run.key if self.run else None
            return HookAnswer(outcome=Outcome.REJECTED, reason=printable(str(self.refusal)), key=key)
        return HookAnswer(outcome=Outcome.IGNORED, reason=self.why_ignored)

    def _why_ignored(self) -> str:
        hook = self.hook
        if not (self.ends_run or holds(hook.provision_when, self.payload)):
            return "No condition holds: " + "; ".join(filter(None, [hook.provision_when, hook.teardown_when]))
        if hook.filter and not holds(hook.filter, self.payload):
            return f"The filter does not hold: {hook.filter}"
        return ""
