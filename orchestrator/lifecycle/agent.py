"""What a TPU's hosts are given to run at boot."""

from orchestrator.backends.hosts.script import host_metadata
from orchestrator.db.tables.records import AttemptRecord
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.agent import AgentSetup
from orchestrator.model.runs import Contact
from tpuyard.models.request import TpuRequest


def metadata(snapshot: Snapshot, attempt: AttemptRecord, request: TpuRequest) -> dict[str, str]:
    """The request's metadata with its scripts, and with the agent where it has something to do."""
    tpu = snapshot.tpu
    url = None if tpu.contact == Contact.NONE else snapshot.host_url
    hold, at_boot = bool(url) and tpu.holds_scripts, tpu.contact != Contact.ORDERS
    return request.metadata | host_metadata(request, AgentSetup(url, attempt.id, hold, at_boot))
