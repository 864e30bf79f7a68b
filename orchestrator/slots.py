"""A cap on the threads that may wait on one place, so that one that hangs cannot take them all."""

import threading
from collections import Counter
from collections.abc import Hashable
from contextlib import ExitStack

THREADS = 32
PER_PLACE = 6


class Slots:
    def __init__(self) -> None:
        self._taken: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    def take(self, place: Hashable, held: ExitStack, limit: int = PER_PLACE) -> bool:
        """Takes a slot until `held` is closed, or says at once that there is none."""
        with self._lock:
            if self._taken[place] >= limit:
                return False
            self._taken[place] += 1
        held.callback(self._give_back, place)
        return True

    def _give_back(self, place: Hashable) -> None:
        with self._lock:
            self._taken -= Counter([place])
