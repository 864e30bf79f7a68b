"""ssh's options for a TPU's hosts. Their keys come through Google, so none is taken on trust."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_data_path

if TYPE_CHECKING:
    from tpuyard.models.ssh import SshAccess, SshHost
    from tpuyard.models.tpus import Tpu


def trust(tpu: Tpu, access: SshAccess) -> None:
    """Saves the hosts' keys. Google reuses addresses, so they go by the TPU and the host's place in it."""
    path = _known_hosts(tpu)
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as file:
        file.writelines(f"{_alias(tpu, host)} {key}\n" for host in access.hosts for key in host.host_keys)
    Path(file.name).replace(path)


def address(host: SshHost, internal: bool) -> str:
    return host.ip_address if internal else host.external_ip or host.ip_address


def options(tpu: Tpu, host: SshHost) -> dict[str, str]:
    return {
        "HostKeyAlias": _alias(tpu, host),
        "UserKnownHostsFile": '"{}"'.format(str(_known_hosts(tpu)).replace("%", "%%")),
        "StrictHostKeyChecking": "yes",
        "CheckHostIP": "no",
    }


def _alias(tpu: Tpu, host: SshHost) -> str:
    return f"{tpu.id}-{host.node}-{host.instance or host.worker}"


def _known_hosts(tpu: Tpu) -> Path:
    return user_data_path("tpuyard-ssh") / tpu.id
