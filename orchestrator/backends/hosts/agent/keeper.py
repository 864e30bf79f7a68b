"""The keeper: a process that watches one try's command, and outlives a restart of the agent."""

from __future__ import annotations

import ctypes
import math
import os
import select
import signal
import sys
import time
from contextlib import suppress
from typing import Any

from .files import open_pipe, poke, read_waiting, reason
from .output import Mask, Spool
from .processes import launch, signal_descendants
from .tries import POWER_OFF, STOP, Try

PR_SET_CHILD_SUBREAPER = 36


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
    poke(open_pipe(host.memory / "changed"))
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
