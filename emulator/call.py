"""One RPC, and one call of it."""

from collections.abc import Callable
from dataclasses import dataclass

from emulator import protos
from emulator.errors import ApiError
from emulator.faults import Fault, Faulty
from emulator.names import Name
from emulator.protos import Message
from emulator.state import State


@dataclass(frozen=True)
class Rpc:
    method: str
    versions: str
    verb: str
    path: str  # What follows /{version}/projects/{project}/locations in its URL.
    handler: Callable[[State, "Call"], Message]
    body: str = ""  # The request's field that a REST body fills, or * for the whole request.
    operation: str = ""  # The verb of the operation that it starts.


@dataclass(frozen=True)
class Endpoint:
    """An RPC in one version of the API."""

    rpc: Rpc
    version: str
    path: str  # Its name in gRPC.
    request_class: Message
    name_field: str  # Where a request names its subject.

    @property
    def service_version(self) -> str:
        """The version of the Tpu service, or "" for Operations and Locations, which all versions share."""
        return self.version if self.path.startswith("/google.cloud.tpu.") else ""


@dataclass(slots=True)
class Call(Faulty):
    endpoint: Endpoint
    request: Message
    name: Name
    fault: Fault | None = None
    error: ApiError | None = None  # The fault's.
    flex_start_seconds: float | None = None  # Only REST can ask for this.
    run_ends_at: float | None = None  # Of the flex-start run that a get found. Only REST can show this.

    @property
    def version(self) -> str:
        return self.endpoint.version

    def reply(self, kind: str, /, **fields: object) -> Message:
        return protos.message_class(self.version, kind)(**fields)
