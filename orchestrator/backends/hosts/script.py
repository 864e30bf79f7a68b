"""The metadata that installs the agent on a TPU's hosts."""

import base64
import gzip
import io
import json
import shlex
from importlib.resources import files
from zipfile import ZipFile, ZipInfo

from orchestrator.model.agent import AgentSetup
from tpuyard.models.request import STARTUP_SCRIPT_KEY, TpuRequest

METADATA_SERVER = "http://metadata.google.internal"

_FILES = files(__package__)
_BODY = _FILES.joinpath("startup.bash").read_text()
_UNIT = _FILES.joinpath("tpuyard-agent.service").read_text()
_MAIN = "import sys\nfrom agent.main import main\nmain(*sys.argv[1:])\n"


def _pack_agent() -> bytes:
    """The agent as a zip file that Python can run. It has no dates, so it is the same on every machine."""
    archive = io.BytesIO()
    with ZipFile(archive, "w") as zipped:
        zipped.writestr(ZipInfo("__main__.py"), _MAIN)
        for file in sorted(_FILES.joinpath("agent").iterdir(), key=str):
            if file.name.endswith(".py"):
                zipped.writestr(ZipInfo(f"agent/{file.name}"), file.read_bytes())
    return archive.getvalue()


AGENT_ZIP = _pack_agent()
# Every list of a zone brings each node's metadata back. Compressed whole, it is smaller than file by file.
_AGENT = base64.b64encode(gzip.compress(AGENT_ZIP, mtime=0)).decode()


def host_metadata(request: TpuRequest, agent: AgentSetup | None = None) -> dict[str, str]:
    """What we add to the request's own metadata."""
    agent = agent or AgentSetup()
    command = request.command if agent.boot_command else None
    if not (agent.url or command or request.idle_timeout):
        return {STARTUP_SCRIPT_KEY: request.startup_script} if request.startup_script else {}
    config = {
        "url": agent.url,
        "attempt": agent.attempt,
        "hold": agent.hold,
        "at_boot": command and {"command": command, "env": request.env | {"TPUYARD_RUN": request.name}},
        "metadata": METADATA_SERVER,
    }
    variables = {
        # Google's own runner also ignores space before a script's first line.
        "user_script": (request.startup_script or request.metadata.get(STARTUP_SCRIPT_KEY, "")).lstrip(),
        "config": json.dumps(config, ensure_ascii=False),
        "hold": "yes" if agent.hold else "",
        "unit": _UNIT,
        "agent": _AGENT,
    }
    head = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
    return {STARTUP_SCRIPT_KEY: f"#!/bin/bash\n{head}\n{_BODY}", "enable-guest-attributes": "TRUE"}
