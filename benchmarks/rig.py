"""Processes on loopback, a load of requests, and the meters that the benchmarks read."""

import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil

from tests.support import servers
from tests.support.servers import free_port

ROOT = Path(__file__).parent.parent
TPUYARD = str(Path(sys.executable).with_name("tpuyard"))
TOKEN = "a-token-for-benchmarks-on-loopback"
REQUEST = {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "4h"}
CLIENTS = 8


def wait_for(condition, seconds=600):
    return servers.wait_for(condition, seconds, ignoring=[OSError, httpx.HTTPError], every=0.2)


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(share * len(values)))]


def spread(values):
    """The median, and the range if there is one."""
    median, low, high = (f"{value:.3g}" for value in (statistics.median(values), min(values), max(values)))
    return median if low == high else f"{median} ({low} to {high})"


def print_table(caption, corner, rows):
    """In Markdown. `rows` holds each row's cells by column, under the row's name."""
    columns = list(next(iter(rows.values())))
    print(f"\n{caption}\n")
    print(f"| {corner} |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, cells in rows.items():
        print(f"| {name} |", " | ".join(cells.values()), "|", flush=True)


class Rig(AbstractContextManager):
    """An emulator in its own process, and a folder and a port for the system that is measured."""

    def __init__(self, build_seconds):
        self._folder = tempfile.TemporaryDirectory()
        self.folder, self.port = Path(self._folder.name), free_port()
        self.measured, self._started = [], []
        grpc_port, rest_port = free_port(), free_port()
        self.environment = {
            name: value for name, value in os.environ.items() if not name.startswith("TPUYARD_")
        }
        self.environment["TPU_EMULATOR_HOST"] = f"127.0.0.1:{grpc_port}"
        self._controls = httpx.Client(
            base_url=f"http://127.0.0.1:{rest_port}/control", timeout=60, trust_env=False
        )
        self.start(
            TPUYARD,
            "emulator",
            "--port",
            grpc_port,
            "--rest-port",
            rest_port,
            "--world",
            self._world(),
            measured=False,
        )
        wait_for(lambda: self._controls.get("calls").is_success, 30)
        self.control("configure", build_seconds=build_seconds)

    def __exit__(self, *error):
        for process in reversed(self._started):
            process.kill()
            process.wait()
        if error[0]:
            print((self.folder / "log").read_text()[-3000:], file=sys.stderr)
        self._folder.cleanup()

    def start(self, *command, measured=True):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [str(word) for word in command], env=self.environment, cwd=ROOT, stdout=log, stderr=log
            )
        self._started.append(process)
        if measured:
            self.measured.append(psutil.Process(process.pid))
        return process

    def start_server(self, *command):
        """Adds a free port to the command, and returns it once it answers."""
        port = free_port()
        self.start(*command, "--port", port)
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() or True, 60)
        return port

    def start_redis(self):
        port = self.start_server("redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", self.folder)
        return f"redis://127.0.0.1:{port}"

    def wait_until_serving(self):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{self.port}/readyz", trust_env=False).is_success, 60)

    def control(self, name, **arguments):
        self._controls.post(name, json=arguments).raise_for_status()

    def inspect(self, name, **arguments):
        return self._controls.get(name, params=arguments).raise_for_status().json()

    def ready_times(self):
        """When each node became ready, by the name of its job."""
        return {node["id"].partition("-")[0]: node["ready_at"] for node in self.inspect("nodes")}

    def send(self, requests, clients=CLIENTS):
        """Sends (method, path, body) as fast as that many kept-alive connections can."""

        def send_share(share):
            connection = HTTPConnection("127.0.0.1", self.port, timeout=120)
            headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}
            for method, path, body in requests[share::clients]:
                connection.request(method, path, json.dumps(body).encode() if body else None, headers)
                reply = connection.getresponse()
                text = reply.read()
                assert reply.status < 300, (reply.status, text)
            connection.close()

        with ThreadPoolExecutor(clients) as pool:
            list(pool.map(send_share, range(clients)))

    def ask(self, names, **fields):
        self.send([("POST", "/api/v1/tpus", {"name": name, **REQUEST, **fields}) for name in names])

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.measured)

    def memory_mib(self):
        """Proportional set size: a page that processes share is counted once."""
        return sum(process.memory_full_info().pss for process in self.measured) / 2**20

    def _world(self):
        path = self.folder / "world.toml"
        path.write_text("history = true\n")
        return path
