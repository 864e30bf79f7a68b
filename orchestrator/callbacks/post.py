"""One try at one receiver."""

import asyncio
import re
import socket
import ssl
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from http import HTTPStatus

import httpx

from orchestrator.model.receivers import objection
from orchestrator.settings import Settings

LONGEST_TRY = timedelta(seconds=15)


@dataclass(frozen=True)
class Miss:
    """Why a callback did not arrive, in words that leave out its URL, which is often a secret."""

    cause: str
    final: bool = False
    retry_after: timedelta = timedelta(0)


def post(url: str, body: str, headers: dict[str, str], settings: Settings) -> Miss | None:
    try:
        target = httpx.URL(url)
        request = httpx.Request("POST", target, content=body, headers=headers)
        found = socket.getaddrinfo(target.raw_host, None, type=socket.SOCK_STREAM)
    except (httpx.InvalidURL, UnicodeError):  # httpx is stricter about international names than we are
        return Miss("its URL is not valid", final=True)
    except OSError:
        return Miss("its host name was not found")
    objections = {
        str(ip): objection(str(ip), target.scheme, settings.callback_allow) for *_, (ip, *_) in found
    }
    addresses = [address for address, objected in objections.items() if not objected]
    if not addresses:
        return Miss(str(next(iter(objections.values()))), final=True)

    if target.userinfo:
        request = next(httpx.BasicAuth(target.username, target.password).auth_flow(request))
    seconds = deadline(settings).total_seconds()
    try:
        # Only a cancelled task gives a total deadline: a socket's time-out starts anew with each byte.
        return _judge(asyncio.run(asyncio.wait_for(_send(request, addresses, seconds), seconds)))
    except (TimeoutError, httpx.TimeoutException):
        return Miss(f"it did not answer within {seconds:g} seconds")
    except (httpx.TransportError, OSError) as error:
        untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
        return Miss("its certificate is not trusted" if untrusted else "the connection failed")


def deadline(settings: Settings) -> timedelta:
    return min(settings.call_timeout, LONGEST_TRY)


async def _send(request: httpx.Request, addresses: list[str], seconds: float) -> httpx.Response:
    """Connects to an address that was checked, so that a second look-up cannot give another.

    A bare transport follows no redirect, reads no proxy variable and logs no URL.
    """
    url = request.url
    request.extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": seconds / 3}}
    async with httpx.AsyncHTTPTransport(verify=_trust(), trust_env=False) as transport:
        while True:
            request.url = url.copy_with(host=addresses.pop(0))
            try:
                response = await transport.handle_async_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout):
                if addresses:
                    continue
                raise
            await response.aclose()  # the status is all that we need
            return response


def _judge(response: httpx.Response) -> Miss | None:
    if response.is_success:
        return None
    wait = re.fullmatch("[0-9]{1,6}", response.headers.get("retry-after", ""))
    return Miss(
        f"it answered {response.status_code}",
        final=response.status_code == HTTPStatus.GONE,
        retry_after=timedelta(seconds=int(wait[0]) if wait else 0),
    )


@cache
def _trust() -> ssl.SSLContext:
    return httpx.create_ssl_context()
