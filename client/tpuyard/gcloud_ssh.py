"""The gcloud command that logs in to a TPU: what `tpuyard ssh` runs, and what the console shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu


def ssh_command(tpu: Tpu, node: int = 0, user: str = "", flags: Sequence[str] = ()) -> list[str]:
    """For one of the TPU's nodes. `flags` are further flags of gcloud's."""
    # Google may put the project's number in this name, and gcloud takes only its id.
    *_, zone, _, name = tpu.nodes[node].name.split("/")
    tunnel = "--tunnel-through-iap" in flags  # only gcloud's alpha track has this flag
    if tpu.request.internal_ips and not tunnel and "--internal-ip" not in flags:
        flags = [*flags, "--internal-ip"]
    return [
        *("gcloud", *(["alpha"] if tunnel else []), "compute", "tpus", "tpu-vm", "ssh"),
        *(f"{user}@{name}" if user else name, f"--zone={zone}", f"--project={tpu.request.project}"),
        *flags,
    ]
