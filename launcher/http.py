"""The web part: the Flask app on a listening socket."""

import socket

from launcher.proxy import behind_proxy
from launcher.server import server_part
from launcher.supervisor import Part
from orchestrator.context import Context
from web.app import MAX_BODY, create_app


def web_part(context: Context, listener: socket.socket) -> Part:
    scheme = "https" if (context.settings.public_url or "").startswith("https:") else "http"
    return server_part(behind_proxy(create_app(context), context.settings, scheme), listener, MAX_BODY)


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
