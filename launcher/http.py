"""The web part: the Flask app under waitress."""

import socket
import time
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from launcher.supervisor import Part
from orchestrator.yard import Yard
from web.app import create_app

THREADS = 8
MOST_CONNECTIONS = 500
# Far above the app's own limit, so that it is the app that refuses a large body, and says why.
LARGEST_BODY = 64 * 2**20
DRAIN_SECONDS = 5


def web_part(yard: Yard, listener: socket.socket) -> Part:
    settings, app = yard.settings, create_app(yard)
    options: dict[str, Any] = {}
    if (settings.public_url or "").startswith("https:"):
        app.config["SESSION_COOKIE_SECURE"] = True
        options["url_scheme"] = "https"
    if settings.trusted_proxy:
        options["trusted_proxy"] = settings.trusted_proxy
        options["trusted_proxy_count"] = settings.proxy_hops
        options["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-host x-forwarded-proto"
    sockets: dict[int, Any] = {}
    server: Any = create_server(
        app,
        map=sockets,
        sockets=[listener],
        threads=THREADS,
        connection_limit=MOST_CONNECTIONS,
        max_request_body_size=LARGEST_BODY,
        asyncore_use_poll=True,
        ident="tpuyard",
        **options,
    )

    def stop() -> None:
        """Takes no new connections, and answers the requests that it has."""
        server.accepting = False
        deadline = time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < deadline and any(map(_is_busy, list(server.active_channels.values()))):
            time.sleep(0.02)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(sockets))

    return Part("web", server.run, stop)


def _is_busy(channel: Any) -> bool:
    return bool(channel.request or channel.requests or channel.total_outbufs_len)


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
