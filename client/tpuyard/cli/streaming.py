"""Printing the logs of runs as they come. Output goes to stdout, and what tpuyard has to say to stderr."""

import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import groupby, islice
from typing import Any

import click

from tpuyard.cli import output
from tpuyard.client import Yard
from tpuyard.errors import Unreachable, WaitTimeout
from tpuyard.following import LONGEST_HOLD, LogReader
from tpuyard.lines import Line
from tpuyard.models.runs import Run, RunState
from tpuyard.text import plain

SWEEP_POLL = 0.5
LINES_A_WRITE = 1000


class Stream:
    """The log of one run, or those of a sweep. With `keep`, each run's lines are also kept, for JSON."""

    def __init__(
        self,
        yard: Yard,
        runs: list[Run],
        timeout: float | None = None,
        *,
        worker: int | None = None,
        try_number: int | None = None,
        skip: int = 0,
        keep: bool = False,
    ) -> None:
        self.kept: dict[str, list[dict[str, Any]]] = {run.id: [] for run in runs}
        self._yard, self._skip, self._keep, self._one_host = yard, skip, keep, worker is not None
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._readers = [LogReader(yard.api, run, worker, try_number) for run in runs]
        self._told: dict[str, object] = {}

    @property
    def runs(self) -> list[Run]:
        return [reader.run for reader in self._readers]

    def time_left(self) -> float | None:
        return self._deadline and max(0, self._deadline - time.monotonic())

    def print_stored(self) -> None:
        for reader in self._readers:
            stored = reader.stored()
            while lines := list(islice(stored, LINES_A_WRITE)):
                self._print(reader.run, lines)
            if not reader.run.ended_at:
                output.note(f"{reader.run.name} is {reader.run.state}. {reader.run.message}")

    def follow(self) -> None:
        """Prints until every run has ended."""
        readers = self._readers
        for reader in readers:
            reader.more = True  # a run that had failed may have started again
        while readers := [reader for reader in readers if not reader.ended]:
            if self._readers[1:]:
                self._read_sweep(readers)
            else:
                left = self.time_left()
                self._read(readers[0], wait=LONGEST_HOLD if left is None else left)
            if self.time_left() == 0 and (late := [run for run in self.runs if not run.ended_at]):
                raise WaitTimeout(f"The wait timed out while {late[0].name} was {late[0].state}.")

    def _read_sweep(self, readers: list[LogReader]) -> None:
        """One list tells which runs have not begun, so that a thousand of them cost a request or two."""
        waiting = set()
        with suppress(Unreachable):  # the readers decide when an outage has lasted too long
            listed = self._yard.runs(sweep=readers[0].run.sweep, state=RunState.WAITING)
            waiting = {run.id for run in listed if not run.tries}
        begun = [reader for reader in readers if reader.run.id not in waiting]
        for reader in begun or readers[:1]:
            self._read(reader, wait=0)
        if not any(reader.more for reader in begun):
            time.sleep(SWEEP_POLL)

    def _read(self, reader: LogReader, wait: float) -> None:
        lines = reader.read(wait)
        run = reader.run
        if run.state == RunState.RUNNING:
            self._tell(run)
        self._print(run, lines)
        if not reader.more and (run.state == RunState.WAITING or (run.ended_at and self._readers[1:])):
            self._tell(run)

    def _tell(self, run: Run) -> None:
        if self._told.get(run.id) != run.message:
            self._told[run.id] = run.message
            output.note(f"{run.name}: {run.message}")

    def _print(self, run: Run, lines: Iterable[Line]) -> None:
        name = f"{run.name}: " if self._readers[1:] else ""
        for are_notes, group in groupby(lines, lambda line: line.note):
            if are_notes:
                output.note("\n".join(f"{run.name}: {line.labelled(run.hosts)}" for line in group))
                continue
            self._skip -= sum(1 for _ in islice(group, self._skip))
            if self._keep:
                self.kept[run.id] += (
                    {"try": line.try_number, "worker": line.worker, "text": line} for line in group
                )
            else:  # one write for them all, or a flood would leave us far behind
                texts = group if self._one_host else (line.labelled(run.hosts) for line in group)
                click.echo(
                    plain("".join(f"{name}{text}\n" for text in texts)), nl=False, err=output.wants_json()
                )
