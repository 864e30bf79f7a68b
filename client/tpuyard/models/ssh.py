"""Logging in to a TPU with plain ssh."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from tpuyard.models.fields import Reply
from tpuyard.models.notices import NoticeChange

_KEY = re.compile(r"((?:ssh|ecdsa|sk)-[\w@.-]+) +([A-Za-z0-9+/]+={0,2})(?: +([ -~]*))?", re.ASCII)


def public_key(text: str) -> str:
    """One line of a .pub file, tidied. The error does not repeat the text, which may be a private key."""
    with suppress(ValueError):
        if (found := _KEY.fullmatch(text.strip())) and len(text) <= 4000:
            kind, body = found[1].encode(), b64decode(found[2], validate=True)
            if body.startswith(len(kind).to_bytes(4, "big") + kind) and len(body) >= len(kind) + 40:
                return " ".join(filter(None, found.groups()))
    raise ValueError("must be one public key, such as the line in ~/.ssh/id_ed25519.pub")


class MeChange(NoticeChange):
    """Each field that is given replaces yours."""

    ssh_keys: Annotated[list[Annotated[str, AfterValidator(public_key)]], Field(max_length=10)] = []
    """Public keys, which go on each TPU that you ask for from now on."""


class SshHost(Reply):
    node: int
    worker: int
    instance: str | None = None
    """Its VM, on Compute Engine."""
    ip_address: str
    external_ip: str | None
    host_keys: list[str]
    """As the host has published them through Google. Empty until it has."""


class SshAccess(Reply):
    user: str | None = None
    """The account that has your keys. Null if plain ssh cannot be used."""
    reason: str | None = None
    """Why it cannot."""
    hosts: list[SshHost] = []
    by_rank: bool = True
    """False while `worker` follows the names of a slice's VMs, since they have not all told their ranks."""
