"""What hosts report through guest attributes."""

import base64
import binascii
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from tpuyard.models.tpus import GuestAttribute

NAMESPACE = "tpuyard"
MAX_OUTPUT = 16 * 1024


@dataclass(frozen=True)
class Proof:
    """What a host publishes about its key."""

    digest: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    attempt: Annotated[str, Field(pattern="^[a-z0-9_]{1,64}$")]
    rank: Annotated[int, Field(ge=0, lt=2**20)]


_PROOF = TypeAdapter(Proof)


@dataclass(frozen=True)
class HostReport:
    exit_status: int | None = None
    output: str | None = None
    idle_seconds: int | None = None
    reported_at: datetime | None = None
    proof: Proof | None = None


@dataclass(frozen=True)
class NodeReport:
    read_at: datetime
    hosts: dict[int, HostReport]
    error: str | None = None
    """Why the last read failed."""


def parse(attributes: list[GuestAttribute]) -> dict[int, HostReport]:
    """Anybody on a host can write these, so whatever is malformed counts as not reported."""
    hosts: dict[int, dict[str, str]] = defaultdict(dict)
    for attribute in attributes:
        if attribute.namespace == NAMESPACE:
            hosts[attribute.worker][attribute.key] = attribute.value.strip()
    return {worker: _report(values) for worker, values in hosts.items()}


def _report(values: dict[str, str]) -> HostReport:
    status = re.fullmatch(r"[0-9]{1,3}", values.get("exit", ""))
    idle = re.fullmatch(r"([0-9]{1,10}) ([0-9]{1,10})", values.get("idle", ""))  # for how long, and when
    return HostReport(
        exit_status=int(status[0]) if status else None,
        output=_text(values["output"]) if "output" in values else None,
        idle_seconds=int(idle[1]) if idle else None,
        reported_at=datetime.fromtimestamp(int(idle[2]), UTC) if idle else None,
        proof=_proof(values["host"]) if "host" in values else None,
    )


def _proof(text: str) -> Proof | None:
    try:
        return _PROOF.validate_json(text)
    except ValidationError:
        return None


def _text(encoded: str) -> str | None:
    try:
        return base64.b64decode(encoded.encode())[-MAX_OUTPUT:].decode(errors="replace")
    except binascii.Error:
        return None
