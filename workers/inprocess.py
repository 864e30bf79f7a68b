"""The queue inside `tpuyard up`: Kombu's memory transport, woken by each message where that one polls."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

PATIENCE_SECONDS = 0.2  # how long a worker can take to notice that it should stop

_news = threading.Event()


class Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _news.set()

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        _news.set()  # the worker has room for another


class Transport(memory.Transport):
    Channel = Channel

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:  # type: ignore[override]
        _news.clear()
        try:
            self.cycle.get(self._deliver)  # type: ignore[union-attr]
        except Empty:
            _news.wait(PATIENCE_SECONDS)
