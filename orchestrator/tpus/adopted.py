"""Google may name the type of an adopted resource only later, such as once its nodes exist."""

from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits.room import Room
from orchestrator.placement.candidates import in_zone

UNKNOWN_TYPE = "unknown"


def learn_type(tx: Transaction, snapshot: Snapshot) -> None:
    """Gives a TPU of unknown type the one that Google now reports, with its price and offer."""
    tpu = snapshot.tpu
    if tpu.request.accelerator_type != UNKNOWN_TYPE:
        return
    live = snapshot.live
    if live and live.seen and live.seen.accelerator_type:
        tpu.request = tpu.request.model_copy(update={"accelerator_type": live.seen.accelerator_type})
        live.candidate = in_zone(tpu.request, live.zone, Room(tx.connection, tx.now))
        tpu.candidates, live.price = (live.candidate,), live.candidate.price
