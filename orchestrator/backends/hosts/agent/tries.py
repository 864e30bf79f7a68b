"""The state and output of each try. All of it is in files, so the agent can restart at any time."""

from __future__ import annotations

import errno
import json
import os
import re
import shutil
from pathlib import Path
from typing import Any

from .files import KIB, Store
from .host import Host

MAX_ATTRIBUTE = 16 * KIB  # of output in the guest attribute
FOLDERS_KEPT = 5  # of the latest tries
STOP, POWER_OFF = b"s", b"x"  # what a keeper can be told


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
        has_keeper = self.tell(b"")  # asked first, since a keeper writes the result and then ends
        result, started = self.get("result"), self.get("started")
        if result:
            return dict(json.loads(result))
        if has_keeper or started == self.host.boot:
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


def current_try(host: Host) -> Try | None:
    ids = _latest(host)
    return Try(host, ids[-1]) if ids else None


def begin_try(host: Host, id: str) -> Try:
    """Makes it the current one, and removes the output of the last and the folders of old ones."""
    earlier = [each for each in _latest(host) if each != id]
    for old in earlier[-1:]:
        for _, path in Try(host, old).segments():
            path.unlink()
    for old in earlier[: 1 - FOLDERS_KEPT]:
        shutil.rmtree(Try(host, old).folder, ignore_errors=True)
    host.put("latest", " ".join([*earlier[1 - FOLDERS_KEPT :], id]))
    return Try(host, id)


def _latest(host: Host) -> list[str]:
    """The ids of the latest tries, the current one last."""
    return (host.get("latest") or "").split()
