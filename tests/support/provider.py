"""A real OpenID Connect provider on a loopback port."""

from contextlib import contextmanager
from operator import attrgetter

import pytest
from authlib.oauth2.rfc6749 import OAuth2Request
from oidc_provider_mock import run_server_in_thread
from oidc_provider_mock._app import OpenIDCode

OIDC = {"oidc_client_id": "console", "oidc_client_secret": "secret", "oidc_domains": "@Lab.example"}


@contextmanager
def provider(*users):
    """Yields the issuer's address."""
    with pytest.MonkeyPatch.context() as patch:
        _fit_to_authlib(patch)
        with run_server_in_thread(require_nonce=True, user_claims=users) as server:
            yield f"http://127.0.0.1:{server.server_port}"


def _fit_to_authlib(patch):
    """The provider's last release for Python 3.11 was written for an older server side of Authlib.

    The console uses only Authlib's client side, which this leaves alone.
    """
    for name in ("redirect_uri", "data"):
        patch.setattr(OAuth2Request, name, property(attrgetter(f"payload.{name}")), raising=False)
    patch.setattr(OpenIDCode, "get_client_claims", lambda code, _: {"iss": code.get_jwt_config(None)["iss"]})
    patch.setattr(OpenIDCode, "resolve_client_private_key", lambda code, _: code.get_jwt_config(None)["key"])
