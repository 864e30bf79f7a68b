"""A request as commands to copy."""

import json
import shlex
from typing import Any

from tpuyard.models.request import TpuRequest
from web.context import API
from web.pages.navigation import public_address

_NO_PLAIN_FLAG = {"alternatives", "env", "secrets", "metadata", "node", "startup_script"}


def commands(request: TpuRequest, usual: dict[str, Any]) -> dict[str, str]:
    """By the name of their program. `usual` holds what a field is when a request leaves it out."""
    fields = {
        name: value
        for name, value in request.model_dump().items()
        if name not in usual or value != usual[name]
    }
    return {"tpuyard": _as_command(fields), "curl": _as_curl(fields)}


def _as_curl(fields: dict[str, Any]) -> str:
    address, body = shlex.quote(f"{public_address()}{API}/tpus"), shlex.quote(json.dumps(fields))
    return f'curl {address} \\\n  -H "Authorization: Bearer $TPUYARD_TOKEN" \\\n  -d {body}'


def _as_command(fields: dict[str, Any]) -> str:
    if _NO_PLAIN_FLAG & fields.keys() or any(value in (None, "", [], {}) for value in fields.values()):
        return f"tpuyard create -f - <<'END'\n{json.dumps(fields, indent=2)}\nEND"
    flags = [_flag(name.replace("_", "-"), value) for name, value in fields.items() if name != "name"]
    return " \\\n  ".join([f"tpuyard create {fields['name']}", *flags])


def _flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    if isinstance(value, dict):
        value = [f"{key}={text}" for key, text in value.items()]
    return f"--{name} {shlex.quote(','.join(value) if isinstance(value, list) else str(value))}"
