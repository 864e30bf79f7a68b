"""Shows the app the client, host and scheme that the trusted proxy saw."""

from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from orchestrator.settings import Settings

_FORWARDED = {
    "HTTP_X_FORWARDED_FOR": "REMOTE_ADDR",
    "HTTP_X_FORWARDED_HOST": "HTTP_HOST",
    "HTTP_X_FORWARDED_PROTO": "wsgi.url_scheme",
}


def behind_proxy(app: WSGIApplication, settings: Settings, scheme: str) -> WSGIApplication:
    """`scheme` holds unless the proxy names another."""

    def forwarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        trusted = settings.trusted_proxy in ("*", environ["REMOTE_ADDR"])
        environ["wsgi.url_scheme"] = scheme
        for header, key in _FORWARDED.items():
            if (values := environ.pop(header, "")) and trusted:
                # Each proxy appends a value. Any before those of our proxies came from the client.
                environ[key] = values.split(",")[-settings.proxy_hops :][0].strip()
        secure = environ["wsgi.url_scheme"].lower() == "https"
        environ["wsgi.url_scheme"] = "https" if secure else "http"
        return app(environ, start_response)

    return forwarded
