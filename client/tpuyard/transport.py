"""HTTP to the service. A call is repeated only when repeating it can do no harm."""

import json
import random
import time
from collections.abc import Iterator
from itertools import count
from typing import Any
from urllib.parse import quote

import httpx

from tpuyard import errors
from tpuyard.config import Server

LEAST_TRIES = 3
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 5.0
LONGEST_OUTAGE = 600.0  # that a wait sits out
PAGE_SIZE = 500

# A proxy from the environment could not reach a service on this machine, and would see the token.
_DIRECT = dict.fromkeys(["all://localhost", "all://127.0.0.1", "all://[::1]"])
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_REFUSALS = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    422: errors.Invalid,
}


def path_of(*parts: object) -> str:
    """Whatever a part holds, it stays one segment of the path."""
    segments = [quote(str(part).strip(), safe="", errors="replace") for part in parts]
    if not all(segment.strip(".") for segment in segments):
        raise errors.NotFound("A name cannot be empty, or nothing but dots.", 404)
    return "/" + "/".join(segments)


class Api:
    """The REST API as plain JSON. Paths are relative to `/api/v1`. Safe to share between threads."""

    def __init__(self, server: Server, patience: float, transport: httpx.BaseTransport | None = None) -> None:
        self.url, self.patience = server.url, patience
        try:
            self._http = httpx.Client(
                base_url=f"{server.url}/api/v1",
                headers={"Authorization": f"Bearer {server.token}", "Content-Type": "application/json"},
                timeout=httpx.Timeout(40, connect=5),
                transport=transport,
                mounts=_DIRECT,
            )
        except httpx.InvalidURL as error:
            raise errors.NotConfigured(f"{server.url} is not a valid address: {error}") from None

    def close(self) -> None:
        self._http.close()

    def call(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: dict[str, Any] | None = None,
        key: str | None = None,
        repeatable: bool = False,
        patience: float | None = None,
    ) -> Any:
        """Keeps trying for `patience` seconds. Reads and calls with an idempotency `key` are repeatable."""
        if key and not (key.isprintable() and key == key.strip()):
            raise errors.Invalid("An idempotency key must be one line of text, with no space around it.", 422)
        request = self._http.build_request(
            method,
            path,
            content=body if body is None or isinstance(body, bytes) else json.dumps(body),
            params={name: value for name, value in (query or {}).items() if value is not None},
            headers={b"Idempotency-Key": key.encode()} if key else None,
        )
        repeatable = repeatable or bool(key) or method in ("GET", "PUT")
        deadline = time.monotonic() + (self.patience if patience is None else patience)
        may_have_landed, pause = False, FIRST_PAUSE
        for tries in count(1):
            try:
                response = self._http.send(request)
            except httpx.RequestError as error:
                trouble = str(error) or type(error).__name__
                may_have_landed |= not isinstance(error, _NEVER_SENT)
            else:
                if _is_final(response):
                    return self._answer(response)
                trouble = _problem(response).get("detail") or _status(response)
                may_have_landed |= response.status_code != 429
            if (may_have_landed and not repeatable) or (tries >= LEAST_TRIES and time.monotonic() > deadline):
                break
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, LONGEST_PAUSE)
        failure = f"No usable answer from {self.url}: {trouble.rstrip('.')}."
        if may_have_landed and method != "GET":
            raise errors.OutcomeUnknown(
                f"{failure} The change may have been made: look before you repeat it."
            )
        raise errors.Unreachable(f"{failure} Check the address, and that the service is running.")

    def items(self, path: str, **query: Any) -> Iterator[Any]:
        """Everything in a list, page after page."""
        query.setdefault("limit", PAGE_SIZE)
        while True:
            page = self.call("GET", path, query=query)
            yield from page["items"]
            if not page.get("next"):
                return
            query["cursor"] = page["next"]

    def _answer(self, response: httpx.Response) -> Any:
        status, problem = response.status_code, _problem(response)
        if status == 204:
            return None
        if response.is_success and response.headers.get("content-type", "").startswith("text/csv"):
            return response.content
        if response.is_success and isinstance(answer := _json(response), dict):
            return answer
        if "detail" not in problem:
            moved = f", pointing to {response.headers['location']}" if response.has_redirect_location else ""
            raise errors.Refused(
                f"{self.url} answered {_status(response)}{moved}, not as tpuyard would. Check the address.",
                status,
            )
        fields = problem.get("errors") or {}
        message = "; ".join(f"{name}: {fault}" for name, fault in fields.items()) or problem["detail"]
        if status == 401:
            message = f"{self.url} does not accept this token. Set TPUYARD_TOKEN, or run `tpuyard login`."
        raise _REFUSALS.get(status, errors.Refused)(message, status, fields)


def _is_final(response: httpx.Response) -> bool:
    if response.status_code == 502:  # a proxy's may pass, but the service's own means that Google said no
        return "detail" in _problem(response)
    return response.status_code < 500 and response.status_code != 429


def _status(response: httpx.Response) -> str:
    return f"{response.status_code} {response.reason_phrase}"


def _problem(response: httpx.Response) -> dict[str, Any]:
    found = "problem+json" in response.headers.get("content-type", "") and _json(response)
    return found if isinstance(found, dict) else {}


def _json(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None
