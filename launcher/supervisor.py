"""Runs a process's parts on threads, until a signal comes or one of them dies."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from queue import SimpleQueue
from typing import NamedTuple, NoReturn

import structlog

from launcher.memory import settle_garbage_collector

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

log = structlog.get_logger()


class Part(NamedTuple):
    name: str
    run: Callable[[], object]
    """Blocks for as long as the part works."""
    stop: Callable[[], object]
    """Makes `run` return, once the work under way is done."""


def supervise(parts: Sequence[Part], grace: timedelta, greeting: str = "") -> NoReturn:
    """Parts stop in their order, within `grace` for all. A second signal ends the process at once."""
    settle_garbage_collector()
    statuses: SimpleQueue[int] = SimpleQueue()  # unlike an Event, safe to use from a signal handler
    stopping = threading.Event()

    def watch(part: Part) -> None:
        try:
            part.run()
        except BaseException:
            log.exception("part.failed", part=part.name)
        if not stopping.is_set():
            log.critical("part.died", part=part.name)
            statuses.put(1)

    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: statuses.put(0))
    threads = [threading.Thread(target=watch, args=(part,), name=part.name, daemon=True) for part in parts]
    for thread in threads:
        thread.start()
    log.info("started", parts=[part.name for part in parts])
    if greeting:
        print(greeting, flush=True)

    status = statuses.get()
    stopping.set()
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    log.info("stopping")
    deadline = time.monotonic() + grace.total_seconds()
    for part, thread in zip(parts, threads, strict=True):
        part.stop()
        thread.join(max(deadline - time.monotonic(), 0))
    sys.stdout.flush()
    # A normal exit would wait for any thread that still hangs in a call. Its lease covers that call.
    os._exit(status)


def every(interval: timedelta, name: str, work: Callable[[], None]) -> Part:
    """A part that does its work now, at each interval, and once more as it stops."""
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
        attempt()

    return Part(name, run, stopped.set)
