"""Runs a process's parts on threads, until a signal comes or one of them dies."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import NamedTuple, NoReturn

import structlog

from launcher.memory import settle_garbage_collector

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
PART_DIED = 0  # no signal has this number

log = structlog.get_logger()


class Part(NamedTuple):
    name: str
    run: Callable[[], object]
    """Blocks for as long as the part works."""
    stop: Callable[[], object]
    """Makes `run` return, once the work under way is done."""


@contextmanager
def starting() -> Iterator[None]:
    """Makes a signal end the process at once, until `supervise` takes over: no work is under way yet.

    The defaults would not do. A container's first process ignores SIGTERM, and an import can swallow the
    KeyboardInterrupt of a Ctrl-C.
    """
    with ExitStack() as restore:
        for number in STOP_SIGNALS:
            before = signal.signal(number, lambda received, _: _end_at_once(received))
            restore.callback(signal.signal, number, before)
        yield


def supervise(parts: Sequence[Part], grace: timedelta, greeting: str = "") -> NoReturn:
    """Parts stop in their order, within `grace` for all. A second signal ends the process at once."""
    settle_garbage_collector()
    # Any thread may take a signal, and then the main one sleeps on and runs no handler. But whichever
    # takes it writes its number to this pipe.
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    stopping = threading.Event()

    def wait_for(*causes: int) -> int:
        while (cause := os.read(reader, 1)[0]) not in causes:
            pass
        return cause

    def watch(part: Part) -> None:
        try:
            part.run()
        except BaseException:
            log.exception("part.failed", part=part.name)
        if not stopping.is_set():
            log.critical("part.died", part=part.name)
            os.write(writer, bytes([PART_DIED]))

    threads = [threading.Thread(target=watch, args=(part,), name=part.name, daemon=True) for part in parts]
    for thread in threads:
        thread.start()
    log.info("started", parts=[part.name for part in parts])
    if greeting:
        print(greeting, flush=True)

    status = 1 if wait_for(PART_DIED, *STOP_SIGNALS) == PART_DIED else 0
    stopping.set()
    threading.Thread(target=lambda: _end_at_once(wait_for(*STOP_SIGNALS)), daemon=True).start()
    log.info("stopping")
    deadline = time.monotonic() + grace.total_seconds()
    for part, thread in zip(parts, threads, strict=True):
        part.stop()
        thread.join(max(deadline - time.monotonic(), 0))
    sys.stdout.flush()
    # A normal exit would wait for any thread that still hangs in a call. Its lease covers that call.
    os._exit(status)


def _end_at_once(number: int) -> NoReturn:
    os._exit(128 + number)  # as a shell reports a process that this signal ended


def every(interval: timedelta, name: str, work: Callable[[], None], at_stop: bool = True) -> Part:
    """A part that does its work now, at each interval, and, with `at_stop`, once more as it stops."""
    stopped = threading.Event()

    def attempt() -> None:
        try:
            work()
        except Exception as error:  # the database may be back by next time
            log.warning(f"{name}.failed", error=str(error).partition("\n")[0])

    def run() -> None:
        attempt()
        while not stopped.wait(interval.total_seconds()):
            attempt()
        if at_stop:
            attempt()

    return Part(name, run, stopped.set)
