"""Telling what an open attempt accounts for from everything else in a zone. A name is no proof."""

from sqlalchemy import Connection, bindparam, select

from orchestrator.backends import kinds
from orchestrator.db.tables.columns import AnyRow
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle import ownership
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.resource import Address, Found
from orchestrator.tpus.unit_of_work import UnitOfWork

Claims = dict[tuple[str, str], AnyRow]

_OPEN = select(*attempts.c["tpu_id", "kind", "name", "uid"]).where(
    attempts.c.project == bindparam("project"),
    attempts.c.zone == bindparam("zone"),
    attempts.c.closed_at.is_(None),
)


def key(named: Address | AttemptRecord | AnyRow) -> tuple[str, str]:
    """What no two resources of one zone can share."""
    return kinds.KINDS[named.kind].collection, named.name


def open_claims(connection: Connection, project: str, zone: str) -> Claims:
    return {key(claim): claim for claim in connection.execute(_OPEN, {"project": project, "zone": zone})}


def unproven(found: list[Found], claims: Claims) -> list[Found]:
    """Leaves out what a stored uid proves to be ours, which is nearly all of it and takes no lock."""
    uids = {name: claim.uid for name, claim in claims.items() if claim.uid}
    return [each for each in found if uids.get(key(each.address), "") != each.resource.uid]


def unowned(tx: UnitOfWork, found: list[Found], claims: Claims) -> list[Found]:
    """Leaves out what the lifecycle would take for ours."""
    found = unproven(found, claims)
    claimants = [claims[name].tpu_id for each in found if (name := key(each.address)) in claims]
    snapshots = {snapshot.tpu.id: snapshot for snapshot in tx.lock_all(claimants)}

    def is_owned(each: Found) -> bool:
        claim = claims.get(key(each.address))
        snapshot = snapshots.get(claim.tpu_id) if claim else None
        return snapshot is not None and any(_owns(snapshot, attempt, each) for attempt in snapshot.attempts)

    return [each for each in found if not is_owned(each)]


def _owns(snapshot: Snapshot, attempt: AttemptRecord, found: Found) -> bool:
    if key(attempt) != key(found.address):
        return False
    if (
        attempt.kind != found.address.kind and attempt.seen
    ):  # the list shows it as another kind, with another uid
        return attempt.seen.created_at == found.resource.created_at
    return ownership.is_ours(snapshot, attempt, found.resource)
