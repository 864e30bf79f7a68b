"""A cap on the threads that may wait on one place, so that one that hangs cannot take them all."""

import threading
from collections import Counter
from collections.abc import Hashable
from contextlib import ExitStack
from datetime import datetime, timedelta

THREADS = 48  # a zone that hangs holds at most 16, so two leave a third of them free
PER_PLACE = 6


class Slots:
    def __init__(self) -> None:
        self._taken: Counter[Hashable] = Counter()
        self._full_since: dict[Hashable, datetime] = {}
        self._lock = threading.Lock()

    def take(self, place: Hashable, held: ExitStack, limit: int = PER_PLACE) -> bool:
        """Takes a slot until `held` is closed, or says at once that there is none."""
        with self._lock:
            if self._taken[place] >= limit:
                return False
            self._taken[place] += 1
        held.callback(self._give_back, place)
        return True

    def stuck_for(self, place: Hashable, now: datetime) -> timedelta:
        """How long callers have been turned away from this place, with no slot given back."""
        with self._lock:
            return now - (self._full_since.setdefault(place, now) if self._taken[place] else now)

    def _give_back(self, place: Hashable) -> None:
        with self._lock:
            self._taken -= Counter([place])
            self._full_since.pop(place, None)
