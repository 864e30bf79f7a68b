"""How long hosts pause between pieces of output, so that all of them together cannot flood a process."""

import threading
from collections import OrderedDict
from datetime import datetime, timedelta

REPORTS_A_SECOND = 100
SHORTEST_PAUSE = 0.2
REMEMBERED = timedelta(seconds=30)


class Talkers:
    """The hosts that have lately sent output to this process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last_heard = OrderedDict[str, datetime]()

    def pause_for(self, host: str, now: datetime) -> float:
        """Notes that the host has sent output, and returns the seconds until it may send more."""
        with self._lock:
            self._last_heard[host] = now
            self._last_heard.move_to_end(host)
            while next(iter(self._last_heard.values())) < now - REMEMBERED:
                self._last_heard.popitem(last=False)
            return max(SHORTEST_PAUSE, len(self._last_heard) / REPORTS_A_SECOND)
