"""JSON over HTTP, for those of Google's APIs that we do not reach by gRPC."""

from collections.abc import Callable, Mapping
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import requests
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import AuthorizedSession
from google.rpc import code_pb2
from requests.adapters import HTTPAdapter
from werkzeug.http import parse_date

from orchestrator.backends.credentials import CHECK_CREDENTIALS, find_credentials
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.settings import Settings

Json = dict[str, Any]

MOST_CONNECTIONS = 64  # kept open for each host
NO_REST_HOST = "TPU_EMULATOR_HOST is set, so this needs the emulator's REST side: set TPU_EMULATOR_REST_HOST."


class Api(NamedTuple):
    host: str
    classify: Callable[[int, Json], Failure]
    """From a refusal's HTTP status and its `error` object."""


class Rest:
    """With an emulator in the settings, every call goes to it, without credentials, or is not sent at all."""

    def __init__(
        self,
        settings: Settings,
        session: requests.Session | None = None,
        count: Callable[[str, str], None] = lambda method, status: None,
    ) -> None:
        self._settings, self._given, self._count = settings, session, count
        self.google_time: datetime | None = None
        """What Google's clock showed in its last reply."""

    @property
    def available(self) -> bool:
        return bool(self._settings.emulator_rest_host or not self._settings.emulator_host)

    def call(
        self,
        api: Api,
        method: str,
        verb: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Json | None = None,
    ) -> Json:
        """The reply, or a `CloudError`. `method` names the call in our metrics."""
        if not self.available:
            raise CloudError(Failure(Cause.REFUSED, NO_REST_HOST))
        emulator, timeout = self._settings.emulator_rest_host, self._settings.call_timeout.total_seconds()
        origin = f"http://{emulator}" if emulator else f"https://{api.host}"
        try:
            response = self._session.request(
                verb, origin + path, params=query, json=body, timeout=timeout, allow_redirects=False
            )
        except GoogleAuthError as error:
            self._count(method, "UNAUTHENTICATED")
            message = f"No token could be had: {str(error)[:500]}. {CHECK_CREDENTIALS}"
            raise CloudError(Failure(Cause.UNAUTHENTICATED, message)) from error
        except requests.RequestException as error:
            late = isinstance(error, requests.Timeout)
            self._count(method, "DEADLINE_EXCEEDED" if late else "UNAVAILABLE")
            why = "did not answer in time" if late else f"cannot be reached ({type(error).__name__})"
            raise CloudError(Failure(Cause.UNAVAILABLE, f"{emulator or api.host} {why}.", True)) from error

        self.google_time = parse_date(response.headers.get("Date"))
        reply, status = _object(response), response.status_code
        if status == requests.codes.ok and reply is not None:
            self._count(method, "OK")
            return reply
        refusal = (reply or {}).get("error")
        if not isinstance(refusal, dict):  # a proxy's page, whose 404 would not mean that a resource is gone
            self._count(method, "UNAVAILABLE")
            message = f"{emulator or api.host} answered HTTP {status}, in a form that is not the API's."
            raise CloudError(Failure(Cause.UNAVAILABLE, message, True))
        self._count(method, code_pb2.Code.Name(code_of(status, refusal)))
        raise CloudError(api.classify(status, refusal))

    @cached_property
    def _session(self) -> requests.Session:
        if self._given:
            return self._given
        if self._settings.emulator_rest_host:
            session = requests.Session()
            session.trust_env = False  # no proxy, and no passwords from .netrc
        else:
            session = AuthorizedSession(find_credentials())
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(pool_maxsize=MOST_CONNECTIONS))
        return session


_CODES = {
    400: "INVALID_ARGUMENT",
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    409: "ALREADY_EXISTS",
    412: "FAILED_PRECONDITION",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    501: "UNIMPLEMENTED",
    502: "UNAVAILABLE",
    503: "UNAVAILABLE",
    504: "DEADLINE_EXCEEDED",
}


def code_of(status: int, error: Json) -> int:
    """The gRPC code of a refusal. Older APIs state none, and then the HTTP status stands for it."""
    stated = error.get("status")
    known = stated in code_pb2.Code.keys()  # noqa: SIM118 (it is no dict)
    return int(code_pb2.Code.Value(str(stated) if known else _CODES.get(status, "UNKNOWN")))


def _object(response: requests.Response) -> Json | None:
    try:
        reply = response.json()
    except ValueError:
        return None
    return reply if isinstance(reply, dict) else None
