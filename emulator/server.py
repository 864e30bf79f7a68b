"""Serves a `Cloud` on sockets."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Self

import grpc

from emulator.call import Endpoint
from emulator.cloud import Cloud
from emulator.errors import ApiError, known
from emulator.protos import Message
from emulator.rpcs import BY_PATH

# Threads start only when all others are busy, so calls that hang leave enough for the rest.
_MOST_THREADS = 10_000
_GRACE_SECONDS = 0.2  # With none, gRPC makes each connected client log an error.


@dataclass
class Server:
    address: str  # Of gRPC, as host:port.
    rest_url: str | None
    cloud: Cloud
    _parts: ExitStack

    @property
    def rest_address(self) -> str | None:
        return self.rest_url and self.rest_url.removeprefix("http://")

    def stop(self) -> None:
        self._parts.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()


def serve(cloud: Cloud, host: str = "127.0.0.1", port: int = 0, rest_port: int | None = 0) -> Server:
    """Serve in background threads. Port 0 picks a free one; a taken one raises `OSError`."""
    url_host = f"[{host}]" if ":" in host else host
    with ExitStack() as parts:
        rest_url = None
        if rest_port is not None:
            from emulator import rest

            listener = parts.enter_context(_listen(host, rest_port))
            parts.enter_context(rest.serving(cloud, listener))
            rest_url = f"http://{url_host}:{listener.getsockname()[1]}"

        _listen(host, port).close()  # Unlike gRPC, this says why a port cannot be had.
        threads = parts.enter_context(ThreadPoolExecutor(_MOST_THREADS, "emulator"))
        server = grpc.server(threads, [_Handlers(cloud)], options=[("grpc.so_reuseport", 0)])
        try:
            port = server.add_insecure_port(f"{url_host}:{port}")
        except RuntimeError as error:
            raise OSError(f"Cannot listen on {url_host}:{port}") from error
        server.start()
        parts.callback(lambda: server.stop(_GRACE_SECONDS).wait())
        return Server(f"{url_host}:{port}", rest_url, cloud, parts.pop_all())


def _listen(host: str, port: int) -> socket.socket:
    return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)


class _Handlers(grpc.GenericRpcHandler):
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._by_path: dict[str, grpc.RpcMethodHandler[Message, bytes]] = {
            path: grpc.unary_unary_rpc_method_handler(
                partial(self._handle, endpoint), endpoint.request_class.FromString
            )
            for path, endpoint in BY_PATH.items()
        }

    def service(self, details: grpc.HandlerCallDetails) -> "grpc.RpcMethodHandler[Message, bytes] | None":
        return self._by_path.get(details.method)

    def _handle(self, endpoint: Endpoint, request: Message, context: grpc.ServicerContext) -> bytes:
        try:
            call = self._cloud.receive(endpoint, request)
            if call.delay:
                given_up = threading.Event()
                if not context.add_callback(given_up.set) or given_up.wait(
                    min(call.delay, threading.TIMEOUT_MAX)
                ):
                    raise known("timeout")
            return bytes(self._cloud.answer(call).SerializeToString())
        except ApiError as error:
            context.set_trailing_metadata(error.trailers())
            context.abort(grpc.StatusCode[error.code], error.message)
