"""The host: its settings, its key, and what the metadata server and systemd say of it."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
import sys
from contextlib import closing, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple

from .files import Store
from .server import Refused, Server

DISK, MEMORY = "var/lib/tpuyard", "run/tpuyard"


class Config(NamedTuple):
    url: str | None = None
    attempt: str = ""
    hold: bool = False
    at_boot: dict[str, Any] | None = None  # a command and its env, which start without an order
    metadata: str | None = None  # the metadata server's address; a local host has none
    rank: int = 0  # of a local host
    grace: float = 10  # seconds from SIGTERM to SIGKILL
    look_interval: float = 10  # seconds between looks at whether the host is in use


class Place(NamedTuple):
    rank: int
    address: str
    peers: list[str]  # all addresses in rank order; empty in a Multislice, where only the service knows them


class Host(Store):
    """What the agent and the keepers share."""

    def __init__(self, root: Path) -> None:
        super().__init__(root / DISK, root / MEMORY)
        self.root, self.home = root, root / "root"
        self.config = Config(**json.loads((self.memory / "config.json").read_bytes()))
        self.boot = (self.memory / "boot").read_text().strip()
        self.set_up = False

    def key(self) -> str:
        """The secret by which the service knows this host. It is made at the first call."""
        if self.get("key") is None:
            self.put("key", os.urandom(32).hex())
        return str(self.get("key"))

    def proof(self, rank: int) -> str:
        """The guest attribute `tpuyard/host`."""
        digest = hashlib.sha256(self.key().encode()).hexdigest()
        return json.dumps({"digest": digest, "attempt": self.config.attempt, "rank": rank})

    def setup(self) -> str:
        """How far the user's startup scripts are. Google's runner may go on to a `startup-script-url`."""
        if not self.set_up and (self.memory / "set-up").exists():
            self.set_up = self.systemctl("is-active", "google-startup-scripts") != "activating"
        if self.set_up:
            return "done"
        return "held" if self.config.hold and self.get("won") is None else "running"

    def ask_metadata(self, method: str, path: str, body: str | None = None) -> str | None:
        """The metadata server's answer, or None if it has no such entry."""
        assert self.config.metadata
        with closing(Server(self.config.metadata, {"Metadata-Flavor": "Google"}, timeout=10)) as server:
            try:
                return server.call(method, f"/computeMetadata/v1/instance/{path}", body).read().decode()
            except Refused as refusal:
                if refusal.status == 404 and method != "PUT":
                    return None
                raise

    def systemctl(self, *arguments: str) -> str:
        if not self.config.metadata:
            return ""
        return subprocess.run(["systemctl", *arguments], capture_output=True, text=True).stdout.strip()

    def going_down(self) -> bool:
        with suppress(OSError, HTTPException, Refused):
            if self.config.metadata and self.ask_metadata("GET", "preempted") == "TRUE":
                return True
        return self.systemctl("is-system-running") == "stopping"


def find_place(host: Host) -> Place:
    if not host.config.metadata:
        return Place(host.config.rank, "127.0.0.1", [])

    def attribute(name: str) -> str:
        return (host.ask_metadata("GET", f"attributes/{name}") or "").strip()

    env = dict(re.findall(r"^(\w+): *'?([^'\n]*)", attribute("tpu-env"), re.MULTILINE))
    worker = int(attribute("agent-worker-number") or env.get("WORKER_ID") or env.get("TPU_WORKER_ID") or 0)
    address = host.ask_metadata("GET", "network-interfaces/0/ip") or ""
    # The TPU API lists name:id:address, and Compute Engine the instances' names.
    listed = attribute("worker-network-endpoints")
    peers = [endpoint.split(":", 2)[-1] for endpoint in listed.split(",")] if listed else [address]
    rank = int(env.get("MEGASCALE_SLICE_ID") or 0) * len(peers) + worker
    return Place(rank, address, peers if int(env.get("MEGASCALE_NUM_SLICES") or 1) == 1 else [])


def log(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)
