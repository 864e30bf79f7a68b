"""Whether a request may be asked for in several places at once, and through Google's queues.

A hedge is a further attempt that we make by ourselves, once the earlier ones look doubtful. All but one lose,
so a request hedges only if a loser does no harm.
"""

from orchestrator.backends.places import has_writable_disk
from orchestrator.db.transaction import Transaction
from orchestrator.model import hardware
from orchestrator.model.candidate import TPU_API
from orchestrator.settings import Settings
from tpuyard.models.request import TpuRequest

MOST_ATTEMPTS = 8


def may_hedge(tx: Transaction, request: TpuRequest) -> bool:
    has_scripts = (
        request.command or request.startup_script or any("-script" in key for key in request.metadata)
    )
    return not has_scripts and not has_writable_disk(request)


def most_attempts(tx: Transaction, request: TpuRequest, candidates: int) -> int:
    """How many attempts the request may have at once."""
    return min(
        candidates, request.race or (MOST_ATTEMPTS if candidates > 1 and may_hedge(tx, request) else 1)
    )


def may_queue(request: TpuRequest, api: str, settings: Settings) -> bool:
    """A queue says within seconds whether there is capacity, but what it makes cannot be stopped.

    So we choose it only for spot TPUs and pods, which cannot be stopped anyway.
    """
    left_to_us = settings.use_queues and request.queued is None and request.race is None
    cannot_stop = request.provisioning_model == "spot" or hardware.is_pod(request.accelerator_type)
    return left_to_us and cannot_stop and api == TPU_API and not request.tensorflow_version
