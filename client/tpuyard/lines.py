"""From a log's chunks, which end anywhere, to whole lines. The same chunks always give the same lines."""

import re
from collections.abc import Iterable, Iterator
from typing import Self

from tpuyard.models.logs import LogChunk

LONGEST_LINE = 2**16


class Line(str):
    """A line of a log, without its line end."""

    worker: int | None
    """The rank of the host that printed it. None in a note about the whole run."""
    try_number: int
    note: bool
    """It is a sentence of tpuyard's, not output."""

    @classmethod
    def of(cls, text: str, try_number: int, worker: int | None, note: bool = False) -> Self:
        line = cls(text)
        line.try_number, line.worker, line.note = try_number, worker, note
        return line

    def labelled(self, hosts: int | None) -> str:
        """The line after its host's rank, as in `[2] loss 0.3`, if the run has several hosts."""
        several = self.worker is not None and (self.worker or (hosts or 1) > 1)
        return f"[{self.worker}] {self}" if several else str(self)


class Lines:
    """Holds back each host's unfinished line. A carriage return ends a line too, so progress bars show."""

    def __init__(self) -> None:
        self._try = 0
        self._unfinished: dict[tuple[int, int | None], str] = {}
        self._after_return: set[tuple[int, int | None]] = set()

    def add(self, chunks: Iterable[LogChunk]) -> Iterator[Line]:
        for chunk in chunks:
            stream = chunk.try_number, chunk.worker
            if chunk.try_number > self._try:
                self._try = chunk.try_number
                yield from self.finish()
            if chunk.note:
                if cut_short := self._unfinished.pop(stream, ""):
                    yield Line.of(cut_short, *stream)
                yield Line.of(chunk.text, *stream, note=True)
            else:
                yield from self._split(stream, chunk.text)

    def finish(self) -> Iterator[Line]:
        """The lines that never got their end."""
        unfinished, self._unfinished = self._unfinished, {}
        return (Line.of(text, *stream) for stream, text in unfinished.items() if text)

    def _split(self, stream: tuple[int, int | None], text: str) -> Iterator[Line]:
        *parts, rest = re.split(r"([\r\n])", self._unfinished.pop(stream, "") + text)
        for line, end in zip(parts[::2], parts[1::2], strict=True):
            if line or (end == "\n" and stream not in self._after_return):
                yield Line.of(line, *stream)
            if end == "\r":
                self._after_return.add(stream)
            else:
                self._after_return.discard(stream)
        if len(rest) > LONGEST_LINE:
            yield Line.of(rest, *stream)
        else:
            self._unfinished[stream] = rest
