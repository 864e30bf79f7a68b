"""The API over REST, as gcloud and Google's clients speak it, and the controls beside it."""

import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import grpc
from flask import Flask, Response, jsonify, request
from google.api_core.exceptions import exception_class_for_grpc_status
from pydantic import ValidationError
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from emulator import transcoding
from emulator.call import Endpoint
from emulator.cloud import Cloud
from emulator.controls import Controls
from emulator.errors import ApiError, known
from emulator.inspection import Inspection
from emulator.rpcs import ENDPOINTS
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
    for endpoint in ENDPOINTS:
        route = f"/{endpoint.version}/projects/<project>/locations{endpoint.rpc.path}"
        view = partial(_call, cloud, stopping, endpoint)
        app.add_url_rule(
            route, f"{endpoint.version} {endpoint.rpc.method}", view, methods=[endpoint.rpc.verb]
        )
    for verb, methods in (("POST", vars(Controls)), ("GET", vars(Inspection))):
        for name in (name for name in methods if not name.startswith("_")):
            view = partial(_control, getattr(cloud, name))
            app.add_url_rule(f"/control/{name}", name, view, methods=[verb])
    app.register_error_handler(ApiError, _error)
    app.register_error_handler(HTTPException, _http_error)
    return app


def _body() -> dict[str, Any]:
    try:
        body = request.get_json(force=True) if request.get_data() else {}
    except RecursionError:
        body = None
    if not isinstance(body, dict):
        raise ApiError("INVALID_ARGUMENT", "The body must be a JSON object of ordinary depth")
    return body


def _call(
    cloud: Cloud, stopping: threading.Event, endpoint: Endpoint, project: str, zone: str = "", id: str = ""
) -> Response:
    name = f"projects/{project}" + (f"/locations/{zone}" if zone else "")
    if id:
        name += f"/{endpoint.rpc.path.split('/')[2]}/{id}"
    body = _body()
    flex_start_seconds = (
        transcoding.take_provisioning_model(body) if endpoint.rpc.body == "queued_resource" else None
    )
    call = cloud.receive(endpoint, transcoding.to_request(endpoint, name, request.args.to_dict(), body))
    call.flex_start_seconds = flex_start_seconds
    if call.delay and (stopping.wait(min(call.delay, _LONGEST_WAIT)) or call.delay > _LONGEST_WAIT):
        raise known("timeout")
    return jsonify(transcoding.to_json(cloud.answer(call)))


def _control(method: Any) -> Response:
    try:
        result = method(**(_body() if request.method == "POST" else request.args.to_dict()))
    except ValidationError as error:
        raise ApiError("INVALID_ARGUMENT", explain(error)) from None
    except ValueError as error:
        raise ApiError("INVALID_ARGUMENT", str(error)) from None
    return jsonify({} if result is None else result)


def _error(error: ApiError, http_status: int | None = None) -> tuple[Response, int]:
    status = http_status or int(exception_class_for_grpc_status(grpc.StatusCode[error.code]).code)
    body = transcoding.to_json(error.status()) | {"code": status, "status": error.code}
    return jsonify(error=body), status


def _http_error(error: HTTPException) -> tuple[Response, int]:
    code = {404: "NOT_FOUND", 405: "UNIMPLEMENTED", 500: "INTERNAL"}.get(error.code or 0, "INVALID_ARGUMENT")
    why = "The body is not valid JSON" if error.code == 400 else error.description or error.name
    return _error(ApiError(code, why), error.code)
