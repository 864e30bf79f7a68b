"""A TPU host for the real startup script and agent: a folder as its disk, and a metadata server on loopback.

Its /proc lists only the processes that a test starts with `spawn`, and its agent is quick.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from orchestrator.backends.hosts.script import METADATA_SERVER, host_metadata
from orchestrator.model import reports
from tests.support.lab import REQUEST
from tests.support.receiver import Receiver
from tests.support.servers import wait_for
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

INSTANCE = "/computeMetadata/v1/instance/"

# Starts what the installed unit names, as systemd would.
SYSTEMCTL = """
cd "$TPUYARD_ROOT"
case $1 in
restart)
    [ ! -e run/pid ] || kill -9 "$(cat run/pid)"
    line=$(sed -n "s|^ExecStart=||p" "run/systemd/system/$2.service" | sed -E "s# /| *^/# $PWD/#g")
    $line </dev/null >>journal 2>&1 &
    echo $! >run/pid ;;
is-*) cat "$1" ;;
esac
"""


class Host:
    def __init__(self, root, python=sys.executable):
        self.root, self.home = root, root / "root"
        self.written, self.refused = [], set()
        self.metadata = {"preempted": "FALSE", "network-interfaces/0/ip": "10.0.0.2"}
        self.server, self._started = Receiver(self._answer), []
        for folder in ("root", "proc", "bin", "etc", "dev/vfio"):
            (root / folder).mkdir(parents=True)
        self.pass_time(0)
        (root / "bin/python3").symlink_to(python)
        self.put("bin/systemctl", f"#!/bin/sh{SYSTEMCTL}")
        self.put("is-system-running", "running")
        self.put("is-active", "inactive")

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *_):
        self.power_off()
        self.server.__exit__()

    def pass_time(self, uptime):
        self.put("proc/uptime", f"{uptime}.42 0.00\n")

    def boot(self, agent=None, wait=True, **fields):
        """Runs the startup script, as Google's runner would."""
        script = host_metadata(TpuRequest(**REQUEST | fields), agent)["startup-script"]
        quick = f'"{self.server.url}", "look_interval": 0.03, "grace": 0.5'
        script = script.replace(f'"{METADATA_SERVER}"', quick)
        # The agent knows no address but those in this script, so it cannot reach a real metadata server.
        assert set(re.findall(r"://([^/:\s]+)", script)) == {"127.0.0.1"}
        self.put("startup-script", script)
        process = self._start([self.root / "startup-script"])
        if wait:
            process.wait(20)

    def restart_agent(self):
        """With SIGKILL."""
        self._start([self.root / "bin/systemctl", "restart", "tpuyard-agent"]).wait(20)

    def processes(self):
        """All that this host has started: they have its root in their environment."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("TPUYARD_ROOT") == str(self.root):
                    found.append(process)
        return found

    def spawn(self, *command, **options):
        process = self._start(command, **options)
        self.show(process.pid)
        return process

    def show(self, pid):
        """Lists a process in the host's /proc. Its cgroup is left out: that is the test runner's."""
        folder = self.root / f"proc/{pid}"
        folder.mkdir()
        for entry in ("stat", "cmdline", "fd"):
            (folder / entry).symlink_to(f"/proc/{pid}/{entry}")

    def power_off(self):
        while left := self.processes():
            for end in (psutil.Process.suspend, psutil.Process.kill):  # none may see another one end
                for process in left:
                    with suppress(psutil.NoSuchProcess):
                        end(process)
        while self._started:
            self._started.pop().wait()
        shutil.rmtree(self.root / "run", ignore_errors=True)
        self.written.clear()

    def report(self):
        """What the service would make of the guest attributes."""
        attributes = [
            GuestAttribute(
                node="n", worker=0, namespace=path.split("/")[0], key=path.split("/")[1], value=value
            )
            for path, value in self.written
        ]
        return reports.parse(attributes).get(0, reports.HostReport())

    def result(self):
        wait_for(lambda: self.report().exit_status is not None, what="an exit status")
        return self.report().exit_status, self.report().output

    def next_report(self):
        """One that was begun after this call."""
        count = len(self.written)
        wait_for(
            lambda: [path for path, _ in self.written[count:]].count("tpuyard/idle") >= 2, what="reports"
        )
        return self.report()

    def put(self, path, text):
        draft = self.root / "draft"
        draft.write_text(text)
        draft.chmod(0o755)
        draft.rename(self.root / path)

    def _answer(self, seen):
        path = seen.path.removeprefix(INSTANCE)
        if seen.headers.get("metadata-flavor") != "Google":
            return 403
        if seen.method == "GET":
            return (200, {}, self.metadata[path].encode()) if path in self.metadata else 404
        path = path.removeprefix("guest-attributes/")
        if path in self.refused:
            return 429
        if seen.method == "PUT":
            self.written.append((path, seen.body.decode()))
        else:
            self.written[:] = [each for each in self.written if each[0] != path]
        return 200

    def _start(self, command, **options):
        environment = {"PATH": f"{self.root}/bin:/usr/bin:/bin", "TPUYARD_ROOT": str(self.root)}
        self._started.append(
            subprocess.Popen(command, env=environment, cwd=self.home, start_new_session=True, **options)
        )
        return self._started[-1]


def oldest_python():
    """Python 3.8, the oldest on a TPU, where .ci/run installs it. Outside CI, ours will do without it."""
    path = Path("/opt/ci/python38/bin/python3.8")
    return path if path.exists() or os.environ.get("CI") else sys.executable
