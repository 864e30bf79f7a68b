"""Starts and ends the TPU of a pipeline run.

Each attempt of a run gets one TPU, whatever the order and number of deliveries. The run's row is the lock.
"""

from dataclasses import replace
from typing import Any

from sqlalchemy import bindparam, select

from orchestrator.accounts.users import actor_named
from orchestrator.db.changes import fetch
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.hooks import HookRecord, PipelineRunRecord, hook_runs
from orchestrator.hooks.mapping import PipelineRun, request_of
from orchestrator.hooks.message import Payload
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from orchestrator.tpus import commands, present
from orchestrator.tpus.submit import submit
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.hooks import HookAnswer, Outcome
from tpuyard.models.people import Role

_THIS_RUN = (hook_runs.c.hook == bindparam("of"), hook_runs.c.digest == bindparam("named"))
_LOCK = select(hook_runs).where(*_THIS_RUN).with_for_update()
_UPDATE = hook_runs.update().where(*_THIS_RUN)


def start(tx: UnitOfWork, hook: HookRecord, run: PipelineRun, payload: Payload) -> HookAnswer:
    known = _lock(tx, run)
    newer = _before(known.attempt, run.attempt)
    retry = known.over and newer
    if known.tpu_id and not retry:
        if newer:
            _update(tx, run, attempt=run.attempt)
        return _answer(tx, run, Outcome.DUPLICATE, "This run has had its TPU.", known.tpu_id)
    if known.over and not retry:
        return _answer(tx, run, Outcome.IGNORED, "The end of this run came before its start.")
    if not hook.enabled:
        return _answer(tx, run, Outcome.IGNORED, "The hook is not enabled.")
    # The TPU of the attempt before may still hold the run's name.
    named = replace(run, parts=(*run.parts, str(run.attempt))) if retry else run
    # After a refusal the run has no TPU, so the sender may try it again.
    tpu = submit(tx, _owner(tx, hook), request_of(hook, named.tpu_name, run.key, payload)).tpu
    _update(tx, run, tpu_id=tpu.id, over=False, key=run.named_by, attempt=run.attempt)
    return _answer(tx, run, Outcome.PROVISIONED, "The run has started.", tpu.id)


def finish(tx: UnitOfWork, hook: HookRecord, run: PipelineRun) -> HookAnswer:
    known = _lock(tx, run)
    if _before(run.attempt, known.attempt):
        return _answer(tx, run, Outcome.DUPLICATE, "This is the end of an earlier attempt.", known.tpu_id)
    _update(tx, run, over=True, attempt=run.attempt or known.attempt)
    if known.over:
        return _answer(tx, run, Outcome.DUPLICATE, "This run had already ended.", known.tpu_id)
    if not (known.tpu_id and tx.lock(known.tpu_id)):
        return _answer(tx, run, Outcome.TORN_DOWN, "The run has ended without a TPU, and will get none.")
    # It made this TPU, so it may end it, whatever has become of its user since.
    commands.delete(tx, Actor(hook.user, Role.ADMIN, via=f"hook:{hook.name}"), known.tpu_id)
    return _answer(tx, run, Outcome.TORN_DOWN, "The run has ended.", known.tpu_id)


def _before(attempt: int | None, other: int | None) -> bool:
    return attempt is not None and other is not None and attempt < other


def _lock(tx: UnitOfWork, run: PipelineRun) -> PipelineRunRecord:
    insert_if_new(
        tx.connection, hook_runs, {"hook": run.hook, "digest": run.digest, "key": run.named_by, "over": False}
    )
    return fetch(tx.connection, PipelineRunRecord, _LOCK, {"of": run.hook, "named": run.digest})[0]


def _update(tx: UnitOfWork, run: PipelineRun, **values: Any) -> None:
    tx.connection.execute(_UPDATE, {"of": run.hook, "named": run.digest, **values})


def _owner(tx: UnitOfWork, hook: HookRecord) -> Actor:
    user = actor_named(tx.connection, hook.user)
    if not user:
        raise Forbidden(f"The hook's user, {hook.user}, has been removed. Give the hook another.")
    return Actor(user.name, user.role, via=f"hook:{hook.name}")


def _answer(
    tx: UnitOfWork, run: PipelineRun, outcome: Outcome, reason: str, tpu_id: str | None = None
) -> HookAnswer:
    """The reply to the sender. It shows the TPU without its secrets, since senders log replies."""
    snapshot = tx.lock(tpu_id) if tpu_id else None
    tpu = present.tpu(snapshot.tpu, snapshot.open_attempts, tx.now, viewer=None) if snapshot else None
    return HookAnswer(outcome=outcome, reason=reason, key=run.key, tpu=tpu)
