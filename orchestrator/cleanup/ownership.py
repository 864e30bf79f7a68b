"""Telling what an open attempt accounts for from everything else in a zone. A name is no proof."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from orchestrator.cloud.listing import Listing
from orchestrator.cloud.values import Address, Kind, Resource
from orchestrator.lifecycle import ownership
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.core import attempts
from orchestrator.store.tables.records import AttemptRecord
from orchestrator.transaction import Transaction


class Found(NamedTuple):
    address: Address
    resource: Resource


Claims = dict[tuple[bool, str], AnyRow]

_OPEN = select(*attempts.c["tpu_id", "kind", "name", "uid"]).where(
    attempts.c.project == bindparam("project"),
    attempts.c.zone == bindparam("zone"),
    attempts.c.closed_at.is_(None),
)


def key(named: Address | AttemptRecord | AnyRow) -> tuple[bool, str]:
    """Nodes of every API version share their names, and queued resources have their own."""
    return named.kind == Kind.QUEUED, named.name


def open_claims(connection: Connection, project: str, zone: str) -> Claims:
    return {key(claim): claim for claim in connection.execute(_OPEN, {"project": project, "zone": zone})}


def found_in(listing: Listing) -> list[Found]:
    sightings = ((address, listing.sighting(address).resource) for address in listing.addresses())
    return [Found(address, resource) for address, resource in sightings if resource]


def unproven(found: list[Found], claims: Claims) -> list[Found]:
    """Leaves out what a stored uid proves to be ours, which is nearly all of it and takes no lock."""
    uids = {name: claim.uid for name, claim in claims.items() if claim.uid}
    return [each for each in found if uids.get(key(each.address), "") != each.resource.uid]


def unowned(tx: Transaction, found: list[Found], claims: Claims) -> list[Found]:
    """Leaves out what the lifecycle would take for ours."""
    found = unproven(found, claims)
    claimants = [claims[name].tpu_id for each in found if (name := key(each.address)) in claims]
    snapshots = {s.tpu.id: s for s in tx.lock_all(claimants)}

    def is_owned(each: Found) -> bool:
        claim = claims.get(key(each.address))
        s = snapshots.get(claim.tpu_id) if claim else None
        return s is not None and any(_owns(s, attempt, each) for attempt in s.attempts)

    return [each for each in found if not is_owned(each)]


def _owns(s: Snapshot, attempt: AttemptRecord, found: Found) -> bool:
    if key(attempt) != key(found.address):
        return False
    if attempt.kind == Kind.V1_NODE and attempt.seen:  # v1 does not show the id that a list does
        return attempt.seen.created_at == found.resource.created_at
    return ownership.is_ours(s, attempt, found.resource)
