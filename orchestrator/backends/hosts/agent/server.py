"""HTTP calls to the service and to the metadata server."""

from __future__ import annotations

from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from urllib.parse import urlsplit


class Refused(Exception):
    """A server has answered with an error."""

    def __init__(self, path: str, status: int) -> None:
        super().__init__(f"{path} answered {status}")
        self.status = status


class Server:
    """A connection that is kept between calls. It uses no proxy and follows no redirect."""

    def __init__(self, url: str, headers: dict[str, str], timeout: float) -> None:
        address = urlsplit(url)
        kind = HTTPSConnection if address.scheme == "https" else HTTPConnection
        self.connection = kind(address.netloc, timeout=timeout)
        self.prefix, self.headers = address.path.rstrip("/"), headers

    def call(self, method: str, path: str, body: str | None = None) -> HTTPResponse:
        reused = self.connection.sock is not None
        try:
            self.connection.request(method, self.prefix + path, body and body.encode(), self.headers)
            reply = self.connection.getresponse()
        except (OSError, HTTPException):
            self.close()
            if reused:  # the server may have closed it meanwhile, and every call can be repeated
                return self.call(method, path, body)
            raise
        if reply.status != 200:
            reply.close()
            self.close()
            raise Refused(path.partition("?")[0], reply.status)
        return reply

    def close(self) -> None:
        self.connection.close()
