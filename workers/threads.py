"""The threads on which a worker waits for the network."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

# A thread is made only when none is idle. This many serve a hundred zones that all hang.
MOST_THREADS = 8192


class Threads:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(MOST_THREADS, "background")
        self._busy = 0
        self._changed = threading.Condition()

    def spawn(self, work: Callable[[], None]) -> None:
        with self._changed:
            self._busy += 1
        self._pool.submit(self._run, work)

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._busy)

    def _run(self, work: Callable[[], None]) -> None:
        try:
            work()
        finally:
            with self._changed:
                self._busy -= 1
                self._changed.notify_all()
