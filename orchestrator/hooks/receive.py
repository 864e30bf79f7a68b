"""The way of a delivery: verify it, read it, act on it and record it, with one commit."""

import json
from contextlib import suppress

from orchestrator.context import Context
from orchestrator.db.tables.hooks import HookRecord
from orchestrator.hooks import deliveries, keys, pipelines, saved
from orchestrator.hooks.expressions import holds
from orchestrator.hooks.mapping import PipelineRun, earlier_runs_of, run_of
from orchestrator.hooks.message import Message, Payload, printable
from orchestrator.hooks.senders import SENDERS
from orchestrator.hooks.verifiers import Unverified
from orchestrator.model.errors import Invalid, Refusal
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.hooks import HookAnswer, Outcome, Trial


class Rejected(Invalid):
    """A refusal with an error status, for a sender that does not answer errors with endless retries."""

    def __init__(self, refusal: Refusal, answer: HookAnswer) -> None:
        super().__init__(refusal.errors if isinstance(refusal, Invalid) else {"request": str(refusal)})
        self.answer = answer


class _Undo(Exception):
    """Leaves a transaction without committing it."""


def receive(context: Context, name: str, message: Message) -> HookAnswer:
    with context.database.read() as connection:
        hook = saved.record(connection, name)
    dialect = SENDERS[hook.sender]
    try:
        dialect.verify(context, hook, message)
    except Unverified as refusal:
        deliveries.record_unverified(context, hook, message, refusal)
        raise
    delivery = _Delivery(hook, message)
    with unit_of_work(context) as tx:
        answer = delivery.act(tx)
        deliveries.record(tx, hook, delivery.payload.headers, answer)
    if delivery.refusal and dialect.hears_errors:
        raise Rejected(delivery.refusal, answer)
    return answer


def try_out(context: Context, name: str, trial: Trial) -> HookAnswer:
    """What a verified delivery would be told now. It is carried out, and then rolled back."""
    with context.database.read() as connection:
        hook = saved.record(connection, name)
    body = trial.payload if isinstance(trial.payload, str) else json.dumps(trial.payload)
    headers = {header.lower(): value for header, value in trial.headers.items()}
    delivery = _Delivery(hook, Message(headers, body.encode()))
    with suppress(_Undo), unit_of_work(context) as tx:
        answer = delivery.act(tx)
        raise _Undo
    return answer


class _Delivery:
    """One delivery. It is parsed on construction, so that no large body is parsed inside a transaction."""

    def __init__(self, hook: HookRecord, message: Message) -> None:
        self.hook, self.payload = hook, Payload(None, message.headers)
        self.run: PipelineRun | None = None
        self.earlier: list[PipelineRun] = []
        self.refusal: Refusal | None = None
        try:
            self.payload = SENDERS[hook.sender].read(message)
            self.ends_run = bool(hook.teardown_when and holds(hook.teardown_when, self.payload))
            self.why_ignored = self._why_ignored()
            if not self.why_ignored:
                self.earlier = earlier_runs_of(hook, self.payload)
                self.run = run_of(hook, hook.key, self.payload)
        except Refusal as refusal:
            self.refusal = refusal

    def act(self, tx: UnitOfWork) -> HookAnswer:
        try:
            if run := keys.run_meant(tx.connection, self.run, self.earlier):
                self.refusal = None  # the payload may lack the hook's key, and have the run's
                return (
                    self._end(tx, run) if self.ends_run else pipelines.start(tx, self.hook, run, self.payload)
                )
        except Refusal as refusal:
            self.refusal = refusal
        if self.refusal:
            key = self.run.key if self.run else None
            return HookAnswer(outcome=Outcome.REJECTED, reason=printable(str(self.refusal)), key=key)
        return HookAnswer(outcome=Outcome.IGNORED, reason=self.why_ignored)

    def _end(self, tx: UnitOfWork, run: PipelineRun) -> HookAnswer:
        answer = pipelines.finish(tx, self.hook, run)
        if self.run and self.run is not run and answer.outcome == Outcome.TORN_DOWN:
            keys.note_end(tx.connection, self.run, answer.tpu.id if answer.tpu else None)
        return answer

    def _why_ignored(self) -> str:
        hook = self.hook
        if not (self.ends_run or holds(hook.provision_when, self.payload)):
            return "No condition holds: " + "; ".join(filter(None, [hook.provision_when, hook.teardown_when]))
        if hook.filter and not holds(hook.filter, self.payload):
            return f"The filter does not hold: {hook.filter}"
        return ""
