"""Starting a command, and signalling all that it has started."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from .files import read_text
from .tries import Try

# The run's variables arrive under a prefix and are set last, since a login's profile may set the same ones.
LAUNCH = """
for _name in ${!_TPUYARD_@}; do export "${_name#_TPUYARD_}=${!_name}"; unset "$_name"; done
cd "$1" && shift && exec "$@"
"""


def launch(this: Try, order: dict[str, Any]) -> subprocess.Popen[bytes]:
    """Starts the command as a login would. A local host reads no profile: that is its machine's."""
    host, text = this.host, order["command"].lstrip()
    this.put("command", f"{text}\n")
    script = this.path("command")
    script.chmod(0o700)
    variables = {**order["env"], **order["secrets"]}
    environment = {
        **os.environ,
        "HOME": str(host.home),
        "PYTHONUNBUFFERED": "1",  # or Python would hold its lines back, since they go to a pipe
        **read_environment(host.root / "etc/environment"),
        **{f"_TPUYARD_{name}": value for name, value in variables.items()},
        "TPUYARD_KEEPER": str(this.control),
    }
    bash = shutil.which("bash") or "bash"  # found now, since the run may set a PATH of its own
    shell = [bash, "--login"] if host.config.metadata else [bash]
    folder = this.folder if order.get("upload") else host.home
    program = [str(script)] if text.startswith("#!") else [bash, str(script)]
    return subprocess.Popen(
        [*shell, "-c", LAUNCH, "tpuyard", str(folder), *program],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def read_environment(path: Path) -> dict[str, str]:
    lines = re.findall(r"^\s*(?:export\s+)?(\w+)=(.*)$", read_text(path), re.MULTILINE)
    return {name: re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()) for name, value in lines}


def signal_descendants(leader: int, number: int) -> None:
    """Signals all that this process has started. Without Linux's /proc, that is the leader's group."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        if stat := read_text(process / "stat"):
            children.setdefault(int(stat.rpartition(")")[2].split()[1]), []).append(int(process.name))
    targets = children.get(os.getpid(), []) if sys.platform == "linux" else [-leader]
    for pid in targets:
        targets += children.pop(pid, [])
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill_orphans(this: Try) -> bool:
    """Kills what a killed keeper has left of its command, and returns whether there was any."""
    mark = f"TPUYARD_KEEPER={this.control}"
    left = [each for each in Path("/proc").glob("[0-9]*") if mark in read_text(each / "environ").split("\0")]
    for process in left:
        with suppress(ProcessLookupError):
            os.kill(int(process.name), signal.SIGKILL)
    return bool(left)
