"""The gcloud command that logs in to a TPU: what `tpuyard ssh` runs, and what the console shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tpuyard.errors import YardError

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

_WORKER = "--worker="


def ssh_command(tpu: Tpu, node: int = 0, user: str = "", flags: Sequence[str] = ()) -> list[str]:
    """For one of the TPU's nodes. `flags` are further flags of gcloud's."""
    # Google may put the project's number in this name, and gcloud takes only its id.
    *_, zone, _, name = tpu.nodes[node].name.split("/")
    tunnel = "--tunnel-through-iap" in flags  # only gcloud's alpha track has this flag
    if tpu.request.internal_ips and not tunnel and "--internal-ip" not in flags:
        flags = [*flags, "--internal-ip"]
    group = [*(["alpha"] if tunnel else []), "compute", "tpus", "tpu-vm"]
    if instances := [host.instance for host in tpu.nodes[node].endpoints if host.instance]:
        group, name = ["compute"], _instance(instances, flags)
        flags = [flag for flag in flags if not flag.startswith(_WORKER)]
    return [
        *("gcloud", *group, "ssh"),
        *(
            f"{user}@{name}" if user else name,
            f"--zone={zone}",
            f"--project={tpu.project or tpu.request.project}",
        ),
        *flags,
    ]


def _instance(instances: list[str], flags: Sequence[str]) -> str:
    """On Compute Engine each host is a VM of its own, and gcloud has no flag to choose one."""
    worker = next((flag.removeprefix(_WORKER) for flag in flags if flag.startswith(_WORKER)), "0")
    if worker not in map(str, range(len(instances))):
        last = len(instances) - 1
        raise YardError(f"On Compute Engine, gcloud reaches one host at a time: give --worker 0 to {last}.")
    return instances[int(worker)]
