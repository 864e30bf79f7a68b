"""Moving a TPU to another owner, with its chips and with what it can still cost."""

from sqlalchemy import Connection, select

from orchestrator.accounts import users
from orchestrator.db.tables import people
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.runs import runs
from orchestrator.lifecycle import commitment, meter
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import budgets
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.claims import ADMITTED
from orchestrator.model.errors import Conflict, Forbidden, Invalid
from orchestrator.placement.turns import explain
from orchestrator.tpus.unit_of_work import UnitOfWork


def move(tx: UnitOfWork, actor: Actor, snapshot: Snapshot, to: str) -> bool:
    """False if it is theirs already. What it has cost so far stays with the old owner."""
    actor.require_admin()
    tpu, owner = snapshot.tpu, users.actor_named(tx.connection, to)
    if to == tpu.owner:
        return False
    if not (owner and owner.may_change(to)):
        raise Invalid({"owner": f"{to} is not a member or an admin"})
    if tpu.holds_secrets:
        raise Conflict(
            f"{tpu.name} has been given {tpu.owner}'s secrets, so it cannot move. Delete it instead."
        )
    if tpu.run_id or tpu.stay or _has_waiting_runs(tx.connection, tpu.id):
        raise Conflict(f"{tpu.name} serves a run of {tpu.owner}, or is kept after one, so it cannot move.")
    _admit(tx, snapshot, to)
    for attempt in snapshot.open_attempts:
        tx.apply(snapshot, meter.charge(snapshot, attempt))
    tx.record(snapshot, "tpu.moved", f"Moved from {tpu.owner} to {to}.", actor)
    tpu.owner, tpu.waits, tpu.turns = to, (), ()  # if it waits, it joins the new owner's lines
    return True


def movable(connection: Connection, owner: str) -> dict[str, str]:
    """The names of the owner's TPUs that are not ending, by id."""
    query = select(tpus.c.id, tpus.c.name).filter_by(owner=owner, ended_at=None, ending=None)
    return {row.id: row.name for row in connection.execute(query.order_by(tpus.c.id))}


def owners_among(connection: Connection, names: list[str]) -> set[str]:
    """Those who have a TPU that could be moved."""
    name = people.users.c.name
    has_one = select(tpus.c.id).filter_by(owner=name, ended_at=None, ending=None).exists()
    return set(connection.scalars(select(name).where(name.in_(names), has_one)))


def _has_waiting_runs(connection: Connection, tpu_id: str) -> bool:
    return bool(connection.scalar(select(runs.c.id).filter_by(tpu_id=tpu_id, ended_at=None).limit(1)))


def _admit(tx: UnitOfWork, snapshot: Snapshot, to: str) -> None:
    tpu, room = snapshot.tpu, Room(tx.connection, tx.now)
    room.lock()
    chips = sum(claim.chips for claim in tpu.claims if claim.kind in ADMITTED)
    limit = room.own_limit(to)
    if limit and room.used(limit, ADMITTED) + chips > limit.max_chips:
        raise Forbidden(explain(room, limit, chips))
    budgets.admit(tx, room, to, tpu.name, commitment.hourly(snapshot), commitment.hours_left(tpu, tx.now))
