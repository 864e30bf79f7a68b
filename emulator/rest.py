"""The API over REST, as gcloud and Google's clients speak it, and the controls beside it."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from flask import Flask, Response, jsonify, request
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from emulator import routes
from emulator.cloud import Cloud
from emulator.controls import Controls
from emulator.errors import ApiError, known
from emulator.http import HttpCall, Json
from emulator.inspection import Inspection
from emulator.world import explain

_LONGEST_WAIT = 3600  # HTTP does not tell us the caller's deadline.


@contextmanager
def serving(cloud: Cloud, listener: socket.socket) -> Iterator[None]:
    """Serve with a thread for each request, so that one that hangs holds up no other."""
    stopping = threading.Event()
    host, port = listener.getsockname()[:2]
    server = make_server(
        host, port, _app(cloud, stopping), threaded=True, request_handler=_Quiet, fd=listener.fileno()
    )
    thread = threading.Thread(target=server.serve_forever, args=(0.1,), name="emulator-rest", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        server.shutdown()
        thread.join()


class _Quiet(WSGIRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        logging.getLogger(__name__).debug("%r %s", self.requestline, code)


def _app(cloud: Cloud, stopping: threading.Event) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = 4 * 2**20  # As for gRPC.
    verbs = ["GET", "POST", "PUT", "PATCH", "DELETE"]
    api = "/<any(v1, v2, v2alpha1, compute):api>/<path:path>"
    app.add_url_rule(api, "api", partial(_call, cloud, stopping), methods=verbs)
    for verb, methods in (("POST", vars(Controls)), ("GET", vars(Inspection))):
        for name in (name for name in methods if not name.startswith("_")):
            view = partial(_control, getattr(cloud, name))
            app.add_url_rule(f"/control/{name}", name, view, methods=[verb])
    app.register_error_handler(ApiError, lambda error: _response(*routes.refusal(error)))
    app.register_error_handler(HTTPException, lambda error: _response(*routes.http_refusal(error)))
    return app


def _body() -> dict[str, Any]:
    try:
        body = request.get_json(force=True) if request.get_data() else {}
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ApiError("INVALID_ARGUMENT", "The body must be a JSON object of ordinary depth")
    return body


def _call(cloud: Cloud, stopping: threading.Event, api: str, path: str) -> Response:
    def wait(delay: float) -> None:
        if stopping.wait(min(delay, _LONGEST_WAIT)) or delay > _LONGEST_WAIT:
            raise known("timeout")

    origin = request.host_url.rstrip("/")
    call = HttpCall(request.method, origin, request.path, request.args.to_dict(), _body(), wait)
    return _response(*routes.respond(cloud, call))


def _control(method: Any) -> Response:
    try:
        result = method(**(_body() if request.method == "POST" else request.args.to_dict()))
    except ValidationError as error:
        raise ApiError("INVALID_ARGUMENT", explain(error)) from None
    except ValueError as error:
        raise ApiError("INVALID_ARGUMENT", str(error)) from None
    return jsonify({} if result is None else result)


def _response(status: int, body: Json) -> Response:
    response = jsonify(body)
    response.status_code = status
    return response
