"""Doing one thing to one TPU or to many, where a failure of one does not hide the others."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

import click

from tpuyard.cli import output
from tpuyard.errors import TpuUnavailable, Unreachable, YardError
from tpuyard.text import dollars

if TYPE_CHECKING:
    from tpuyard.models.tpus import Tpu

Target = TypeVar("Target")


def status(tpu: Tpu) -> str:
    retry = f" Next try {output.relative(tpu.next_try_at)}." if tpu.next_try_at else ""
    return f"{tpu.name}: {tpu.message_with_place()}{retry}"


def summary(tpu: Tpu) -> str:
    if tpu.reason == "requested":
        return f"{tpu.name} is {tpu.state}."
    if tpu.state != "ready":
        return f"{tpu.name} is {tpu.state}. {tpu.message_with_place()}"
    expiry = f"expires {output.relative(tpu.expires_at)}" if tpu.expires_at else "never expires"
    trouble = f" {tpu.message}" if tpu.reason else ""
    return f"{tpu.name} is ready in {tpu.zone}, and {expiry}. It got {what_it_got(tpu)}.{trouble}"


def what_it_got(tpu: Tpu) -> str:
    slices, hourly = tpu.request.slices, tpu.hourly_price
    price = "an unknown price" if hourly is None else f"{dollars(hourly)} an hour"
    count = f"{slices} slices of" if slices > 1 else "a"
    return f"{count} {tpu.accelerator_type} ({tpu.provisioning_model}) at {price}"


class Batch:
    """`single` means that the user named one TPU, so `--json` prints it alone and not in a list."""

    def __init__(self, single: bool) -> None:
        self.single = single
        self.tpus: dict[str, Tpu] = {}
        self.errors: list[str] = []
        self.explained: set[str] = set()  # the ids of the TPUs that an error speaks for

    def send(self, targets: Iterable[Target], call: Callable[[Target], Tpu], stop: bool = False) -> None:
        """With `stop`, the first refusal ends it."""
        for target in targets:
            try:
                self.keep(call(target))
            except YardError as error:
                self.errors.append(output.explain(error))
                if stop or isinstance(error, Unreachable):
                    return
            except KeyboardInterrupt:
                output.note("Interrupted. What the service has accepted carries on: see `tpuyard ls`.")
                raise

    def wait(self, wait: Callable[..., Tpu], timeout: float | None) -> None:
        """The service works on them all at once, so waiting for each in turn takes no longer."""
        started, waiting = time.monotonic(), list(self.tpus.values())

        def wait_for(done: int) -> Tpu:
            def watch(tpu: Tpu) -> None:
                self.keep(tpu)
                show(status(tpu) if self.single else f"{done}/{len(waiting)} done. {status(tpu)}")

            left = timeout and max(0, timeout - (time.monotonic() - started))
            try:
                return wait(waiting[done], timeout=left, on_progress=watch)
            except YardError as error:
                if isinstance(error, TpuUnavailable) and error.tpu.reason == "finished":
                    return error.tpu  # its command was over before we saw it ready
                self.explained.add(waiting[done].id)
                raise

        with output.progress() as show:
            self.send(range(len(waiting)), wait_for)

    def report(self) -> None:
        tpus = list(self.tpus.values())
        if not output.wants_json():
            for tpu in tpus:
                if tpu.id not in self.explained:
                    output.say(tpu, summary(tpu))
        elif tpus or not self.single:
            output.say(tpus[0] if self.single else tpus, "")
        for error in self.errors:
            output.note(f"Error: {error}")
        if self.errors:
            click.get_current_context().exit(1)

    def keep(self, tpu: Tpu) -> None:
        self.tpus[tpu.id] = tpu
