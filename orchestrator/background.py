"""Work that waits on the network runs beside its task, so that a place that hangs holds up no other."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable

Work = Callable[[], None]
Spawn = Callable[[Work], None]
"""Runs work beside its caller. A worker gives it a thread."""


def at_once(work: Work) -> None:
    """For a process that is no worker: the caller does the work itself."""
    work()


class Background:
    def __init__(self, spawn: Spawn = at_once) -> None:
        self.spawn = spawn
        self._running = Counter[Hashable]()
        self._lock = threading.Lock()

    def start(self, key: Hashable, work: Work, limit: int = 1) -> None:
        """Starts the work, unless `limit` with the same key are running. Its row then falls due again."""
        with self._lock:
            if self._running[key] >= limit:
                return
            self._running[key] += 1

        def run() -> None:
            try:
                work()
            finally:
                with self._lock:
                    self._running -= Counter([key])

        self.spawn(run)
