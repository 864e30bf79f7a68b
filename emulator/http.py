"""One REST call, whatever carried it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import grpc
from google.api_core.exceptions import exception_class_for_grpc_status

Json = dict[str, Any]


@dataclass(frozen=True)
class HttpCall:
    verb: str
    origin: str  # The address that it was sent to, from which links in replies are made.
    path: str
    query: dict[str, str]
    body: Json
    wait: Callable[[float], None]  # Keeps the caller waiting that long, and raises if it gives up first.


def http_status(code: str) -> int:
    return int(exception_class_for_grpc_status(grpc.StatusCode[code]).code)
