"""The metadata that makes a TPU's hosts run its command and report on themselves."""

import shlex
from importlib.resources import files

from orchestrator.model.reports import MAX_OUTPUT
from tpuyard.models.request import STARTUP_SCRIPT_KEY, TpuRequest

_BODY = files(__package__).joinpath("startup.bash").read_text()


def host_metadata(request: TpuRequest) -> dict[str, str]:
    """What we add to the request's own metadata."""
    if not (request.command or request.idle_timeout):
        return {STARTUP_SCRIPT_KEY: request.startup_script} if request.startup_script else {}
    # Google's own runner also ignores space before a script's first line.
    variables = {
        "user_script": (request.startup_script or request.metadata.get(STARTUP_SCRIPT_KEY, "")).lstrip(),
        "user_command": f"{request.command.lstrip()}\n" if request.command else "",
        "max_output": str(MAX_OUTPUT),
    }
    head = "".join(f"{name}={shlex.quote(value)}\n" for name, value in variables.items())
    return {STARTUP_SCRIPT_KEY: f"#!/bin/bash\n{head}\n{_BODY}", "enable-guest-attributes": "TRUE"}
