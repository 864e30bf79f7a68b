"""The web part: the Flask app on a listening socket."""

import socket

from launcher.proxy import behind_proxy
from launcher.server import server_part
from launcher.supervisor import Part
from orchestrator.context import Context
from web.app import MAX_BODY, create_app


def web_part(context: Context, listener: socket.socket) -> Part:
    app = create_app(context)
    https = (context.settings.public_url or "").startswith("https:")
    if https:
        app.config["SESSION_COOKIE_SECURE"] = True
    return server_part(behind_proxy(app, context.settings, "https" if https else "http"), listener, MAX_BODY)


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
