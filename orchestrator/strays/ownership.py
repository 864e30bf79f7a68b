"""Telling what an open attempt accounts for from everything else in a zone. A name is no proof."""

from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from orchestrator.backends import kinds
from orchestrator.db.tables.core import attempts
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle import ownership
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.resource import Address, Found, last_part
from orchestrator.tpus.unit_of_work import UnitOfWork


class Holder(NamedTuple):
    """The open attempt that holds a name in a zone."""

    tpu_id: str
    kind: str
    name: str
    uid: str | None
    node_names: tuple[str, ...]


Holders = dict[tuple[str, str], Holder]

_OPEN = select(*attempts.c[Holder._fields]).where(
    attempts.c.project == bindparam("project"),
    attempts.c.zone == bindparam("zone"),
    attempts.c.closed_at.is_(None),
)


def key(named: Address | AttemptRecord | Holder) -> tuple[str, str]:
    """What no two resources of one zone can share."""
    return kinds.KINDS[named.kind].collection, named.name


def name_holders(connection: Connection, project: str, zone: str) -> Holders:
    holders = (Holder(*row) for row in connection.execute(_OPEN, {"project": project, "zone": zone}))
    return {key(holder): holder for holder in holders}


def shared_name(found: Found, holders: Holders) -> tuple[str, Holder] | None:
    """A name that both the resource and an open attempt have, be it only that of a node."""
    if holder := holders.get(key(found.address)):
        return holder.name, holder
    api, nodes = kinds.KINDS[found.address.kind].api, {last_part(node.name) for node in found.resource.nodes}
    same_api = (holder for holder in holders.values() if kinds.KINDS[holder.kind].api == api)
    return next(((name, each) for each in same_api for name in each.node_names if name in nodes), None)


def unproven(found: list[Found], holders: Holders) -> list[Found]:
    """Leaves out what a stored uid proves to be ours, which is nearly all of it and takes no lock."""
    uids = {name: holder.uid for name, holder in holders.items() if holder.uid}
    return [each for each in found if uids.get(key(each.address), "") != each.resource.uid]


def unowned(tx: UnitOfWork, found: list[Found], holders: Holders) -> list[Found]:
    """Leaves out what the lifecycle would take for ours."""
    found = unproven(found, holders)
    tpu_ids = [holders[name].tpu_id for each in found if (name := key(each.address)) in holders]
    snapshots = {snapshot.tpu.id: snapshot for snapshot in tx.lock_all(tpu_ids)}

    def is_owned(each: Found) -> bool:
        holder = holders.get(key(each.address))
        snapshot = snapshots.get(holder.tpu_id) if holder else None
        return snapshot is not None and any(_owns(snapshot, attempt, each) for attempt in snapshot.attempts)

    return [each for each in found if not is_owned(each)]


def _owns(snapshot: Snapshot, attempt: AttemptRecord, found: Found) -> bool:
    if key(attempt) != key(found.address):
        return False
    # The list may show it as another kind, with another uid.
    if attempt.kind != found.address.kind and attempt.seen:
        return attempt.seen.created_at == found.resource.created_at
    return ownership.is_ours(snapshot, attempt, found.resource)
