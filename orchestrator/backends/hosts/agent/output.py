"""Storing a command's output, without its secrets."""

from __future__ import annotations

import re
from pathlib import Path
from typing import IO, Iterable

from .files import MIB
from .tries import Try

SEGMENT, MAX_SEGMENTS = MIB, 32  # output waits in this many files of this size until the service has it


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
