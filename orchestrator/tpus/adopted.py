"""Google may name the type of an adopted resource only later, such as once its nodes exist."""

from orchestrator.db.tables.people import claims
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.limits import coverage
from orchestrator.placement.candidates import expand

UNKNOWN_TYPE = "unknown"


def learn_type(tx: Transaction, snapshot: Snapshot) -> None:
    """Gives a TPU of unknown type the one that Google now reports, with its price and offer."""
    tpu = snapshot.tpu
    if tpu.request.accelerator_type != UNKNOWN_TYPE:
        return
    live = snapshot.live
    if live and live.seen and live.seen.accelerator_type:
        offers = coverage.everything(tx.connection)
        tpu.request = tpu.request.model_copy(update={"accelerator_type": live.seen.accelerator_type})
        tpu.candidates = expand(tpu.request, offers)
        live.candidate, live.price = tpu.candidates[0], tpu.candidates[0].price
        tx.connection.execute(claims.delete().filter_by(tpu_id=tpu.id))
        coverage.claim(tx, tpu, offers)
