"""Compute Engine's limits on the metadata of a host."""

from orchestrator.backends.hosts.script import host_metadata
from orchestrator.model.agent import AgentSetup
from orchestrator.model.errors import Invalid
from tpuyard.models.request import TpuRequest

MAX_VALUE_BYTES = 256 * 1024
MAX_TOTAL_BYTES = 512 * 1024
LONGEST_ID = "x" * 63  # in place of the attempt's, which is also a label


def check_metadata(request: TpuRequest, host_url: str | None) -> None:
    """Judges all that the hosts could get, so the startup script, the command and the agent count too."""
    ours = host_metadata(request, AgentSetup(host_url, LONGEST_ID, hold=True))
    sizes = {key: len(value.encode()) for key, value in (request.metadata | ours).items()}
    for key, size in sizes.items():
        if size > MAX_VALUE_BYTES:
            raise Invalid({"metadata": f"{key} would be {size:,} bytes, and Google allows 256 KB a value"})
    if (total := sum(len(key) + size for key, size in sizes.items())) >= MAX_TOTAL_BYTES:
        raise Invalid({"metadata": f"would be {total:,} bytes with its scripts, and must be under 512 KB"})
