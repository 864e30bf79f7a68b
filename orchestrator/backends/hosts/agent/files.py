"""Small files and named pipes, through which the agent and its keepers talk."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

KIB, MIB = 1024, 1024 * 1024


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


def read_text(path: Path) -> str:
    """The text of a file that may be gone, as those of a process are when it ends."""
    try:
        return path.read_text("utf-8", "replace")
    except OSError:
        return ""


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


def reason(error: Exception) -> str:
    return str(getattr(error, "strerror", None) or error)
