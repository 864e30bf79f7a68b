"""A TPU host for the real startup script: a folder as its disk, and a metadata server on loopback.

Its /proc lists only the processes that a test starts with `spawn`, and its `sleep` is quick.
"""

import os
import re
import subprocess
from contextlib import suppress

import psutil

from orchestrator.backends.hosts.script import host_metadata
from orchestrator.model import reports
from tests.support.lab import REQUEST
from tests.support.programs import need
from tests.support.receiver import Receiver
from tests.support.servers import wait_for
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import GuestAttribute

ATTRIBUTES = "/computeMetadata/v1/instance/guest-attributes/"


class Host:
    def __init__(self, root):
        self.root, self.home = root, root / "root"
        self.written, self.refused, self.preempted = [], set(), False
        self.server, self._sessions = Receiver(self._answer), []
        for folder in ("root", "proc", "bin", "dev/vfio"):
            (root / folder).mkdir(parents=True)
        self.pass_time(0)
        # Whatever address the script names, this curl connects to our server.
        curl = need("curl", "apt install curl")
        self.fake("curl", f'exec {curl} -q --connect-to ::127.0.0.1:{self.server.port} "$@" --noproxy "*"')
        self.fake("sleep", "exec /bin/sleep 0.03")
        self.fake("systemctl", "echo running")

    def __enter__(self):
        self.server.__enter__()
        return self

    def __exit__(self, *_):
        self.power_off()
        self.server.__exit__()

    def fake(self, program, script):
        self._put(f"bin/{program}", f"#!/bin/sh\n{script}\n")

    def pass_time(self, uptime):
        self._put("proc/uptime", f"{uptime}.42 0.00\n")

    def boot(self, **fields):
        """Returns when the startup script does, as Google's runner would."""
        self.run(host_metadata(TpuRequest(**REQUEST | fields))["startup-script"])

    def run(self, script):
        # The second of two fences: the script that runs does not even hold the real address.
        script = script.replace("metadata.google.internal", f"127.0.0.1:{self.server.port}")
        assert set(re.findall(r"://([^/\s]+)", script)) == {f"127.0.0.1:{self.server.port}"}
        self._put("startup-script", script)
        process = self._start(
            [self.root / "startup-script"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        self.console = process.communicate(timeout=20)[0].decode()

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
        def alive():
            for process in psutil.process_iter():
                with suppress(ProcessLookupError, psutil.NoSuchProcess):
                    if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                        yield process

        sessions = {process.pid for process in self._sessions}
        while left := list(alive()):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        while self._sessions:
            self._sessions.pop().wait()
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

    def _answer(self, seen):
        path = seen.path.removeprefix(ATTRIBUTES)
        if seen.headers.get("metadata-flavor") != "Google":
            return 403
        if (seen.method, path) == ("GET", "/computeMetadata/v1/instance/preempted"):
            return 200, {}, str(self.preempted).upper().encode()
        if seen.method != "PUT" or path == seen.path or path in self.refused:
            return 429
        self.written.append((path, seen.body.decode()))
        return 200

    def _start(self, command, **options):
        environment = {"PATH": f"{self.root}/bin:/usr/bin:/bin", "TPUYARD_ROOT": str(self.root)}
        self._sessions.append(
            subprocess.Popen(command, env=environment, cwd=self.home, start_new_session=True, **options)
        )
        return self._sessions[-1]

    def _put(self, path, text):
        draft = self.root / "draft"
        draft.write_text(text)
        draft.chmod(0o755)
        draft.rename(self.root / path)
