"""A gRPC channel and an HTTP session straight into a `Cloud`, with no socket, thread or sleep."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple, NoReturn
from urllib.parse import parse_qsl, unquote, urlsplit

import grpc
import requests
from requests.adapters import BaseAdapter
from werkzeug.http import http_date

from emulator import routes
from emulator.cloud import Cloud
from emulator.errors import ApiError, known
from emulator.http import HttpCall, Json
from emulator.rpcs import BY_PATH


class InProcessChannel(grpc.Channel):
    """Give it to `TpuGrpcTransport(channel=...)`.

    `wait`, if given, is told the seconds that a delayed or hanging call would have taken, so that it can
    move a virtual clock.
    """

    def __init__(self, cloud: Cloud, wait: Callable[[float], object] | None = None) -> None:
        self._cloud = cloud
        self._wait = wait

    def unary_unary(
        self,
        method: str,
        request_serializer: Any = None,
        response_deserializer: Any = None,
        _registered_method: bool | None = False,
    ) -> Any:
        return _Method(self, method, request_serializer or bytes, response_deserializer or bytes)

    def send(self, path: str, payload: bytes, timeout: float | None) -> bytes:
        endpoint = BY_PATH.get(path)
        if endpoint is None:
            raise ApiError("UNIMPLEMENTED", "Method not found!")
        call = self._cloud.receive(endpoint, endpoint.request_class.FromString(payload))
        if call.delay and not _waits_out(call.delay, timeout, self._wait):
            raise known("timeout")
        return bytes(self._cloud.answer(call).SerializeToString())

    def _unsupported(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotImplementedError("An in-process channel makes only unary calls, and is always connected")

    unary_stream = stream_unary = stream_stream = subscribe = unsubscribe = _unsupported

    def close(self) -> None:
        """There is nothing to close."""

    def __enter__(self) -> "InProcessChannel":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


@dataclass
class _Method:
    channel: InProcessChannel
    path: str
    serialize: Callable[[Any], bytes]
    deserialize: Callable[[bytes], Any]

    def __call__(self, request: Any, timeout: float | None = None, **options: Any) -> Any:
        try:
            return self.deserialize(self.channel.send(self.path, self.serialize(request), timeout))
        except ApiError as error:
            raise _Failure(error) from None

    def with_call(self, request: Any, timeout: float | None = None, **options: Any) -> tuple[Any, "_Ended"]:
        return self(request, timeout), _Ended()


class _Ended(grpc.Call):
    """A call that is over, as the client's interceptors expect to see it."""

    error: ApiError | None = None

    def code(self) -> grpc.StatusCode:
        return grpc.StatusCode[self.error.code if self.error else "OK"]

    def details(self) -> str:
        return self.error.message if self.error else ""

    def initial_metadata(self) -> Any:
        return ()

    def trailing_metadata(self) -> Any:
        return tuple(map(_Metadatum._make, self.error.trailers())) if self.error else ()

    def is_active(self) -> bool:
        return False

    def time_remaining(self) -> float:
        return 0

    def cancel(self) -> bool:
        return False

    def add_callback(self, callback: Callable[[], None]) -> bool:
        return False


class _Metadatum(NamedTuple):
    key: str
    value: bytes


class _Failure(_Ended, grpc.RpcError):
    def __init__(self, error: ApiError) -> None:
        super().__init__(f"{error.code}: {error.message}")
        self.error = error

    def result(self, timeout: float | None = None) -> NoReturn:
        raise self

    def exception(self, timeout: float | None = None) -> Exception:
        return self


def in_process_session(cloud: Cloud, wait: Callable[[float], object] | None = None) -> requests.Session:
    """A session whose calls, to whatever address, go to the REST side of `cloud`. `wait` is as above."""
    return InProcessAdapter(cloud, wait).session()


class InProcessAdapter(BaseAdapter):
    def __init__(self, cloud: Cloud, wait: Callable[[float], object] | None = None) -> None:
        self._cloud = cloud
        self._wait = wait

    def session(self) -> requests.Session:
        session = requests.Session()
        session.trust_env = False
        for scheme in ("http://", "https://"):
            session.mount(scheme, self)
        return session

    def send(  # type: ignore[override]
        self, request: requests.PreparedRequest, timeout: float | None = None, **options: Any
    ) -> requests.Response:
        def wait(delay: float) -> None:
            if not _waits_out(delay, timeout, self._wait):
                raise requests.ReadTimeout

        url = urlsplit(str(request.url))
        origin, body = f"{url.scheme}://{url.netloc}", json.loads(request.body or "{}")
        call = HttpCall(
            str(request.method), origin, unquote(url.path), dict(parse_qsl(url.query)), body, wait
        )
        response = requests.Response()
        response.status_code, reply = self.exchange(call, timeout)
        response.raw, response.encoding = BytesIO(json.dumps(reply).encode()), "utf-8"
        response.headers["Date"] = http_date(self._cloud.now)
        response.request, response.url = request, url.geturl()
        return response

    def exchange(self, call: HttpCall, timeout: float | None) -> tuple[int, Json]:
        return routes.respond(self._cloud, call)

    def close(self) -> None:
        """There is nothing to close."""


def _waits_out(delay: float, timeout: float | None, wait: Callable[[float], object] | None) -> bool:
    """Lets a call's delay pass, and tells whether its caller is still there."""
    deadline = math.inf if timeout is None else timeout
    if wait and (waited := min(delay, deadline)) < math.inf:
        wait(waited)
    return delay < deadline
