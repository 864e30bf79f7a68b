"""Handing a TPU on to its owner's next run, which saves a build and keeps scarce capacity."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import bindparam, exists, select

from orchestrator.accounts import users
from orchestrator.backends import kinds
from orchestrator.db.tables.columns import as_stored
from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.placement import waits
from orchestrator.db.tables.runs import RunKind, RunRecord, runs
from orchestrator.lifecycle import expiry
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.lifecycle.wants import LookAgain, Wants
from orchestrator.limits import usage
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Candidate
from orchestrator.model.errors import Refusal
from orchestrator.model.resource import Condition
from orchestrator.model.runs import Contact
from orchestrator.model.waits import Wait, WaitKind
from orchestrator.placement import hedging, waitlist
from orchestrator.runs import sweeps
from orchestrator.runs.rules import suitability
from orchestrator.tpus import commands, submit
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.request import TpuChange, TpuRequest
from tpuyard.models.tpus import StoredRequest

MOST_LOOKED_AT = 50

_HAS_ATTEMPT = exists().where(attempts.c.tpu_id == tpus.c.id, attempts.c.closed_at.is_(None))
_WAITING = (
    select(runs.c.id, runs.c.sweep_id, runs.c.tpu_id, _HAS_ATTEMPT.label("has_attempt"))
    .outerjoin(tpus, tpus.c.id == runs.c.tpu_id)
    .where(runs.c.owner == bindparam("owner"), runs.c.ended_at.is_(None), runs.c.kind == RunKind.FREE)
    .where(tpus.c.ready_at.is_(None), tpus.c.ending.is_(None))
    .order_by(runs.c.id)
)
_KEPT = select(tpus.c.id).where(
    tpus.c.owner == bindparam("owner"), tpus.c.ended_at.is_(None), tpus.c.stay.is_not(None)
)
_OF_OWNER = select(waits.c.kind, waits.c.subject).where(waits.c.owner == bindparam("owner"), ~waits.c.spare)


class Fit(NamedTuple):
    """A run's request, and which of its candidates a TPU is."""

    request: TpuRequest
    candidates: list[Candidate]
    got: Candidate


def next_run(tx: UnitOfWork, snapshot: Snapshot) -> RunRecord | None:
    """Gives a free TPU to the oldest waiting run that it suits, or ends it at another owner's turn."""
    if not (owner := users.actor_named(tx.connection, snapshot.tpu.owner)):
        return None
    for run in _waiting(tx, owner.name):
        if not (fit := _fit(tx, owner, snapshot, run)):
            continue
        if other := _whose_turn(tx, snapshot, run):
            tx.apply(
                snapshot, end(snapshot, Reason.FINISHED, f"Its run has ended, and it is {other}'s turn.")
            )
            return None
        own = tx.lock(run.tpu_id) if run.tpu_id else None
        if (not own or _is_unused(tx, own, run)) and _hand_over(tx, owner, snapshot, run, fit):
            if own:
                own.tpu.run_id = None
                tx.apply(own, end(own, Reason.REQUESTED, f"Its run has taken over {snapshot.tpu.name}."))
                tx.enqueue(own)
            tx.changes.save([run])
            return run
    return None


def take_kept(tx: UnitOfWork, owner: Actor, run: RunRecord) -> Snapshot | None:
    """Gives a new run one of the TPUs that its owner keeps, if one suits it."""
    for snapshot in tx.lock_all(tx.connection.scalars(_KEPT, {"owner": owner.name}).all()):
        tpu = snapshot.tpu
        is_free = tpu.stay and not (tpu.stay.failed or tpu.run_id or tpu.ending or tpu.held)
        fit = _fit(tx, owner, snapshot, run) if is_free else None
        if fit and not _whose_turn(tx, snapshot, run) and _hand_over(tx, owner, snapshot, run, fit):
            return snapshot
    return None


def give_way(tx: UnitOfWork, snapshot: Snapshot) -> Wants:
    """Ends a kept TPU if a limit that it counts against holds up another request of its owner."""
    tpu, live = snapshot.tpu, snapshot.live
    if not live or not tpu.stay or tpu.stay.failed:
        return []
    limits = {(WaitKind.OWN_LIMIT, tpu.owner), (WaitKind.OFFER, live.candidate.offer_id)}
    if any(tuple(row) in limits for row in tx.connection.execute(_OF_OWNER.distinct(), {"owner": tpu.owner})):
        return end(snapshot, Reason.FINISHED, "It was kept, and has made room for its owner's next request.")
    return [LookAgain(tx.now + snapshot.timings.rest_poll)]


def outlast_stay(tx: UnitOfWork, snapshot: Snapshot) -> None:
    """The ttl bounds a run, and not the time for which its TPU is kept. A limit may still cut that short."""
    tpu, stay = snapshot.tpu, snapshot.tpu.stay
    if stay and stay.until and not stay.failed and tpu.expires_at and tpu.expires_at < stay.until:
        with suppress(Refusal):  # the TPU then shows its earlier expiry
            if owner := users.actor_named(tx.connection, tpu.owner):
                _move_expiry(tx, owner, snapshot, stay.until + expiry.TIME_TO_ACT)


def _waiting(tx: UnitOfWork, owner: str) -> Iterator[RunRecord]:
    """The owner's runs that have no hardware yet, oldest first. One stands for its whole sweep."""
    groups = defaultdict(list)
    for row in tx.connection.execute(_WAITING, {"owner": owner}).all():
        groups[row.sweep_id or row.id].append(row)
    for rows in list(groups.values())[:MOST_LOOKED_AT]:
        # In a sweep, the run that has got least far goes first, so that no build is thrown away.
        unplaced = sweeps.unplaced(tx, sweeps.lock(tx, rows[0].sweep_id), 1) if rows[0].sweep_id else []
        if unplaced:
            yield from unplaced
        elif placed := min(
            (row for row in rows if row.tpu_id), key=lambda row: row.has_attempt, default=None
        ):
            yield from tx.changes.load(RunRecord, select(runs).filter_by(id=placed.id))


def _is_unused(tx: UnitOfWork, own: Snapshot, run: RunRecord) -> bool:
    """Whether the run still waits for that TPU, now that it is locked, and no other run does."""
    waiting = select(runs.c.id).where(runs.c.tpu_id == own.tpu.id, runs.c.ended_at.is_(None))
    is_seeking = own.seeking and not own.tpu.ready_at and not own.tpu.held
    return is_seeking and tx.connection.scalars(waiting).all() == [run.id]


def _fit(tx: UnitOfWork, owner: Actor, snapshot: Snapshot, run: RunRecord) -> Fit | None:
    tpu, live = snapshot.tpu, snapshot.live
    if not (live and live.resource and live.resource.condition == Condition.READY):
        return None
    try:
        request = submit.complete(tx, run.fields)
        candidates = submit.choices_of(tx, owner, request, Room(tx.connection, tx.now)).candidates
    except Refusal:  # its own request for a TPU meets the same refusal, and reports it
        return None
    cannot_relabel = request.labels != tpu.request.labels and kinds.obstacle("update", live.kind)
    if tpu.contact != Contact.ORDERS or cannot_relabel:
        return None
    got = suitability.match(tpu.request, live.candidate, request, candidates, tx.now - run.created_at)
    return Fit(request, candidates, got) if got else None


def _whose_turn(tx: UnitOfWork, snapshot: Snapshot, run: RunRecord) -> str | None:
    """Another owner who waits for this pool or offer, and would go before the run if the TPU were gone."""
    tpu, live = snapshot.tpu, snapshot.live
    assert live
    held = usage.by_owner(usage.read(tx.connection))
    held[tpu.owner] -= live.candidate.chips * tpu.request.slices
    ours = (held[tpu.owner], run.tpu_id or tx.new_id("tpu"))
    lists = [
        waitlist.for_supply(live.candidate.supply),
        Wait(WaitKind.OFFER, subject=live.candidate.offer_id or ""),
    ]
    waiters = (waiter for wait in lists for waiter in waitlist.first_in_line(tx.connection, wait, held, 1))
    return next((w.owner for w in waiters if w.owner != tpu.owner and (held[w.owner], w.tpu_id) < ours), None)


def _hand_over(tx: UnitOfWork, owner: Actor, snapshot: Snapshot, run: RunRecord, fit: Fit) -> bool:
    """False, with nothing changed, if the TPU may not live for the run's whole ttl."""
    tpu, live, request = snapshot.tpu, snapshot.live, fit.request
    assert live
    if request.ttl != NEVER:
        try:
            _move_expiry(tx, owner, snapshot, tx.now + parse_duration(request.ttl))
        except Refusal:
            return False
    elif tpu.expires_at:
        return False
    at_google = {name: getattr(tpu.request, name) for name in ("name", "labels", "description")}
    tpu.request = as_stored(StoredRequest, vars(request) | at_google)
    tpu.candidates, tpu.most_attempts = (
        tuple(fit.candidates),
        hedging.most_attempts(tx, request, len(fit.candidates)),
    )
    live.candidate = replace(live.candidate, rank=fit.got.rank)
    tpu.run_id, tpu.stay, tpu.results, tpu.setbacks = run.id, None, (), {}
    tpu.heartbeat_at = tpu.heartbeat_at and tx.now
    run.tpu_id = tpu.id
    tx.record(snapshot, "tpu.reused", f"Handed on to the run {run.name}.")
    if request.labels != tpu.request.labels:
        commands.change(tx, owner, tpu.id, TpuChange(labels=request.labels))
    return True


def _move_expiry(tx: UnitOfWork, owner: Actor, snapshot: Snapshot, to: datetime) -> None:
    """A later expiry is an extension like any other, so that every limit on those holds."""
    tpu = snapshot.tpu
    assert tpu.ready_at
    if tpu.expires_at and to > tpu.expires_at:
        commands.lengthen(tx, owner, snapshot, to - max(tpu.expires_at, tx.now))
    began = min(tpu.ready_at, tx.now)  # the clock may have stepped back since
    tpu.expires_at, tpu.ttl_seconds = to, (to - began).total_seconds()
    tpu.warned = tpu.warned and to - expiry.warning_lead(tpu) <= tx.now
