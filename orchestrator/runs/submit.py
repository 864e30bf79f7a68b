"""Asking for a run, or for a sweep of them."""

from datetime import timedelta
from typing import Any

from sqlalchemy import select

from orchestrator.db.references import tpu_id
from orchestrator.db.tables.columns import as_stored
from orchestrator.db.tables.runs import RunKind, RunRecord, SweepRecord, runs
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden, Invalid, NotFound, validated
from orchestrator.model.ids import new_id
from orchestrator.model.runs import Contact
from orchestrator.runs import hardware, queries, reuse, sweeps, uploads
from orchestrator.runs.advance import LockedTpu
from orchestrator.tpus import contact, idempotency
from orchestrator.tpus.submit import complete
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.request import TpuRequest
from tpuyard.models.runs import NewRunOn, RunOptions, Runs

LONGEST_NAME = 40


def submit(tx: UnitOfWork, actor: Actor, fields: dict[str, Any], key: str | None = None) -> Runs:
    """Checks and stores the runs. The first gets its TPU here, so that a refusal reaches the caller."""
    if not actor.may_change(actor.name):
        raise Forbidden("A viewer cannot ask for a run.")
    first_id = tx.new_id("run")
    if key is not None and (earlier := idempotency.used_before(tx, actor, key, {"run": fields}, first_id)):
        if not (items := queries.together(tx.connection, actor, earlier)):
            raise Conflict("The run that this Idempotency-Key made ended long ago. Use a new key.")
        return Runs(items=items)

    options = validated(
        RunOptions, {name: fields[name] for name in RunOptions.model_fields if name in fields}
    )
    asked = {name: value for name, value in fields.items() if name not in RunOptions.model_fields}
    request = _as_guest(fields) if options.on else complete(tx, asked := {"on_limit": "wait"} | asked)
    _check(tx, actor, options, request)
    batch = _records(tx, actor, first_id, options, request, asked)
    if options.on:
        _send_to(tx, _lock_host_tpu(tx, actor, options.on), batch)
    else:
        _place(tx, actor, options, batch)
    return Runs(items=queries.together(tx.connection, actor, first_id))


def _as_guest(fields: dict[str, Any]) -> NewRunOn:
    unused = [
        name for name in fields if name in TpuRequest.model_fields and name not in NewRunOn.model_fields
    ]
    if unused := unused + [name for name in ("keep", "parallel") if fields.get(name)]:
        raise Invalid(dict.fromkeys(unused, "cannot be given with `on`, which takes a TPU as it is"))
    return validated(NewRunOn, fields)


def _check(tx: UnitOfWork, actor: Actor, options: RunOptions, request: TpuRequest | NewRunOn) -> None:
    if not request.command:
        raise Invalid({"command": "a run needs one"})
    if options.parallel and not options.count:
        raise Invalid({"parallel": "needs count"})
    if options.count and len(f"{request.name}-{options.count}") > LONGEST_NAME:
        raise Invalid({"name": f"with its number, must be at most {LONGEST_NAME} characters"})
    contact.check(tx, actor.name, request, [name for name, value in options if value])
    if options.workdir:
        uploads.require(tx, actor.name, options.workdir)


def _records(
    tx: UnitOfWork,
    actor: Actor,
    first_id: str,
    options: RunOptions,
    request: TpuRequest | NewRunOn,
    asked: dict[str, Any],
) -> list[RunRecord]:
    kind = RunKind.GUEST if options.on else RunKind.FREE
    first = contact.new_run(first_id, actor.name, kind, request, tx.now)
    first.workdir, first.keep = options.workdir, options.keep
    first.ttl, first.fields = (request.ttl, {}) if options.on else (None, asked)
    batch = [first]
    if options.count:
        batch = [_in_sweep(tx, first, index) for index in range(options.count)]
    names = {request.name, *(run.name for run in batch)}
    taken = select(runs.c.name).where(runs.c.name.in_(names) | (runs.c.sweep == request.name))
    if name := tx.connection.scalar(taken.where(runs.c.ended_at.is_(None)).limit(1)):
        raise Conflict(f"A run named {name} has not ended yet. Choose another name, or cancel it first.")
    return batch


def _in_sweep(tx: UnitOfWork, first: RunRecord, index: int) -> RunRecord:
    # Lists are in the order of ids, which must be the sweep's.
    run_id = new_id("run", tx.now + timedelta(microseconds=index), tx.random) if index else first.id
    own = {"id": run_id, "name": f"{first.name}-{index + 1}", "index": index}
    sweep = {"sweep_id": first.id, "sweep": first.name, "message": "Waiting its turn in the sweep."}
    return as_stored(RunRecord, vars(first) | own | sweep)


def _lock_host_tpu(tx: UnitOfWork, actor: Actor, ref: str) -> Snapshot:
    if not (snapshot := tx.lock(tpu_id(tx.connection, ref))):
        raise NotFound(f"There is no TPU {ref}.")
    tpu = snapshot.tpu
    if tpu.owner != actor.name:
        raise Forbidden(
            f"{tpu.name} belongs to {tpu.owner}. A run goes only to its owner's TPUs, even an admin's: "
            "its code and secrets stay on the disk."
        )
    if tpu.ending:
        raise Conflict(f"{tpu.name} is {tpu.state}. {tpu.message}")
    if tpu.contact == Contact.NONE:
        raise Conflict(
            f"{tpu.name}'s hosts do not call tpuyard, so they take no runs. Only those of a TPU VM that "
            "tpuyard made while TPUYARD_HOST_URL was set do."
        )
    if tpu.request.command and tpu.contact != Contact.ORDERS:
        raise Conflict(f"{tpu.name} starts its own command at each boot, so it takes no other run.")
    return snapshot


def _send_to(tx: UnitOfWork, snapshot: Snapshot, batch: list[RunRecord]) -> None:
    for run in batch:
        run.tpu_id, run.message = snapshot.tpu.id, f"Waiting for the runs before it on {snapshot.tpu.name}."
    tx.changes.save(batch)
    LockedTpu(tx, snapshot).advance()


def _place(tx: UnitOfWork, actor: Actor, options: RunOptions, batch: list[RunRecord]) -> None:
    first = batch[0]
    kept = reuse.take_kept(tx, actor, first)
    if not kept:
        hardware.ask(tx, actor, first)
    tx.changes.save(batch)
    if options.count:
        tx.changes.save([SweepRecord(id=first.id, parallel=options.parallel or options.count)])
        sweeps.make_due(tx, first.id)
    if kept:
        LockedTpu(tx, kept).advance()
