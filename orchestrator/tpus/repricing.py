"""Brings the TPUs that have not ended up to date with a change to the offers."""

from sqlalchemy import bindparam, select

from orchestrator.context import Context
from orchestrator.db.tables.core import tpus
from orchestrator.limits.room import Room
from orchestrator.placement import terms
from orchestrator.tpus.unit_of_work import unit_of_work

BATCH = 100

# Two ranges, because no index serves "is not equal".
_OUTDATED = [
    select(tpus.c.id).where(tpus.c.ended_at.is_(None), differs).limit(BATCH)
    for differs in (tpus.c.terms < bindparam("terms"), tpus.c.terms > bindparam("terms"))
]


def reprice(context: Context) -> None:
    """Harmless at any time, any number of times."""
    while ids := _outdated(context):
        with unit_of_work(context) as tx:
            snapshots, room = tx.lock_all(ids), Room(tx.connection, tx.now)
            for snapshot in snapshots:
                ends = [each.until for each in snapshot.tpu.candidates]
                tx.apply(snapshot, terms.bring_up_to_date(snapshot, room))
                if ends != [each.until for each in snapshot.tpu.candidates] and not snapshot.tpu.ended_at:
                    tx.enqueue(snapshot)


def _outdated(context: Context) -> list[str]:
    with context.database.read() as connection:
        current = {"terms": Room(connection, context.clock()).terms}
        return [tpu_id for query in _OUTDATED for tpu_id in connection.scalars(query, current)]
