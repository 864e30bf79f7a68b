"""What a request would cost, and the same request as commands to copy."""

import json
import shlex
from datetime import timedelta
from typing import Any, NamedTuple

from orchestrator.model import hardware
from tpuyard.models.fields import NEVER, parse_duration
from tpuyard.models.request import TpuRequest
from web.context import API
from web.pages.navigation import public_address

_NO_PLAIN_FLAG = {"env", "secrets", "metadata", "node", "startup_script"}


class Quote(NamedTuple):
    hourly: list[float | None]
    """One for each zone."""
    whole_life: list[float | None]
    chips: int
    racing: bool
    command: str
    curl: str


def quote(request: TpuRequest, prices: dict[str, float | None], usual: dict[str, Any]) -> Quote:
    """`usual` holds what a field is when a request leaves it out."""
    hourly = [price and price * request.slices for price in prices.values()]
    hours = 0 if request.ttl == NEVER else parse_duration(request.ttl) / timedelta(hours=1)
    fields = {
        name: value
        for name, value in request.model_dump().items()
        if name not in usual or value != usual[name]
    }
    return Quote(
        hourly,
        [price and price * hours for price in hourly] if hours else [],
        hardware.chips(request.accelerator_type) * request.slices,
        min(request.race or 1, len(request.zones)) > 1,
        _as_command(fields),
        _as_curl(fields),
    )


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
