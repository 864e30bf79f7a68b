"""Doing one thing to one TPU or to many, where a failure of one does not hide the others."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import click

from tpuyard.cli import output
from tpuyard.errors import TpuUnavailable, Unreachable, YardError

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

Target = TypeVar("Target")


def status(tpu: Tpu) -> str:
    retry = f" Next try {output.relative(tpu.next_try_at)}." if tpu.next_try_at else ""
    return f"{tpu.name}: {tpu.message}{retry}"


def summary(tpu: Tpu) -> str:
    if tpu.state != "ready":
        return f"{tpu.name} is {tpu.state}. {tpu.message}"
    expiry = f"expires {output.relative(tpu.expires_at)}" if tpu.expires_at else "never expires"
    return f"{tpu.name} is ready in {tpu.zone}, and {expiry}."


class Batch:
    """`single` means that the user named one TPU, so `--json` prints it alone and not in a list."""

    def __init__(self, single: bool) -> None:
        self.single = single
        self.tpus: dict[str, Tpu] = {}
        self.errors: list[str] = []

    def send(self, targets: Iterable[Target], call: Callable[[Target], Tpu], stop: bool = False) -> None:
        """With `stop`, the first refusal ends it."""
        for target in targets:
            try:
                self.keep(call(target))
            except YardError as error:
                self.errors.append(str(error))
                if stop or isinstance(error, Unreachable):
                    return

    def wait(self, wait: Callable[..., Tpu], timeout: float | None) -> None:
        """The service works on them all at once, so waiting for each in turn takes no longer."""
        started, waiting = time.monotonic(), list(self.tpus.values())

        def wait_for(tpu: Tpu) -> Tpu:
            count = "" if self.single else f"{waiting.index(tpu)}/{len(waiting)} done. "

            def watch(tpu: Tpu) -> None:
                self.keep(tpu)
                show(count + status(tpu))

            left = timeout and max(0, timeout - (time.monotonic() - started))
            try:
                return wait(tpu, timeout=left, on_progress=watch)
            except TpuUnavailable as error:
                if error.tpu.reason != "finished":  # its command was over before we saw it ready
                    raise
                return error.tpu

        try:
            with output.progress() as show:
                self.send(waiting, wait_for)
        except KeyboardInterrupt:
            output.note("Stopped waiting. The service carries on: see `tpuyard ls`.")
            raise

    def report(self) -> None:
        tpus = list(self.tpus.values())
        if not output.wants_json():
            for tpu in tpus:
                if not any(f"{tpu.name} is " in error for error in self.errors):
                    output.say(tpu, summary(tpu))
        elif tpus or not self.single:
            output.say(tpus[0] if self.single else tpus, "")
        for error in self.errors:
            output.note(f"Error: {error}")
        if self.errors:
            click.get_current_context().exit(1)

    def keep(self, tpu: Tpu) -> None:
        self.tpus[tpu.id] = tpu
