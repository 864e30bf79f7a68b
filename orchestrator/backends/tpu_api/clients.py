"""Google's clients for the three API versions, on one channel."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from google.api_core.exceptions import GoogleAPICallError
from google.cloud import tpu_v1, tpu_v2, tpu_v2alpha1
from google.cloud.tpu_v1.services.tpu.transports import TpuGrpcTransport as V1Transport
from google.cloud.tpu_v2.services.tpu.transports import TpuGrpcTransport as V2Transport
from google.cloud.tpu_v2alpha1.services.tpu.transports import TpuGrpcTransport as AlphaTransport

from orchestrator.backends.credentials import find_credentials
from orchestrator.backends.tpu_api.errors import classify
from orchestrator.model.failure import CloudError
from orchestrator.settings import Settings

_OPTIONS = [
    # A page of nodes carries their startup scripts.
    ("grpc.max_receive_message_length", -1),
    # By default gRPC would wait up to two minutes to reconnect after an outage.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # Without pings, every call on a connection that a firewall has dropped would wait out its deadline.
    ("grpc.keepalive_time_ms", 300_000),
    ("grpc.keepalive_timeout_ms", 20_000),
]


class Clients:
    def __init__(self, channel: grpc.Channel) -> None:
        self.v1 = tpu_v1.TpuClient(transport=V1Transport(channel=channel))
        self.v2 = tpu_v2.TpuClient(transport=V2Transport(channel=channel))
        self.alpha = tpu_v2alpha1.TpuClient(transport=AlphaTransport(channel=channel))


def open_channel(settings: Settings) -> grpc.Channel:
    """Connects at the first call, not here."""
    if settings.emulator_host:
        return grpc.insecure_channel(settings.emulator_host, [*_OPTIONS, ("grpc.enable_http_proxy", 0)])
    channel: grpc.Channel = V2Transport.create_channel(credentials=find_credentials(), options=_OPTIONS)
    return channel


class CountCalls(grpc.UnaryUnaryClientInterceptor):
    """Tells `count` the method and the status of every call."""

    def __init__(self, count: Callable[[str, str], None]) -> None:
        self._count = count

    def intercept_unary_unary(self, continuation: Any, client_call_details: Any, request: Any) -> Any:
        outcome = continuation(client_call_details, request)
        self._count(client_call_details.method.rpartition("/")[2], outcome.code().name)
        return outcome


@contextmanager
def as_cloud_errors() -> Iterator[None]:
    """Turns the client's exceptions into `CloudError`."""
    try:
        yield
    except GoogleAPICallError as error:
        status = error.grpc_status_code or grpc.StatusCode.UNKNOWN
        raise CloudError(classify(status.value[0], error.message)) from error
