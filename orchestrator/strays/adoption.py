"""Adopting a stray, or removing a dead one. Only an admin does either, and each starts with a fresh read."""

from collections.abc import Iterator
from typing import Any

from orchestrator.backends import kinds
from orchestrator.context import Context
from orchestrator.db.tables import cleanup
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle import attempts as attempt_rules
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound, Refusal, Unavailable, Unconfirmed
from orchestrator.model.failure import CloudError
from orchestrator.model.resource import (
    ATTEMPT_LABEL,
    INSTALLATION_LABEL,
    Condition,
    Found,
    Observation,
    Resource,
)
from orchestrator.placement import zones
from orchestrator.strays import inventory, owners, ownership, sweep
from orchestrator.strays.takeover import new_tpu
from orchestrator.tpus import present
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.cleanup import Adopted, Adoption, Adoptions
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.tpus import JobState, Tpu


def adopt(context: Context, actor: Actor, adoption: Adoption) -> Tpu:
    found, details = _read(context, actor, adoption.name)
    if not adoption.confirm and (warnings := list(_warnings(context, found))):
        raise Unconfirmed(" ".join(warnings))
    with unit_of_work(context) as tx:
        owner = owners.owner_of(tx.connection, actor, adoption, found.resource.labels)
        snapshot = _take_over(tx, actor, found, details, owner, adoption.ttl)
    return present.tpu(snapshot.tpu, snapshot.open_attempts, snapshot.now, actor)


def adopt_many(context: Context, actor: Actor, adoptions: Adoptions) -> Adopted:
    """Each by itself, so that one refusal holds up no other. One with a warning is refused."""
    actor.require_admin()
    with context.database.read() as connection:
        owners.check(connection, adoptions)
    adopted, terms = Adopted(items=[], refused={}), adoptions.model_dump(exclude={"names"})
    for name in dict.fromkeys(adoptions.names):
        try:
            adopted.items.append(adopt(context, actor, Adoption(name=name, **terms)))
        except Unconfirmed as refusal:
            adopted.refused[name] = f"{refusal.warning} To go ahead all the same, adopt it by itself."
        except Refusal as refusal:
            adopted.refused[name] = str(refusal)
    return adopted


def remove_dead(context: Context, actor: Actor, name: str) -> Tpu:
    """Returns the TPU that stands for it while it is removed."""
    found, details = _read(context, actor, name)
    if not inventory.is_dead(found):
        raise Conflict(
            f"{found.address.name} is {found.resource.state} with {len(found.resource.nodes)} node(s). "
            "Only a failed or suspended queued resource with no nodes, or what is left of a slice, "
            "is removed this way: adopt it, then delete it."
        )
    with unit_of_work(context) as tx:
        snapshot = _take_over(tx, actor, found, details, actor.name, NEVER)
    return present.tpu(snapshot.tpu, snapshot.open_attempts, snapshot.now, actor)


def _warnings(context: Context, found: Found) -> Iterator[str]:
    name, resource = found.address.name, found.resource
    if (maker := resource.labels.get(INSTALLATION_LABEL)) and maker != context.installation.id:
        yield (
            f"{name} has the labels of another installation of tpuyard ({maker}). "
            "If that one still manages it, either may delete it while the other's user needs it."
        )
    if _is_over(resource):
        yield f"{name} is {resource.state} and nothing of it runs, so adopting it deletes it at once."


def _is_over(resource: Resource) -> bool:
    return resource.condition in (Condition.DYING, Condition.DEAD) and not resource.billed_nodes


def _read(context: Context, actor: Actor, name: str) -> tuple[Found, dict[str, Any]]:
    actor.require_admin()
    _, project, _, zone, _, _ = name.split("/")
    with context.database.read() as connection:
        if project not in sweep.projects(connection, context.settings.project):
            raise NotFound(f"{project} is not one of this installation's projects.")
    try:
        found = context.backends[kinds.api_of(name)].find(name)
    except CloudError as error:
        raise Unavailable(f"{zone} could not be read, so nothing was changed. {error}") from None
    if not found:
        raise NotFound(f"Google has no {name}.")
    return found


def _take_over(
    tx: UnitOfWork, actor: Actor, found: Found, details: dict[str, Any], owner: str, ttl: str
) -> Snapshot:
    address, resource = found
    api = kinds.KINDS[address.kind].api
    sweep.lock_zone(tx, sweep.add_zone(tx.connection, api, address.project, address.zone))
    holders = ownership.name_holders(tx.connection, address.project, address.zone)
    if shared := ownership.shared_name(found, holders):
        name, holder = shared
        raise Conflict(f"The name {name} already belongs to TPU {holder.tpu_id}.")
    tx.connection.execute(cleanup.strays.delete().filter_by(name=kinds.path(address)))
    # If we made it once, its old labels must never make the sweep delete it.
    maker = attempts.update().filter_by(id=resource.labels.get(ATTEMPT_LABEL, ""), phase=Phase.CLOSED)
    tx.connection.execute(maker.values(adopted=True))
    zones.watch(tx.connection, api, address.project, address.zone)

    snapshot = new_tpu(tx, found, details, owner, ttl)
    ttl = snapshot.tpu.request.ttl
    snapshot.tpu.ready_at, snapshot.tpu.expires_at = (
        snapshot.now,
        None if ttl == NEVER else snapshot.now + parse_duration(ttl),
    )
    job = snapshot.add_job("provision")
    snapshot.finish_job(job, JobState.SUCCEEDED)
    attempt = attempt_rules.add(snapshot, snapshot.tpu.candidates[0], address, job.id)
    attempt.phase, attempt.adopted, attempt.ready_at = Phase.LIVE, True, snapshot.now
    attempt.uid, attempt.seen = resource.uid, resource
    attempt_rules.observe(snapshot, attempt, Observation(resource, digest=""))
    expiry = "" if ttl == NEVER else f" It expires within {ttl}."
    tx.record(snapshot, "tpu.adopted", f"Adopted {kinds.path(address)}.{expiry}", actor)
    if _is_over(resource):
        message = f"It was {resource.state} when {actor} adopted it."
        tx.apply(snapshot, end(snapshot, Reason.REQUESTED, message, actor))
    return snapshot
