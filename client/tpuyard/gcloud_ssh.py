"""The gcloud command that logs in to a TPU: what `tpuyard ssh` runs, and what the console shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu


def ssh_command(
    tpu: Tpu, node: int = 0, user: str = "", flags: Sequence[str] = (), instance: str | None = None
) -> list[str]:
    """For one of the TPU's nodes. `flags` are further flags of gcloud's. `instance` is a VM of a slice."""
    # Google may put the project's number in this name, and gcloud takes only its id.
    *_, zone, _, name = tpu.nodes[node].name.split("/")
    tunnel = "--tunnel-through-iap" in flags  # only gcloud's alpha track has this flag
    if tpu.request.internal_ips and not tunnel and "--internal-ip" not in flags:
        flags = [*flags, "--internal-ip"]
    group = [*(["alpha"] if tunnel else []), "compute", "tpus", "tpu-vm"]
    if instance := instance or next((host.instance for host in tpu.nodes[node].endpoints), None):
        group, name = ["compute"], instance
    return [
        *("gcloud", *group, "ssh"),
        *(
            f"{user}@{name}" if user else name,
            f"--zone={zone}",
            f"--project={tpu.project or tpu.request.project}",
        ),
        *flags,
    ]
