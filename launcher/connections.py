"""Keeps the web server's connections within a number, and what they buffer within a size.

When either runs out, the client that has kept the server waiting longest is dropped. So idle connections,
slow senders and slow readers can never keep a newcomer out.
"""

import asyncio
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

import structlog

log = structlog.get_logger()


class Connections:
    def __init__(self, most: int, most_bytes: int) -> None:
        self.most, self.most_bytes = most, most_bytes
        self.open: set[Connection] = set()
        self.buffered = 0
        self.awaited: OrderedDict[Connection, None] = OrderedDict()
        """Those whose client is to send or read next, the longest wait first."""

    def make_room(self) -> None:
        if len(self.open) > self.most:
            log.warning("web.too_many_connections", limit=self.most)
            next(iter(self.awaited)).drop()
        while self.buffered > self.most_bytes:
            slowest = next((connection for connection in self.awaited if connection.buffered), None)
            if slowest is None:
                break
            log.warning("web.buffers_full", limit=self.most_bytes)
            slowest.drop()


class Connection(asyncio.Protocol):
    """Stands between a socket and the protocol that speaks HTTP on it, and keeps the count."""

    def __init__(self, connections: Connections, http: asyncio.Protocol) -> None:
        self._all, self._http = connections, http
        self.buffered = 0

    def count(self, size: int) -> None:
        """Notes that so many more bytes are buffered, or fewer if it is negative."""
        if self in self._all.open:
            size = max(size, -self.buffered)
            self.buffered += size
            self._all.buffered += size
            self._all.make_room()

    @contextmanager
    def being_served(self) -> Iterator[None]:
        """Keeps the connection from being dropped while its client waits for our answer."""
        self._all.awaited.pop(self, None)
        try:
            yield
        finally:
            if self in self._all.open:
                self._all.awaited[self] = None

    def drop(self) -> None:
        self._forget()
        self._transport.abort()

    def _forget(self) -> None:
        self._all.open.discard(self)
        self._all.awaited.pop(self, None)
        self._all.buffered -= self.buffered
        self.buffered = 0

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.set_write_buffer_limits(0)  # a write ends only when none of it is buffered
        self._http.connection_made(transport)
        self._all.open.add(self)
        self._all.awaited[self] = None
        self._all.make_room()

    def data_received(self, data: bytes) -> None:
        self._http.data_received(data)
        self.count(len(data))

    def connection_lost(self, error: Exception | None) -> None:
        self._forget()
        self._http.connection_lost(error)

    def pause_writing(self) -> None:
        self._http.pause_writing()

    def resume_writing(self) -> None:
        self._http.resume_writing()
