"""From a payload to a pipeline run's key and its request."""

import base64
import hashlib
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from orchestrator.db.tables.hooks import HookRecord
from orchestrator.hooks.expressions import Misfit, evaluate
from orchestrator.hooks.message import Payload, printable
from orchestrator.hooks.senders import SENDERS
from orchestrator.model.errors import Invalid

MAX_KEY_PART = 1000


@dataclass(frozen=True)
class PipelineRun:
    """One run of the sender's pipeline or workflow, as a payload names it."""

    hook: str
    parts: tuple[str, ...]
    named_by: str | list[str]
    """The expressions that gave the parts."""
    attempt: int | None

    @property
    def key(self) -> str:
        """For people to read. Unlike the digest, it does not tell every two runs apart."""
        return printable("/".join(self.parts))

    @property
    def digest(self) -> str:
        digest = hashlib.sha256(json.dumps([self.hook, *self.parts]).encode()).digest()
        return base64.b32encode(digest).decode().lower().rstrip("=")

    @property
    def tpu_name(self) -> str:
        readable = re.sub("[^a-z0-9]+", "-", f"{self.hook}-{self.key}".lower())
        return f"{readable[:27].rstrip('-')}-{self.digest[:12]}"


def run_of(hook: HookRecord, key: str | list[str], payload: Payload) -> PipelineRun:
    parts = tuple(_key_part(expression, payload) for expression in ([key] if isinstance(key, str) else key))
    return PipelineRun(hook.name, parts, key, _attempt(hook, payload))


def earlier_runs_of(hook: HookRecord, payload: Payload) -> list[PipelineRun]:
    """The payload's run under each of the hook's earlier keys that fits it."""
    found = []
    for key in hook.earlier_keys:
        with suppress(Invalid):
            found.append(run_of(hook, key, payload))
    return found


def request_of(hook: HookRecord, tpu_name: str, key: str, payload: Payload) -> dict[str, Any]:
    request: dict[str, Any] = {"on_limit": "wait"} | hook.template | {"name": tpu_name}
    for path, expression in hook.fields.items():
        if (value := _value(path, expression, payload)) is not None:
            name, _, entry = path.partition(".")
            if name == "env" and entry and not isinstance(value, str):
                value = json.dumps(value)
            request[name] = (request.get(name) or {}) | {entry: value} if entry else value
    if request.get("command") and isinstance(env := request.get("env") or {}, dict):
        request["env"] = env | {"TPUYARD_KEY": key}
    return request


def _attempt(hook: HookRecord, payload: Payload) -> int | None:
    """None if the sender or this payload does not tell attempts apart."""
    expression = SENDERS[hook.sender].attempt
    with suppress(Misfit):
        number = expression and evaluate(expression, payload)
        if isinstance(number, int) and 0 <= number < 2**63:
            return number
    return None


def _key_part(expression: str, payload: Payload) -> str:
    """7, 7.0 and "7" name the same run, since templates and forms turn one into the other."""
    match _value("key", expression, payload):
        case None:
            problem = "is missing from the payload"
        case str(text) if 0 < len(text.strip()) <= MAX_KEY_PART:
            return text.strip()
        case int(number) if not isinstance(number, bool) and len(str(number)) <= MAX_KEY_PART:
            return str(number)
        case float(fraction) if math.isfinite(fraction):
            return str(fraction).removesuffix(".0")
        case _:
            problem = f"must be a number, or text of 1 to {MAX_KEY_PART} characters"
    raise Invalid({"key": f"{expression} {problem}"})


def _value(field: str, expression: str, payload: Payload) -> Any:
    try:
        return evaluate(expression, payload)
    except Misfit as misfit:
        raise Invalid({field: str(misfit)}) from None
