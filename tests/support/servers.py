"""A real Redis and a real PostgreSQL, each on a free loopback port."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import psycopg
import redis

from tests.support.programs import need


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=60, what="it", ignoring=(), every=0.05):
    """Returns the condition's first true value. The limit is for a machine under load."""
    deadline = time.monotonic() + seconds
    while True:
        with suppress(*ignoring):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}"
        time.sleep(every)


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Redis(Server):
    """It saves nothing, so a restart loses every message."""

    def __init__(self):
        self.program = need("redis-server", "apt-get install redis-server")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=tempfile.gettempdir())
        wait_for(self.client.ping, what="Redis", ignoring=[redis.ConnectionError])

    def kill(self):
        self.process.kill()
        self.process.wait()


class Postgres(Server):
    """Unless `durable`, it never waits for the disk."""

    def __init__(self, durable=False):
        debian = os.pathsep.join(sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True))
        self.bin = Path(need("initdb", "apt-get install postgresql", debian)).parent
        self.port = free_port()
        self.settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": self.port}
        self.settings |= {"timezone": "Asia/Kolkata"}  # nothing may count on the server's zone being UTC
        self.settings |= {} if durable else {"fsync": "off", "full_page_writes": "off"}
        self.folder = tempfile.mkdtemp(prefix="tpuyard-postgres-")
        self.as_user = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(self.folder, "nobody")
            self.as_user["user"] = "nobody"
        options = ["--no-sync", "--auth=trust", "--username=tpuyard", "--encoding=UTF8", "--locale=C"]
        subprocess.run([self.bin / "initdb", *options, self.folder], check=True, **self.as_user)

    def start(self):
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        command = [self.bin / "postgres", "-D", self.folder, *options]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL, **self.as_user)
        wait_for(lambda: self.execute("SELECT 1"), what="PostgreSQL", ignoring=[psycopg.OperationalError])

    def kill(self):
        """With no checkpoint and no goodbye to its clients: the next start recovers as from a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://tpuyard@127.0.0.1:{self.port}/{database}"

    def execute(self, statement):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            return connection.execute(statement).statusmessage

    def create_database(self, template="template0"):
        name = f"test_{uuid4().hex}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return name
