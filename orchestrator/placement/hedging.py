"""Whether a request may be asked for in several places at once, and through Google's queues.

A hedge is a further attempt that we make by ourselves, once the earlier ones look doubtful. All but one lose,
so a request hedges only if a loser does no harm.
"""

from sqlalchemy import bindparam, select

from orchestrator.backends.places import has_writable_disk
from orchestrator.db.tables.runs import host_addresses
from orchestrator.db.transaction import Transaction
from orchestrator.model import hardware
from orchestrator.model.candidate import TPU_API
from orchestrator.settings import Settings
from tpuyard.models.request import STARTUP_SCRIPT_KEY, TpuRequest

MOST_ATTEMPTS = 8

_REACHED = select(host_addresses.c.url).where(host_addresses.c.url == bindparam("url"))


def hosts_take_orders(tx: Transaction) -> bool:
    """Whether some host has reached the service's address, so that others can be expected to."""
    url = tx.settings.host_address
    return bool(url and (tx.settings.local_hosts or tx.connection.scalar(_REACHED, {"url": url})))


def may_hedge(tx: Transaction, request: TpuRequest) -> bool:
    """The agent can keep a command and a startup script from a loser. Google runs other scripts itself."""
    scripts = {key for key in request.metadata if "-script" in key}
    if scripts - {STARTUP_SCRIPT_KEY} or has_writable_disk(request):
        return False
    return not (request.command or request.startup_script or scripts) or hosts_take_orders(tx)


def most_attempts(tx: Transaction, request: TpuRequest, candidates: int) -> int:
    """How many attempts the request may have at once."""
    if request.race:
        return min(candidates, request.race)
    return min(candidates, MOST_ATTEMPTS if candidates > 1 and may_hedge(tx, request) else 1)


def may_queue(request: TpuRequest, api: str, settings: Settings) -> bool:
    """A queue says within seconds whether there is capacity, but what it makes cannot be stopped.

    So we choose it only for spot TPUs and pods, which cannot be stopped anyway.
    """
    left_to_us = settings.use_queues and request.queued is None and request.race is None
    cannot_stop = request.provisioning_model == "spot" or hardware.is_pod(request.accelerator_type)
    return left_to_us and cannot_stop and api == TPU_API and not request.tensorflow_version
