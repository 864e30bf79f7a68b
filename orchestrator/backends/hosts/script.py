"""The metadata that installs the agent on a TPU's hosts."""

import base64
import gzip
import json
import shlex
from importlib.resources import files

from orchestrator.model.agent import AgentSetup
from tpuyard.models.request import STARTUP_SCRIPT_KEY, TpuRequest

METADATA_SERVER = "http://metadata.google.internal"

_FILES = files(__package__)
_BODY = _FILES.joinpath("startup.bash").read_text()
_UNIT = _FILES.joinpath("tpuyard-agent.service").read_text()
# Compressed, since every list of a zone brings each node's metadata back.
_AGENT = base64.b64encode(gzip.compress(_FILES.joinpath("agent.py").read_bytes(), mtime=0)).decode()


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
