"""Serves a WSGI app with aiohttp: an event loop holds the connections, and a few threads run the app."""

import asyncio
import logging
import resource
import socket
from concurrent.futures import Future, ThreadPoolExecutor
from wsgiref.types import WSGIApplication

import uvloop
from aiohttp import web
from aiohttp.http import HttpProcessingError

from launcher import wsgi
from launcher.connections import Connection, Connections
from launcher.holding import HeldRequests
from launcher.supervisor import Part

THREADS = 8
MOST_CONNECTIONS = 4096
MOST_BUFFERED = 128 * 2**20
LONGEST_LINE = 64 * 2**10
IDLE_SECONDS = 120
DRAIN_SECONDS = 5

_server_log = logging.getLogger(__name__)
# A request that is not HTTP gets a 400. Its traceback would quote it, with any token that it holds.
_server_log.addFilter(lambda line: not (line.exc_info and isinstance(line.exc_info[1], HttpProcessingError)))


def server_part(app: WSGIApplication, listener: socket.socket, body_limit: int) -> Part:
    """Once stopped, it takes no new requests, and answers the requests that it has."""
    stopped: Future[None] = Future()
    connections = Connections(_room_for_connections(), MOST_BUFFERED)
    threads = ThreadPoolExecutor(THREADS, "web")
    held = HeldRequests(threads)
    under_way: set[asyncio.Task[object]] = set()

    async def handle(request: web.BaseRequest) -> web.Response:
        if stopped.done():  # begun now, its work might be done and its answer cut off
            refusal = web.Response(status=503, text="tpuyard is stopping.", headers={"Retry-After": "2"})
            refusal.force_close()
            return refusal
        task = asyncio.current_task()
        assert task
        under_way.add(task)
        try:
            return await wsgi.answer(request, app, threads, held, body_limit)
        finally:
            under_way.remove(task)

    async def serve() -> None:
        http = web.Server(
            handle,
            handler_cancellation=True,  # a request that still waits for a thread goes with its client
            access_log=None,
            logger=_server_log,
            auto_decompress=False,
            keepalive_timeout=IDLE_SECONDS,
            lingering_time=0,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )
        server = await asyncio.get_running_loop().create_server(
            lambda: Connection(connections, http()), sock=listener, backlog=MOST_CONNECTIONS
        )
        await asyncio.wrap_future(stopped)
        server.close()
        held.close()
        if under_way:
            await asyncio.wait(under_way, timeout=DRAIN_SECONDS)
        for connection in list(connections.open):
            connection.drop()
        threads.shutdown(wait=False, cancel_futures=True)

    return Part("web", lambda: uvloop.run(serve()), lambda: stopped.set_result(None))


def _room_for_connections() -> int:
    """Raises the limit on open files, and leaves half of them to the database and to calls that go out."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * MOST_CONNECTIONS
    files = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < files:
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, hard))
    return files // 2
