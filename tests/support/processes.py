"""tpuyard's own commands as real processes. Use each in a `with` block, which kills it at the end."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.support.servers import Postgres, Redis, free_port, wait_for

__all__ = ["Api", "Emulator", "Postgres", "Process", "Redis", "Up", "Web", "free_port", "run", "wait_for"]

TPUYARD = Path(sys.executable).with_name("tpuyard")
QUICK_WORLD = Path(__file__).with_name("quick.toml")
REQUEST = {"name": "bert", "accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "4h"}


def environment(settings):
    """Ours without the developer's installation. `poll_interval="1s"` sets TPUYARD_POLL_INTERVAL."""
    kept = {name: value for name, value in os.environ.items() if not re.match("TPU|GOOGLE_|GCE_", name)}
    named = {name if name.isupper() else f"TPUYARD_{name.upper()}": value for name, value in settings.items()}
    return kept | {name: str(value) for name, value in named.items() if value is not None}


def run(*arguments, program=TPUYARD, **settings):
    """Runs a command to its end."""
    command = [program, *map(str, arguments)]
    return subprocess.run(command, env=environment(settings), capture_output=True, text=True, timeout=120)


class Process:
    """Any command that keeps running. `start` after `kill` runs it again."""

    def __init__(self, *arguments, program=TPUYARD, prefix=(), **settings):
        self.command = [*prefix, program, *map(str, arguments)]
        self.settings = settings

    def __enter__(self):
        self.start()
        try:
            self.wait_until_started()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, kind, *_):
        self.kill()
        if kind:
            print(*self.command, "wrote:", self.output[-5000:], file=sys.stderr)

    def start(self):
        self._output = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        self.process = subprocess.Popen(
            self.command,
            env=environment(self.settings),
            cwd=tempfile.gettempdir(),
            stdin=subprocess.DEVNULL,
            stdout=self._output,
            stderr=self._output,
        )
        return self

    @property
    def pid(self):
        return self.process.pid

    @property
    def output(self):
        return Path(self._output.name).read_text()

    @property
    def logs(self):
        return [json.loads(line) for line in re.findall(r"^\{.*\}$", self.output, re.MULTILINE)]

    def printed(self, pattern):
        """Waits for output that matches, and returns the pattern's group."""

        def found():
            alive = self.process.poll() is None
            match = re.search(pattern, self.output)
            assert match or alive, f"It ended with status {self.process.returncode}:\n{self.output}"
            return match

        return wait_for(found, what=pattern)[1]

    def wait_until_started(self):
        self.printed('"event": "(started)"')

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self, how=signal.SIGTERM):
        """Returns its exit status."""
        self.process.send_signal(how)
        return self.process.wait(60)

    def restart(self):
        self.kill()
        self.start().wait_until_started()


class Api(httpx.Client):
    """Paths are under /api/v1."""

    def __init__(self, url, token):
        headers = {"Authorization": f"Bearer {token}"}
        super().__init__(base_url=f"{url}/api/v1", headers=headers, timeout=30, trust_env=False, verify=False)
        self.url = url

    def ask(self, **fields):
        reply = self.post("/tpus", json=REQUEST | fields)
        assert reply.status_code == 202, reply.text
        return reply.json()["tpu"]

    def tpu(self, ref="bert"):
        return self.get(f"/tpus/{ref}").raise_for_status().json()

    def until(self, state, ref="bert"):
        wait_for(lambda: self.tpu(ref)["state"] == state, what=f"{ref} to be {state}")
        return self.tpu(ref)

    def metrics(self):
        return self.get(f"{self.url}/metrics").raise_for_status().text

    def is_ready(self):
        return self.get(f"{self.url}/readyz").status_code == 200


class Controls:
    """The emulator's controls over REST: `cloud.hold()`, `cloud.nodes()`."""

    def __init__(self, url):
        self.http = httpx.Client(base_url=f"{url}/control", timeout=30, trust_env=False, verify=False)

    def __getattr__(self, name):
        if name in ("calls", "nodes", "queued_resources", "parts", "history", "chip_hours"):
            return lambda: self.http.get(name).raise_for_status().json()
        return lambda **arguments: self.http.post(name, json=arguments).raise_for_status()


class Up(Process):
    """`tpuyard up --emulator`, with `.url`, `.token`, `.api` and the emulator's controls as `.cloud`."""

    def __init__(self, data_dir, *arguments, world=QUICK_WORLD, **settings):
        self.data_dir = Path(data_dir)
        arguments += ("--world", world) if world else ()
        settings = {"poll_interval": "0.2s"} | settings
        super().__init__("up", "--emulator", "--port", 0, "--data-dir", data_dir, *arguments, **settings)

    def wait_until_started(self):
        self.printed(r"(Data) ")
        server = json.loads((self.data_dir / "server.json").read_text())
        self.url, self.token = server["url"], server["token"]
        self.api = Api(self.url, self.token)
        if "TPU_EMULATOR_HOST" not in self.settings:
            self.emulator_host = self.printed(r"TPU_EMULATOR_HOST=(\S+)")
            self.cloud = Controls(self.printed(r"REST +(\S+)"))


class Emulator(Process):
    """`tpuyard emulator`, with `.address`, `.rest_url` and `.cloud`."""

    def __init__(self, *arguments, world=QUICK_WORLD):
        super().__init__("emulator", "--port", 0, "--rest-port", 0, "--world", world, *arguments)

    def wait_until_started(self):
        self.address, self.rest_url = self.printed(r"TPU_EMULATOR_HOST=(\S+)"), self.printed(r"REST +(\S+)")
        self.cloud = Controls(self.rest_url)


class Web(Process):
    """`tpuyard web`, which keeps its port over a restart."""

    def __init__(self, admin_token="the-admin-token", **settings):
        port = free_port()
        self.url, self.token = f"http://127.0.0.1:{port}", admin_token
        self.api = Api(self.url, admin_token)
        super().__init__("web", "--port", port, admin_token=admin_token, **settings)
