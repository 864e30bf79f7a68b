"""The four ways in which a sender proves itself. Each raises `Unverified`, or returns."""

import base64
import hmac
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import requests
from cachecontrol import CacheControl
from google.auth import exceptions, jwt
from google.auth.transport.requests import Request
from google.oauth2 import id_token
from standardwebhooks import Webhook, WebhookVerificationError

from orchestrator.context import Context
from orchestrator.db.tables.hooks import HookRecord
from orchestrator.hooks.message import Message
from orchestrator.model.errors import Refusal

GOOGLE_ISSUERS = ("accounts.google.com", "https://accounts.google.com")


class Unverified(Refusal):
    status = 401


@dataclass(frozen=True)
class Token:
    """The secret itself, in a header, or else in a query parameter if the sender has one for it."""

    header: str = "authorization"
    parameter: str | None = None

    def __call__(self, context: Context, hook: HookRecord, message: Message) -> None:
        secrets = _secrets(context, hook)
        if self.parameter and self.parameter in message.query and not message.header(self.header):
            # The + of a secret that was pasted into an address arrives as a space.
            pasted = [secret.replace(b"+", b" ") for secret in secrets]
            _compare(f"{self.parameter} parameter", message.query[self.parameter].encode(), secrets + pasted)
        else:
            given = _bearer(message) if self.header == "authorization" else _required(message, self.header)
            _compare_header(self.header, given, secrets)


@dataclass(frozen=True)
class BodySignature:
    """An HMAC of the body, in hex or base64."""

    header: str

    def __call__(self, context: Context, hook: HookRecord, message: Message) -> None:
        given = _required(message, self.header).removeprefix("sha256=")
        digests = [hmac.digest(secret, message.body, "sha256") for secret in _secrets(context, hook)]
        encodings = [encode(digest) for digest in digests for encode in (base64.b64encode, _hex)]
        _compare_header(self.header, given, encodings)


@dataclass(frozen=True)
class TimedSignature:
    """An HMAC of an id, a recent time and the body, as in Standard Webhooks."""

    header: str = "webhook-signature"
    id_header: str = "webhook-id"
    time_header: str = "webhook-timestamp"
    base64_secret: bool = True

    def __call__(self, context: Context, hook: HookRecord, message: Message) -> None:
        headers = {
            "webhook-signature": _required(message, self.header),
            "webhook-id": _required(message, self.id_header),
            "webhook-timestamp": _required(message, self.time_header),
        }
        cause = "the secret is not a signing key"
        for secret in _secrets(context, hook):
            if self.base64_secret and not is_signing_key(secret.decode()):
                continue
            try:
                signer = Webhook(secret.decode() if self.base64_secret else secret)
                signer.verify(message.body, headers, json_parse=False)
                return
            except WebhookVerificationError as error:
                cause = str(error).lower()
        raise Unverified(f"The {self.header} header is not valid: {cause}.")


@dataclass(frozen=True)
class GoogleToken:
    """An ID token that Google signed for one service account. Any account can get one for our audience."""

    header: str = "authorization"

    def __call__(self, context: Context, hook: HookRecord, message: Message) -> None:
        token = _bearer(message)
        try:
            # The claims come first, so that not just anybody can make us fetch Google's keys.
            claims = jwt.decode(token, verify=False)
            if claims.get("email") != hook.service_account or claims.get("email_verified") is not True:
                raise Unverified("The token is not of the hook's service_account.")
            if claims.get("aud") != hook.audience or claims.get("iss") not in GOOGLE_ISSUERS:
                raise Unverified("The token is not one of Google's for the hook's audience.")
            keys = context.settings.google_keys_url
            id_token.verify_token(token, _cached_fetch(), hook.audience, keys, clock_skew_in_seconds=60)
        except exceptions.TransportError:
            raise Unverified("Google's public keys could not be fetched.") from None
        except (exceptions.GoogleAuthError, RecursionError, TypeError, ValueError):
            raise Unverified("The token is malformed, has expired or was not signed by Google.") from None


Verifier = Token | BodySignature | TimedSignature | GoogleToken


def is_signing_key(secret: str) -> bool:
    text = secret.removeprefix("whsec_")
    try:
        return bool(base64.b64decode(text + "=" * (-len(text) % 4), validate=True))
    except ValueError:
        return False


def _secrets(context: Context, hook: HookRecord) -> list[bytes]:
    overlapping = hook.old_secret_until and context.clock() < hook.old_secret_until
    return [secret.encode() for secret in (hook.secret, hook.old_secret if overlapping else None) if secret]


def _required(message: Message, header: str) -> str:
    if not message.header(header):
        raise Unverified(f"The {header} header is missing.")
    return message.header(header)


def _bearer(message: Message) -> str:
    scheme, _, token = _required(message, "authorization").partition(" ")
    if scheme.lower() != "bearer":
        raise Unverified("The authorization header must begin with Bearer.")
    return token.strip()


def _compare_header(header: str, given: str, expected: list[bytes]) -> None:
    # HTTP servers hand a header's bytes over as Latin-1.
    _compare(f"{header} header", given.encode("latin-1", "replace"), expected)


def _compare(what: str, given: bytes, expected: list[bytes]) -> None:
    if not any(hmac.compare_digest(given, each) for each in expected):
        raise Unverified(f"The {what} does not match the hook's secret.")


def _hex(digest: bytes) -> bytes:
    return digest.hex().encode()


@cache
def _cached_fetch() -> Any:
    return partial(Request(CacheControl(requests.Session())), timeout=5)
