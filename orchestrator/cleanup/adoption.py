"""The only ways in which a stray is ever touched. Each is an admin's wish, and starts with a fresh read."""

from collections.abc import Iterator
from typing import Any

from orchestrator import present
from orchestrator.cleanup import ownership, strays, sweep
from orchestrator.cleanup.ownership import Found
from orchestrator.cleanup.takeover import new_tpu
from orchestrator.cloud.errors import CloudError
from orchestrator.cloud.reflection import request_fields
from orchestrator.cloud.values import (
    ATTEMPT_LABEL,
    INSTALLATION_LABEL,
    Condition,
    Resource,
    Sighting,
    last_part,
)
from orchestrator.lifecycle import attempts as attempt_rules
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.people import users
from orchestrator.people.actor import Actor
from orchestrator.refusals import Conflict, Invalid, NotFound, Unavailable, Unconfirmed
from orchestrator.store.tables import cleanup
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.records import AttemptRecord, Phase
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import Yard
from tpuyard.models.cleanup import Adoption
from tpuyard.models.fields import NEVER, span
from tpuyard.models.tpus import JobState, Tpu


def adopt(yard: Yard, actor: Actor, adoption: Adoption) -> Tpu:
    found, details = _read(yard, actor, adoption.name)
    if not adoption.confirm and (warnings := list(_warnings(yard, found))):
        raise Unconfirmed(" ".join(warnings))
    with transaction(yard) as tx:
        if adoption.owner and not users.actor_named(tx.connection, adoption.owner):
            raise Invalid({"owner": f"there is no user {adoption.owner}"})
        s = _take_over(tx, actor, found, details, adoption.owner or actor.name, adoption.ttl)
    return present.tpu(s.tpu, s.open_attempts, s.now, actor)


def remove_dead(yard: Yard, actor: Actor, name: str) -> Tpu:
    """Returns the TPU that stands for it while it is removed."""
    found, details = _read(yard, actor, name)
    if not strays.is_dead(found):
        raise Conflict(
            f"{found.address.name} is {found.resource.state} with {len(found.resource.nodes)} node(s). "
            "Only a FAILED or SUSPENDED queued resource with no nodes is removed this way: "
            "adopt it, then delete it."
        )
    with transaction(yard) as tx:
        s = _take_over(tx, actor, found, details, actor.name, NEVER)
    return present.tpu(s.tpu, s.open_attempts, s.now, actor)


def _warnings(yard: Yard, found: Found) -> Iterator[str]:
    name, resource = found.address.name, found.resource
    if (maker := resource.labels.get(INSTALLATION_LABEL)) and maker != yard.installation.id:
        yield (
            f"{name} has the labels of another installation of tpuyard ({maker}). "
            "If that one still manages it, either may delete it while the other's user needs it."
        )
    if _is_over(resource):
        yield f"{name} is {resource.state} and nothing of it runs, so adopting it deletes it at once."


def _is_over(resource: Resource) -> bool:
    return resource.condition == Condition.DEAD and not resource.billed_nodes


def _read(yard: Yard, actor: Actor, name: str) -> tuple[Found, dict[str, Any]]:
    """A node of a queued resource stands for the whole of it."""
    actor.require_admin()
    _, project, _, zone, collection, short_name = name.split("/")
    with yard.database.read() as connection:
        if project not in sweep.projects(connection, yard.settings.project):
            raise NotFound(f"{project} is not one of this installation's projects.")
    try:
        listing = yard.gateway.list_zone(project, zone)
        for address in listing.addresses():
            as_queued = collection == "queuedResources" and ownership.key(address) == (True, short_name)
            as_node = collection == "nodes" and any(
                last_part(node.name) == short_name for node in listing.nodes_of(address)
            )
            # A list can be stale or partial, so the proof of ownership comes from a get.
            if (as_queued or as_node) and (resource := yard.gateway.get(address).resource):
                return Found(address, resource), request_fields(listing, address)
    except CloudError as error:
        raise Unavailable(f"{zone} could not be read, so nothing was changed. {error}") from None
    raise NotFound(f"Google has no {name}.")


def _take_over(
    tx: Transaction, actor: Actor, found: Found, details: dict[str, Any], owner: str, ttl: str
) -> Snapshot:
    address, resource = found
    sweep.lock_zone(tx, sweep.add_zone(tx.connection, address.project, address.zone))
    claims = ownership.open_claims(tx.connection, address.project, address.zone)
    if claim := claims.get(ownership.key(address)):
        raise Conflict(f"The name {address.name} already belongs to TPU {claim.tpu_id}.")
    tx.connection.execute(cleanup.strays.delete().filter_by(name=address.path))
    # If we made it once, its old labels must never make the sweep delete it.
    maker = attempts.update().filter_by(id=resource.labels.get(ATTEMPT_LABEL, ""), phase=Phase.CLOSED)
    tx.connection.execute(maker.values(adopted=True))
    tx.watch_zone(address.project, address.zone)

    s = new_tpu(tx, found, details, owner, ttl)
    s.tpu.ready_at, s.tpu.expires_at = s.now, None if ttl == NEVER else s.now + span(ttl)
    job = s.add_job("provision")
    s.finish_job(job, JobState.SUCCEEDED)
    attempt = AttemptRecord(
        **address._asdict(),
        id=s.new_id("att"),
        tpu_id=s.tpu.id,
        job_id=job.id,
        phase=Phase.LIVE,
        adopted=True,
        uid=resource.uid,
        seen=resource,
        created_at=s.now,
        ready_at=s.now,
        price=s.tpu.prices[address.zone],
    )
    s.attempts.append(attempt)
    attempt_rules.see(s, attempt, Sighting(resource, digest=""))
    s.record("tpu.adopted", f"Adopted {address.path}.", actor)
    if _is_over(resource):
        end(s, Reason.REQUESTED, f"It was {resource.state} when {actor} adopted it.", actor)
    return s
