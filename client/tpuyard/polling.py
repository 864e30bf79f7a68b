"""Waiting for a TPU or a run, by asking about it at growing intervals."""

import time
from collections.abc import Callable
from typing import TypeVar

from tpuyard.errors import Unreachable, WaitTimeout
from tpuyard.models.runs import Run
from tpuyard.models.tpus import Tpu
from tpuyard.transport import LONGEST_OUTAGE

FIRST_POLL, SLOWEST_POLL = 0.05, 1.0

Watched = TypeVar("Watched", Tpu, Run)


def poll(
    watched: Watched,
    get: Callable[[Watched], Watched],
    until: Callable[[Watched], object],
    timeout: float | None,
    on_progress: Callable[[Watched], object] | None,
) -> Watched:
    """Returns it once `until` holds for it, or it has ended. A restart of the service is sat out."""
    started = answered = time.monotonic()
    pause = FIRST_POLL
    while True:
        try:
            watched = get(watched)
            if on_progress:
                on_progress(watched)
            if watched.ended_at or until(watched):
                return watched
            answered = time.monotonic()
        except Unreachable:
            if time.monotonic() - answered > LONGEST_OUTAGE:
                raise
        if timeout is not None and time.monotonic() - started >= timeout:
            message = watched.message_with_place() if isinstance(watched, Tpu) else watched.message
            raise WaitTimeout(f"The wait timed out, and {watched.name} is still {watched.state}. {message}")
        time.sleep(pause)
        pause = min(1.2 * pause, SLOWEST_POLL)
