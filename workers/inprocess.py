"""The queue inside `tpuyard up`: Kombu's memory transport, changed to wake at each message, not to poll."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

LONGEST_WAIT_SECONDS = 0.2  # how long a worker can take to notice that it should stop

_changed = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _changed.set()

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        _changed.set()  # the worker has room for another


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        _changed.clear()
        try:
            self.cycle.get(self._deliver)  # type: ignore[union-attr]
        except Empty:
            _changed.wait(LONGEST_WAIT_SECONDS)
