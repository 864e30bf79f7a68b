"""tpuyard's agent, which runs commands on one host of a TPU. It needs Python 3.8 and nothing else.

    agent.py ROOT           takes orders from the service, ships output, and writes guest attributes
    agent.py ROOT keeper    runs the command of one try, which the agent gives it on standard input

The keeper is a process of its own, and all that it knows is in files, so the agent can restart at any time.
ROOT is / on a TPU. docs/agent.md describes the exchanges with the service.
"""

from __future__ import annotations

import base64
import ctypes
import errno
import hashlib
import io
import json
import math
import os
import random
import re
import select
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time
import zlib
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from pathlib import Path
from typing import IO, Any, Callable, Iterable, NamedTuple
from urllib.parse import quote, urlsplit

DISK, MEMORY = "var/lib/tpuyard", "run/tpuyard"
KIB, MIB = 1024, 1024 * 1024
MAX_REPORT = 256 * KIB  # of output in one report
MAX_ATTRIBUTE = 16 * KIB  # of output in the guest attribute
SEGMENT, MAX_SEGMENTS = MIB, 32  # output waits in this many files of this size until the service has it
MAX_UNPACKED = 4096 * MIB
FOLDERS_KEPT = 5  # of the latest tries
STOP, POWER_OFF = b"s", b"x"  # what a keeper can be told
PR_SET_CHILD_SUBREAPER = 36

# The run's variables arrive under a prefix and are set last, since a login's profile may set the same ones.
LAUNCH = """
for _name in ${!_TPUYARD_@}; do export "${_name#_TPUYARD_}=${!_name}"; unset "$_name"; done
cd "$1" && shift && exec "$@"
"""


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


class Refused(Exception):
    """A server has answered with an error."""

    def __init__(self, path: str, status: int) -> None:
        super().__init__(f"{path} answered {status}")
        self.status = status


class BadUpload(Exception):
    pass


# Files


class Store:
    """Small files that outlast a reboot. On a full disk they go to a folder in memory instead."""

    def __init__(self, disk: Path, memory: Path) -> None:
        self.disk, self.memory = disk, memory

    def path(self, name: str) -> Path:
        return self.memory / name if (self.memory / name).exists() else self.disk / name

    def get(self, name: str) -> str | None:
        try:
            return self.path(name).read_bytes().decode()
        except FileNotFoundError:
            return None

    def put(self, name: str, text: str) -> None:
        try:
            write_whole(self.path(name), text)
        except OSError:
            write_whole(self.memory / name, text)


def write_whole(path: Path, text: str) -> None:
    """Neither a reader nor a crash sees half of the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}")
    with draft.open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def open_pipe(path: Path) -> int:
    """Opens a named pipe at both ends, so that neither reading nor writing waits for the other side."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR | os.O_NONBLOCK)


def read_waiting(pipe: int) -> bytes:
    try:
        return os.read(pipe, 64 * KIB)
    except BlockingIOError:
        return b""


def poke(pipe: int) -> None:
    """Wakes whoever waits on the pipe. A full one does so already."""
    with suppress(BlockingIOError):
        os.write(pipe, b".")


class Host(Store):
    """What the agent and the keepers share."""

    def __init__(self, root: Path) -> None:
        super().__init__(root / DISK, root / MEMORY)
        self.root, self.home = root, root / "root"
        self.config = Config(**json.loads((self.memory / "config.json").read_bytes()))
        self.boot = (self.memory / "boot").read_text().strip()

    def key(self) -> str:
        """The secret by which the service knows this host. It is made at the first call."""
        if self.get("key") is None:
            self.put("key", os.urandom(32).hex())
        return str(self.get("key"))

    def proof(self, rank: int) -> str:
        """The guest attribute `tpuyard/host`."""
        digest = hashlib.sha256(self.key().encode()).hexdigest()
        return json.dumps({"digest": digest, "attempt": self.config.attempt, "rank": rank})

    def tries(self) -> list[str]:
        """The ids of the latest tries, the current one last."""
        return (self.get("latest") or "").split()

    def current(self) -> Try | None:
        ids = self.tries()
        return Try(self, ids[-1]) if ids else None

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


class Try(Store):
    """One start of a command on this host."""

    def __init__(self, host: Host, id: str) -> None:
        if not re.fullmatch(r"[A-Za-z0-9_-]+", id):
            raise ValueError(f"{id!r} is not the id of a try")
        super().__init__(host.disk / "tries" / id, host.memory / "tries" / id)
        self.host, self.id = host, id
        self.at_boot = id.startswith("boot-")
        self.folder = host.home / "tpuyard" / id  # where its upload is unpacked
        self.control = self.memory / "control"  # a pipe that its keeper holds open

    def tell(self, word: bytes) -> bool:
        """Tells the keeper something, and returns whether there is one."""
        try:
            with os.fdopen(os.open(self.control, os.O_WRONLY | os.O_NONBLOCK), "wb", 0) as pipe:
                pipe.write(word)
        except (FileNotFoundError, BrokenPipeError):
            return False
        except OSError as error:
            if error.errno != errno.ENXIO:  # nobody reads the pipe
                raise
            return False
        return True

    def status(self) -> dict[str, Any]:
        kept = self.tell(b"")  # asked first, since a keeper writes the result and then ends
        result, started = self.get("result"), self.get("started")
        if result:
            return dict(json.loads(result))
        if kept or started == self.host.boot:
            return outcome("running")
        if started:
            return outcome("lost")
        return outcome("preparing" if self.get("ready") is None else "ready")

    @property
    def state(self) -> str:
        return str(self.status()["state"])

    def end(self, state: str, exit_status: int | None = None, error: str | None = None) -> None:
        if self.get("started") is None:
            self.put("started", self.host.boot)
        self.put("result", json.dumps(outcome(state, exit_status, error)))

    def segments(self) -> list[tuple[int, Path]]:
        """The files of output, each with the offset at which it begins."""
        paths = (path for folder in (self.disk, self.memory) for path in folder.glob("output.*"))
        return sorted((int(path.suffix[1:]), path) for path in paths)

    def output(self, offset: int, size: int) -> tuple[int, bytes]:
        """Up to `size` bytes and their offset, which is later than that asked for if those are gone."""
        data = b""
        for start, path in self.segments():
            if not data:
                offset = max(offset, start)
            if len(data) < size and start <= offset + len(data):
                with path.open("rb") as file:
                    file.seek(offset + len(data) - start)
                    data += file.read(size - len(data))
        return offset, data

    def last_output(self, size: int) -> bytes:
        end = max((start + path.stat().st_size for start, path in self.segments()[-1:]), default=0)
        return self.output(max(end - size, 0), size)[1]

    def drop_output(self, before: int) -> None:
        """Frees the files that the service has, but for the end that `last_output` needs."""
        segments = self.segments()
        for (_, path), (end, _) in zip(segments, segments[1:]):
            if end + MAX_ATTRIBUTE <= before:
                path.unlink()


def outcome(state: str, exit_status: int | None = None, error: str | None = None) -> dict[str, Any]:
    return {"state": state, "exit_status": exit_status, "error": error}


def unpack(archive: IO[bytes], folder: Path) -> None:
    """Unpacks files, folders and symbolic links. Nothing is written outside `folder`, even through a link."""
    folder.mkdir(parents=True)
    folder, size = folder.resolve(), 0
    with tarfile.open(fileobj=archive, mode="r:gz") as tar:
        for member in tar:
            path = folder / member.name
            if path == folder:
                continue
            parent = Path(os.path.realpath(path.parent))
            if ".." in Path(member.name).parts or folder not in (parent, *parent.parents):
                raise BadUpload(f"{member.name!r} would be outside its folder")
            size += member.size + 4 * KIB  # an empty file takes room too
            if size > MAX_UNPACKED:
                raise BadUpload(f"it is over {MAX_UNPACKED // MIB:,} MiB when unpacked")
            parent.mkdir(parents=True, exist_ok=True)
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.issym():
                path.symlink_to(member.linkname)
            elif member.isfile() and (content := tar.extractfile(member)):
                with path.open("xb") as file:  # "x" does not follow a link
                    shutil.copyfileobj(content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
            else:
                raise BadUpload(f"{member.name!r} is not a file, a folder or a symbolic link")


# The keeper


class Mask:
    """Replaces secrets in a stream with ***, also one that is split between two pieces."""

    def __init__(self, values: Iterable[str]) -> None:
        whole = {value.strip() for value in values}
        # Short lines of a key file, such as "{", are no secret, and would be masked all over the log.
        lines = {line.strip() for value in whole for line in value.splitlines() if len(line.strip()) >= 8}
        self.secrets = sorted((text.encode() for text in whole | lines if text), key=len, reverse=True)
        self.pattern = re.compile(b"|".join(map(re.escape, self.secrets)))
        self.held = b""

    def feed(self, data: bytes, last: bool = False) -> bytes:
        if not self.secrets:
            return data
        data = self.held + data
        safe = len(data) if last else min(self._possible_start(data, secret) for secret in self.secrets)
        pieces, done = [], 0
        for match in self.pattern.finditer(data):
            if match.start() >= safe:
                break
            pieces += [data[done : match.start()], b"***"]
            done = match.end()
        self.held = data[max(done, safe) :]
        return b"".join([*pieces, data[done:safe]])

    @staticmethod
    def _possible_start(data: bytes, secret: bytes) -> int:
        """Where the end of the data could be the start of the secret."""
        at = data.find(secret[:1], max(len(data) - len(secret) + 1, 0))
        while at >= 0 and not secret.startswith(data[at:]):
            at = data.find(secret[:1], at + 1)
        return len(data) if at < 0 else at


class Spool:
    """Writes a try's output. When too much is unsent it keeps only the latest, so no command has to wait."""

    def __init__(self, this: Try) -> None:
        self.this = this
        self.file: IO[bytes] | None = None
        self.offset = self.dropped = 0
        self.waiting = bytearray()

    def write(self, data: bytes, last: bool = False) -> None:
        self.waiting += data
        excess = max(len(self.waiting) - SEGMENT, 0)
        del self.waiting[:excess]
        self.dropped += excess
        if not self.waiting:
            return
        if self.file and self.file.tell() >= SEGMENT:
            if len(self.this.segments()) >= MAX_SEGMENTS and not last:
                return
            self._close()
        if self.dropped:
            note = f"\n[tpuyard: {self.dropped:,} bytes are left out: they came faster than they were sent]\n"
            self.waiting[:0], self.dropped = note.encode(), 0
        for folder in (self.this.disk, self.this.memory):
            try:
                if not self.file:
                    folder.mkdir(parents=True, exist_ok=True)
                    self.file = (folder / f"output.{self.offset}").open("ab", 0)
                while self.waiting:
                    written = self.file.write(self.waiting)
                    del self.waiting[:written]
                    self.offset += written
                return
            except OSError:  # the disk is full
                self._close()

    def _close(self) -> None:
        if self.file:
            if not self.file.tell():
                Path(self.file.name).unlink()
            self.file.close()
        self.file = None


def keep(this: Try, order: dict[str, Any]) -> None:
    """Runs the try's command until it and all that it started have ended, and writes the result."""
    host, control = this.host, open_pipe(this.control)
    signals, signal_writer = os.pipe()
    os.set_blocking(signals, False)
    os.set_blocking(signal_writer, False)
    signal.set_wakeup_fd(signal_writer)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":  # orphans then become our children, so that none gets away
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)

    this.put("started", host.boot)
    poke(open_pipe(host.memory / "news"))
    try:
        command = launch(this, order)
    except (OSError, ValueError) as error:
        this.end("ended", error=f"The command could not be started: {reason(error)}.")
        return
    assert command.stdout
    pipe = command.stdout.fileno()
    os.set_blocking(pipe, False)
    mask, spool, printed = Mask(order["secrets"].values()), Spool(this), open_pipe(host.memory / "printed")

    def store(data: bytes, last: bool = False) -> None:
        data = mask.feed(data, last)
        spool.write(data, last)
        if this.at_boot and data:  # the service may never get this output, so all of it stays here too
            with suppress(OSError), (host.disk / "output").open("ab") as copy:
                copy.write(data)
        poke(printed)

    exit_status, lost, terminated = None, False, False
    stop_at = math.inf
    watched = [pipe, control, signals]
    while True:
        readable = select.select(watched, [], [], 0.1 if spool.waiting or stop_at < math.inf else None)[0]
        data, words, now = read_waiting(pipe), read_waiting(control), time.monotonic()
        if data or spool.waiting:
            store(data)
        if pipe in readable and not data:
            watched.remove(pipe)
        if signal.SIGTERM in read_waiting(signals):  # as to every process at a shutdown
            words, lost = words + STOP, exit_status is None
        if POWER_OFF in words:
            stop_at, lost = now - host.config.grace, exit_status is None
        if STOP in words:
            stop_at = min(stop_at, now)
        try:
            while (child := os.waitpid(-1, os.WNOHANG))[0]:
                if child[0] == command.pid:
                    status = child[1]
                    exit_status = (
                        os.WEXITSTATUS(status) if os.WIFEXITED(status) else 128 + os.WTERMSIG(status)
                    )
                    stop_at = min(stop_at, now + 1)  # a child such as `tee` gets a moment to finish
        except ChildProcessError:
            break
        if now >= stop_at + host.config.grace:
            signal_descendants(command.pid, signal.SIGKILL)
        elif now >= stop_at and not terminated:
            signal_descendants(command.pid, signal.SIGTERM)
            terminated = True

    if sys.platform != "linux":
        signal_descendants(command.pid, signal.SIGKILL)
    while data := read_waiting(pipe):
        store(data)
    store(b"", last=True)
    # A command that a shutdown ended has not finished, even if it saved its work and said 0.
    if lost or host.going_down():
        this.end("lost")
    else:
        this.end("ended", exit_status)


def launch(this: Try, order: dict[str, Any]) -> subprocess.Popen[bytes]:
    """Starts the command as a login would. A local host reads no profile: that is its machine's."""
    host, text = this.host, order["command"].lstrip()
    this.put("command", f"{text}\n")
    script = this.path("command")
    script.chmod(0o700)
    variables = {**order["env"], **order["secrets"]}
    environment = {
        **os.environ,
        "HOME": str(host.home),
        "PYTHONUNBUFFERED": "1",  # or Python would hold its lines back, since they go to a pipe
        **read_environment(host.root / "etc/environment"),
        **{f"_TPUYARD_{name}": value for name, value in variables.items()},
        "TPUYARD_KEEPER": str(this.control),
    }
    bash = shutil.which("bash") or "bash"  # found now, since the run may set a PATH of its own
    shell = [bash, "--login"] if host.config.metadata else [bash]
    folder = this.folder if order.get("upload") else host.home
    program = [str(script)] if text.startswith("#!") else [bash, str(script)]
    return subprocess.Popen(
        [*shell, "-c", LAUNCH, "tpuyard", str(folder), *program],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )


def read_environment(path: Path) -> dict[str, str]:
    lines = re.findall(r"^\s*(?:export\s+)?(\w+)=(.*)$", read_text(path), re.MULTILINE)
    return {name: re.sub(r"""^(["'])(.*)\1$""", r"\2", value.strip()) for name, value in lines}


def signal_descendants(leader: int, number: int) -> None:
    """Signals all that this process has started. Without Linux's /proc, that is the leader's group."""
    children: dict[int, list[int]] = {}
    for process in Path("/proc").glob("[0-9]*"):
        if stat := read_text(process / "stat"):
            children.setdefault(int(stat.rpartition(")")[2].split()[1]), []).append(int(process.name))
    targets = children.get(os.getpid(), []) if sys.platform == "linux" else [-leader]
    for pid in targets:
        targets += children.pop(pid, [])
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def kill_orphans(this: Try) -> bool:
    """Kills what a killed keeper has left of its command, and returns whether there was any."""
    mark = f"TPUYARD_KEEPER={this.control}"
    left = [each for each in Path("/proc").glob("[0-9]*") if mark in read_text(each / "environ").split("\0")]
    for process in left:
        with suppress(ProcessLookupError):
            os.kill(int(process.name), signal.SIGKILL)
    return bool(left)


def read_text(path: Path) -> str:
    """The text of a file that may be gone, as those of a process are when it ends."""
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""


def reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)


# Use of the host


def in_use(root: Path) -> bool:
    return any(
        is_login(process) or is_work(process) or has_chip_open(process, root)
        for process in (root / "proc").glob("[0-9]*")
    )


def is_login(process: Path) -> bool:
    title = read_text(process / "cmdline").partition("\0")[0]
    return bool(re.fullmatch(r"sshd(-session)?: [^ \[]+ *", title))


def is_work(process: Path) -> bool:
    """A program in a terminal (tmux, screen, a notebook's), or one that a login left behind (nohup)."""
    stat = re.match(r"\d+ \((.*)\) (\S) \S+ \S+ \S+ (\S+)", read_text(process / "stat"), re.DOTALL)
    waits_at_a_prompt = r"bash|sh|dash|zsh|fish|su|sudo|tmux.*|screen|SCREEN|.*-agent"
    if not stat or stat[2] == "Z" or re.fullmatch(waits_at_a_prompt, stat[1]):
        return False
    in_terminal = int(stat[3]) >> 8 & 0xFFF == 136  # the device number of /dev/pts
    return in_terminal or bool(re.search(r"/session-.*\.scope", read_text(process / "cgroup")))


def has_chip_open(process: Path, root: Path) -> bool:
    chips = (str(root / "dev/accel"), f"{root / 'dev/vfio'}/")
    with suppress(OSError):
        for descriptor in (process / "fd").iterdir():
            with suppress(OSError):
                if os.readlink(descriptor).startswith(chips):
                    return True
    return False


# The agent


class Server:
    """A connection that is kept between calls. It uses no proxy and follows no redirect."""

    def __init__(self, url: str, headers: dict[str, str], timeout: float) -> None:
        address = urlsplit(url)
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        self.connection = kind(address.netloc, timeout=timeout)
        self.prefix, self.headers = address.path.rstrip("/"), headers

    def call(self, method: str, path: str, body: str | None = None) -> HTTPResponse:
        reused = self.connection.sock is not None
        try:
            self.connection.request(method, self.prefix + path, body and body.encode(), self.headers)
            reply = self.connection.getresponse()
        except (OSError, HTTPException):
            self.close()
            if reused:  # the server may have closed it meanwhile, and every call can be repeated
                return self.call(method, path, body)
            raise
        if reply.status != 200:
            reply.close()
            self.close()
            raise Refused(path.partition("?")[0], reply.status)
        return reply

    def close(self) -> None:
        self.connection.close()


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


class Agent:
    """Three threads: one waits for orders, one obeys and reports, and one writes guest attributes."""

    def __init__(self, host: Host) -> None:
        self.host, self.config = host, host.config
        self.place = find_place(host)
        self.news = open_pipe(host.memory / "news")  # poked for new orders, and when a try ends
        self.printed = open_pipe(host.memory / "printed")  # poked for new output
        headers = {"Authorization": f"Bearer {host.key()}", "Content-Type": "application/json"}
        url = f"{(self.config.url or '').rstrip('/')}/api/v1/hosts"
        self.listening, self.reporting = Server(url, headers, timeout=45), Server(url, headers, timeout=30)
        self.orders: dict[str, Any] | None = None  # None while the service cannot be reached
        self.told: dict[str, Any] | None = None  # the last report that the service took, less its output
        self.offset = 0  # how much of the current try's output the service has
        self.quiet_until = 0.0
        self.set_up = False
        self.spare: subprocess.Popen[bytes] | None = None
        self.published: dict[str, tuple[str | None, int]] = {}  # each attribute's value and round
        self.round = 0
        self.used_at: int | None = None
        if self.config.at_boot:
            self.plan_boot_try()

    def plan_boot_try(self) -> None:
        """The command of the metadata starts at each boot, until the service gives orders of its own."""
        last = self.host.current()
        if not last:
            self.begin("boot-1")
            return
        rebooted = last.get("started") not in (None, self.host.boot)
        # A host with peers runs again even after a success, or they would wait for it in vain.
        done = last.status()["exit_status"] == 0 and len(self.place.peers) == 1
        if last.at_boot and rebooted and not done:
            self.begin(f"boot-{int(last.id[5:]) + 1}")

    def begin(self, id: str) -> Try:
        earlier = [each for each in self.host.tries() if each != id]
        for old in earlier[-1:]:
            for _, path in Try(self.host, old).segments():
                path.unlink()
        for old in earlier[: 1 - FOLDERS_KEPT]:
            shutil.rmtree(Try(self.host, old).folder, ignore_errors=True)
        self.host.put("latest", " ".join([*earlier[1 - FOLDERS_KEPT :], id]))
        self.offset, self.quiet_until = 0, 0
        return Try(self.host, id)

    def setup(self) -> str:
        """How far the user's startup scripts are. Google's runner may go on to a `startup-script-url`."""
        if not self.set_up and (self.host.memory / "set-up").exists():
            self.set_up = self.host.systemctl("is-active", "google-startup-scripts") != "activating"
        if self.set_up:
            return "done"
        return "held" if self.config.hold and self.host.get("won") is None else "running"

    def listen(self) -> None:
        """Waits for new orders. The service holds the request until it has some."""
        seen, asked_at = self.orders["tag"] if self.orders else "", time.monotonic()
        try:
            orders = json.load(self.listening.call("GET", f"/orders?seen={quote(seen, safe='')}"))
        except Exception:
            self.orders = self.told = None
            self.listening.close()
            raise
        if orders["won"] and self.host.get("won") is None:
            self.host.put("won", "")
        if orders.get("report"):
            self.told = None
        self.orders = orders
        poke(self.news)
        if orders["tag"] == seen:
            time.sleep(max(asked_at + 1 - time.monotonic(), 0))

    def work(self) -> None:
        read_waiting(self.news)
        pause = self.quiet_until - time.monotonic()
        if pause <= 0:
            read_waiting(self.printed)
        try:
            self.obey()
            if self.orders and self.report():
                return
        except Exception:
            self.told = None
            self.reporting.close()
            raise
        if self.orders and not self.spare and (not (this := self.host.current()) or this.state != "running"):
            self.spare_keeper()
        wakers = [self.news, self.printed] if self.orders and pause <= 0 else [self.news]
        # Nothing pokes a pipe when set-up ends or a keeper is killed.
        wait = self.config.look_interval if self.set_up else min(self.config.look_interval, 1)
        select.select(wakers, [], [], pause if pause > 0 else wait)

    def obey(self) -> None:
        this, order = self.host.current(), (self.orders or {}).get("try")
        # A keeper that has only just ended has left a result, so the state is read again.
        if this and this.state == "running" and not this.tell(b"") and this.state == "running":
            if kill_orphans(this):
                time.sleep(0.1)
            else:
                this.end("ended", error="The process that watched the command was killed.")
            poke(self.news)
            return
        if this and order and order["id"] != this.id:
            self.stop(this)
            told = (self.told or {}).get("try") or {}
            if told.get("id") != this.id or told["state"] not in ("ended", "lost"):
                return
        if order and (not this or order["id"] != this.id):
            this = self.begin(order["id"])
        if not this:
            return
        if order and order["step"] == "stop":
            self.stop(this)
        elif self.setup() == "done" and (order or this.at_boot):
            if this.at_boot:
                order = {"step": "start", **(self.config.at_boot or {})}
            assert order
            if this.state == "preparing":
                self.prepare(this, order.get("upload"))
            if this.state == "ready" and order["step"] == "start":
                self.start(this, order)

    def stop(self, this: Try) -> None:
        if not this.tell(STOP) and this.state in ("preparing", "ready"):
            this.end("ended")

    def prepare(self, this: Try, digest: str | None) -> None:
        if digest:
            try:
                archive = self.download(digest)
                shutil.rmtree(this.folder, ignore_errors=True)  # an agent that was killed may have begun it
                try:
                    unpack(archive, this.folder)
                except (OSError, EOFError, ValueError, tarfile.TarError, zlib.error) as error:
                    raise BadUpload(reason(error)) from None
            except BadUpload as error:
                shutil.rmtree(this.folder, ignore_errors=True)
                this.end("ended", error=f"The run's folder could not be unpacked: {error}.")
                return
        this.put("ready", "")

    def download(self, digest: str) -> IO[bytes]:
        """The upload, which the service bounds. A broken transfer raises, and is tried again."""
        data = bytearray()
        try:
            while piece := self.reporting.call("GET", f"/uploads/{digest}?offset={len(data)}").read():
                data += piece
        except Refused as refusal:
            if refusal.status == 404:
                raise BadUpload("the service no longer has it") from None
            raise
        if hashlib.sha256(data).hexdigest() != digest:
            raise BadUpload("it does not match its digest")
        return io.BytesIO(data)

    def start(self, this: Try, order: dict[str, Any]) -> None:
        place = {"TPUYARD_RANK": str(self.place.rank)}
        if self.place.peers:
            place["TPUYARD_HOSTS"] = ",".join(self.place.peers)
        if this.at_boot:
            place["TPUYARD_TRY"] = this.id[5:]
        order = {"secrets": {}, **order, "id": this.id, "env": {**place, **order.get("env", {})}}
        keeper, self.spare = self.spare_keeper(), None
        # The keeper already holds this pipe open, so the try counts as running before it has the order.
        this.memory.mkdir(parents=True, exist_ok=True)
        (self.host.memory / "spare").replace(this.control)
        # Through standard input, so that the secrets are in no file.
        threading.Thread(target=keeper.communicate, args=[json.dumps(order).encode()], daemon=True).start()

    def spare_keeper(self) -> subprocess.Popen[bytes]:
        """The keeper of the next try. It is started early, so that the try need not wait for Python."""
        if not self.spare or self.spare.poll() is not None:
            (self.host.memory / "spare").unlink(missing_ok=True)
            control = open_pipe(self.host.memory / "spare")
            try:
                self.spare = subprocess.Popen(
                    [sys.executable, "-I", "-S", __file__, str(self.host.root), "keeper"],
                    stdin=subprocess.PIPE,
                    pass_fds=[control],
                    start_new_session=True,
                )
            finally:
                os.close(control)
        return self.spare

    def report(self) -> bool:
        """Tells the service what is new, and returns whether there was anything."""
        this, data, offset = self.host.current(), b"", 0
        news: dict[str, Any] = {"boot": self.host.boot, "address": self.place.address, "setup": self.setup()}
        news["try"] = this and {"id": this.id, **this.status()}
        if this and news["try"]["state"] == "running" and this.get("started") is None:
            # Its keeper may yet die without the order, which the service repeats until it hears "running".
            news["try"].update(outcome("ready"))
        over = this and news["try"]["state"] in ("ended", "lost")
        if news == self.told and not over and self.quiet_until > time.monotonic():
            return False
        if this:
            offset, data = this.output(self.offset, MAX_REPORT + 1)
            if len(data) > MAX_REPORT:  # the end is told with the last of the output
                news["try"].update(outcome("running"))
                data = data[:MAX_REPORT]
        if news == self.told and not data:
            return False
        output = {"offset": offset, "output": base64.b64encode(data).decode()}
        body = {**news, "try": this and {**news["try"], **output}}
        answer = json.load(self.reporting.call("POST", "/report", json.dumps(body)))
        self.told = news
        if this:
            self.offset = answer["offset"]
            this.drop_output(self.offset)
            if self.offset < offset + len(data):  # it wants some again, so it has not had the end
                self.told = None
                time.sleep(max(answer["pause"], 0.2))
            elif data:
                self.quiet_until = time.monotonic() + answer["pause"]
        return True

    def write_attributes(self) -> None:
        """Google allows a host ten calls on these a minute, and may drop a value under load."""
        this = self.host.current()
        status = this.status() if this else outcome("ended")
        now = int(float(read_text(self.host.root / "proc/uptime").split()[0]))  # unlike the date, never jumps
        busy = self.setup() != "done" or status["state"] in ("preparing", "ready", "running")
        if self.used_at is None or busy or in_use(self.host.root):
            self.used_at = now
        if self.config.url:
            self.publish("host", self.host.proof(self.place.rank))
        if this and this.at_boot and status["state"] == "ended":
            # The service deletes the TPU when it sees the status, so the output goes first.
            if self.publish_output(this, status["error"]):
                self.publish("exit", str(1 if status["exit_status"] is None else status["exit_status"]))
        elif self.config.at_boot:
            self.publish("exit", None)  # that of an earlier boot
            if this and this.at_boot and self.round % 3 == 1:  # a preemption leaves no time for it
                self.publish_output(this)
        if self.round % 3 == 0:
            self.publish("idle", f"{now - self.used_at} {int(time.time())}", again_after=0)
        self.round += 1
        time.sleep(self.config.look_interval)

    def publish_output(self, this: Try, error: str | None = None) -> bool:
        output = this.last_output(MAX_ATTRIBUTE) + (f"tpuyard: {error}\n".encode() if error else b"")
        return self.publish("output", f"{base64.b64encode(output[-MAX_ATTRIBUTE:]).decode()}\n")

    def publish(self, name: str, value: str | None, again_after: int = 30) -> bool:
        """Writes or removes a guest attribute, unless that was done in the last `again_after` rounds."""
        last = self.published.get(name)
        if not last or last[0] != value or self.round >= last[1] + again_after:
            try:
                method = "DELETE" if value is None else "PUT"
                self.host.ask_metadata(method, f"guest-attributes/tpuyard/{name}", value)
            except (OSError, HTTPException, Refused) as error:
                log(f"cannot write the guest attribute {name}: {error}")
                return False
            self.published[name] = value, self.round
        return True


def repeat(step: Callable[[], None]) -> None:
    """Calls `step` for ever. After a failure it waits, for up to five seconds."""
    wait, logged = 0.1, ""
    while True:
        try:
            step()
            wait, logged = 0.1, ""
        except Exception as error:
            if repr(error) != logged:
                logged = repr(error)
                log(f"{step.__name__} failed, and will be tried again: {logged}")
            time.sleep(wait * random.uniform(0.5, 1))
            wait = min(wait * 1.5, 5)


def log(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr, flush=True)


def main(root: str, role: str = "agent") -> None:
    if role == "keeper":
        if text := sys.stdin.read():  # nothing comes if the agent ends first
            order = json.loads(text)
            keep(Try(Host(Path(root)), order["id"]), order)
            poke(open_pipe(Path(root, MEMORY, "news")))
        return
    host = Host(Path(root))
    agent = Agent(host)
    steps = [agent.work, host.config.url and agent.listen, host.config.metadata and agent.write_attributes]
    for step in filter(None, steps):
        threading.Thread(target=repeat, args=[step], daemon=True).start()
    if host.config.metadata:
        threading.Event().wait()
    else:
        sys.stdin.read()  # a local host's agent ends with the process that started it


if __name__ == "__main__":
    main(*sys.argv[1:])
