"""Answers aiohttp's requests with a WSGI app.

The event loop reads a whole request and writes a whole reply, so no thread ever waits for a client.
"""

import asyncio
import sys
from concurrent.futures import Executor
from contextlib import closing
from io import BytesIO
from typing import Any, cast
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from aiohttp import HttpVersion11, web
from aiohttp.http import HttpProcessingError
from werkzeug.wsgi import ClosingIterator

from launcher.connections import Connection
from launcher.holding import HeldRequests
from web.holding import ENVIRON_KEY

# Up to this size a body is read to its end, so that its sender gets to see the app's refusal.
LARGEST_BODY = 64 * 2**20
BODY_SECONDS = 120


async def answer(
    request: web.BaseRequest, app: WSGIApplication, threads: Executor, held: HeldRequests, body_limit: int
) -> web.Response:
    """`body_limit` is the size above which the app refuses a body without reading it."""
    if request.transport is None:
        return web.Response(status=400)  # the client has left, so nobody reads it
    connection = cast(Connection, request.transport.get_protocol())
    body, size = await _read(request, connection, body_limit)
    with connection.being_served():
        loop, environ = asyncio.get_running_loop(), _environ(request, body, size)
        reply, reply_size = await loop.run_in_executor(threads, _call, app, environ)
    # A held request counts as idle, so that many of them cannot keep a newcomer out.
    if (hold := environ.get(ENVIRON_KEY)) and await held.wait(hold):
        with connection.being_served():
            reply, reply_size = await loop.run_in_executor(threads, _call, app, _environ(request, body, size))
    connection.count(reply_size)
    try:
        await reply.prepare(request)
        await reply.write_eof()
    except ConnectionError:  # the client has left
        reply.force_close()
    reply.body = None  # aiohttp keeps the reply for as long as the connection is idle
    connection.count(-_head_size(request) - len(body) - reply_size)
    return reply


async def _read(request: web.BaseRequest, connection: Connection, limit: int) -> tuple[bytes, int]:
    """The body as far as it is within the limit, and its whole size."""
    if (declared := request.content_length or 0) > LARGEST_BODY:
        raise web.HTTPRequestEntityTooLarge(limit, declared)
    if request.version == HttpVersion11 and request.headers.get("Expect", "").lower() == "100-continue":
        await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
    body, size = bytearray(), 0
    try:
        async with asyncio.timeout(BODY_SECONDS):
            while chunk := await request.content.readany():
                size += len(chunk)
                if size > LARGEST_BODY:
                    raise web.HTTPRequestEntityTooLarge(limit, size)
                if size > limit:
                    connection.count(-len(chunk))
                else:
                    body += chunk
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"The body did not arrive within {BODY_SECONDS} s.") from None
    except (web.RequestPayloadError, HttpProcessingError):
        raise web.HTTPBadRequest(text="The body is not valid HTTP.") from None
    return bytes(body), size


def _head_size(request: web.BaseRequest) -> int:
    line = len(f"{request.method} {request.raw_path} HTTP/1.1\r\n\r\n")
    return line + sum(len(name) + len(value) + len(": \r\n") for name, value in request.raw_headers)


def _environ(request: web.BaseRequest, body: bytes, size: int) -> WSGIEnvironment:
    environ: WSGIEnvironment = {}
    for name, value in request.raw_headers:
        if b"_" not in name:  # X_Forwarded_For would pass for X-Forwarded-For
            key, text = "HTTP_" + name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
            environ[key] = f"{environ[key]}, {text}" if key in environ else text
    environ.pop("HTTP_TRANSFER_ENCODING", None)  # the chunks are joined by now
    if environ.pop("HTTP_CONTENT_LENGTH", None) or size:
        environ["CONTENT_LENGTH"] = str(size)
    if "HTTP_CONTENT_TYPE" in environ:
        environ["CONTENT_TYPE"] = environ.pop("HTTP_CONTENT_TYPE")
    host, port = request.get_extra_info("sockname", ("", 0))[:2]
    return environ | {
        "REQUEST_METHOD": request.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(_as_sent(request.rel_url.raw_path)).decode("latin-1"),
        "QUERY_STRING": _as_sent(request.rel_url.raw_query_string).decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{request.version.major}.{request.version.minor}",
        "REMOTE_ADDR": request.remote,
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": BytesIO(body),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": False,
        "wsgi.run_once": False,
    }


def _as_sent(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _call(app: WSGIApplication, environ: WSGIEnvironment) -> tuple[web.Response, int]:
    """The app's reply, and the size of its body."""
    reply, written = web.Response(headers={"Server": "tpuyard"}), list[bytes]()

    def start_response(status: str, headers: list[tuple[str, str]], _: Any = None, /) -> Any:
        reply.set_status(int(status[:3]))
        reply.headers.extend(headers)
        return written.append

    with closing(ClosingIterator(app(environ, start_response))) as chunks:
        written.extend(chunks)
    reply.body = body = b"".join(written)
    return reply, len(body)
