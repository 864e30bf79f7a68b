"""Local hosts: the real agent, as a process on this machine, for each host of our own emulated TPUs.

An agent gets its key and its address from here and its commands from the service. Nothing that the emulator
holds is run, since its ports take no credentials.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import structlog

from emulator.catalogue import ACCELERATORS
from emulator.cloud import Cloud
from emulator.errors import ApiError
from launcher.supervisor import Part
from orchestrator.backends.hosts.agent.files import write_whole
from orchestrator.backends.hosts.agent.host import MEMORY, Host
from orchestrator.backends.hosts.agent.tries import POWER_OFF, current_try
from orchestrator.backends.hosts.script import AGENT_ZIP
from orchestrator.context import Context
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL

LOOK_SECONDS = 0.2
POWER_OFF_SECONDS = 5

log = structlog.get_logger()


class EmulatedHost(NamedTuple):
    node: str
    worker: int
    rank: int
    attempt: str
    on: bool


class LocalHosts:
    """Each host has a folder as its disk, which goes when its node does."""

    def __init__(self, cloud: Cloud, context: Context, url: str, limit: int) -> None:
        self._cloud, self._installation = cloud, context.installation.id
        self._folder = context.settings.data_dir / "hosts"
        self._url, self._limit = url, limit
        self._agents: dict[Path, subprocess.Popen[bytes]] = {}
        self._left_out: set[str] = set()
        self._stopped = threading.Event()

    def part(self) -> Part:
        return Part("local hosts", self._run, self._stopped.set)

    def describe(self) -> str:
        return f"  Hosts     COMMANDS RUN ON THIS MACHINE, as you, on up to {self._limit} local hosts"

    def _run(self) -> None:
        self._folder.mkdir(exist_ok=True)
        try:
            while not self._stopped.wait(LOOK_SECONDS):
                try:
                    self._follow_the_emulator()
                except OSError as error:
                    log.warning("local_hosts.failed", error=str(error))
        finally:
            for root in self._folder.iterdir():
                self._power_off(root)

    def _follow_the_emulator(self) -> None:
        hosts = self._our_hosts()
        for root in self._folder.iterdir():
            if root not in hosts or not hosts[root].on:
                self._power_off(root)
            if root not in hosts:
                shutil.rmtree(root, ignore_errors=True)
        attempts: dict[str, list[Path]] = {}
        for root, host in hosts.items():
            if host.on:
                attempts.setdefault(host.attempt, []).append(root)
        for attempt, roots in attempts.items():
            if len({*self._agents, *roots}) <= self._limit:  # a run needs all of its hosts
                for root in roots:
                    if root not in self._agents or self._agents[root].poll() is not None:
                        self._start(root, hosts[root])
            elif attempt not in self._left_out:
                self._left_out.add(attempt)
                remedy = "delete a TPU, or raise --max-local-hosts"
                log.warning("local_hosts.full", node=hosts[roots[0]].node, limit=self._limit, remedy=remedy)

    def _our_hosts(self) -> dict[Path, EmulatedHost]:
        slices = {name: n for each in self._cloud.queued_resources() for n, name in enumerate(each.nodes)}
        hosts = {}
        for node in self._cloud.nodes():
            if node.labels.get(INSTALLATION_LABEL) == self._installation:
                workers, attempt = ACCELERATORS[node.type].workers, node.labels.get(ATTEMPT_LABEL, "")
                for worker in range(workers):
                    rank = slices.get(node.name, 0) * workers + worker
                    host = EmulatedHost(node.name, worker, rank, attempt, node.state == "READY")
                    hosts[self._folder / f"{node.uid}-{worker}"] = host
        return hosts

    def _start(self, root: Path, emulated: EmulatedHost) -> None:
        """Does what the startup script does on a TPU. The commands of an earlier agent carry on."""
        memory, home = root / MEMORY, root / "root"
        for folder in (memory, home):
            folder.mkdir(parents=True, exist_ok=True)
        config = {"url": self._url, "attempt": emulated.attempt, "rank": emulated.rank}
        write_whole(memory / "config.json", json.dumps(config))
        (memory / "agent.pyz").write_bytes(AGENT_ZIP)
        (memory / "set-up").touch()
        if not (memory / "boot").exists():
            write_whole(memory / "boot", uuid4().hex)
        proof = Host(root).proof(emulated.rank)
        with suppress(ApiError):  # the node has just gone
            self._cloud.set_guest_attribute(emulated.node, "tpuyard/host", proof, emulated.worker)
        with (root / "agent.log").open("ab") as errors:
            self._agents[root] = subprocess.Popen(
                [sys.executable, "-I", "-S", memory / "agent.pyz", root],
                env={"PATH": os.environ.get("PATH", os.defpath), "LANG": "C.UTF-8"},
                cwd=home,
                stdin=subprocess.PIPE,  # the agent ends when this closes, however we end
                stdout=errors,
                stderr=errors,
                start_new_session=True,
            )

    def _power_off(self, root: Path) -> None:
        """Ends the host's agent and its command. Its next start counts as a reboot."""
        if process := self._agents.pop(root, None):
            process.kill()
            process.communicate()
        if (root / MEMORY / "boot").exists():
            this, deadline = current_try(Host(root)), time.monotonic() + POWER_OFF_SECONDS
            while this and this.tell(POWER_OFF) and time.monotonic() < deadline:
                time.sleep(0.01)
            shutil.rmtree(root / MEMORY)
