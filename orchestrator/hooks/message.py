"""A delivery as it arrives, and the payload in it."""

import base64
import codecs
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote

from orchestrator.model.errors import Invalid

_FORM = re.compile(rb"[\w.%+-]+=")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


@dataclass(frozen=True)
class Message:
    headers: Mapping[str, str]
    """With names in lower case."""
    body: bytes
    query: Mapping[str, str] = field(default_factory=dict)

    def header(self, name: str) -> str:
        return self.headers.get(name, "").strip()


@dataclass(frozen=True)
class Payload:
    data: Any
    headers: Mapping[str, str]

    def header(self, name: str) -> str | None:
        value = self.headers.get(name := name.lower())
        return unquote(value) if value and name.startswith("ce-") else value  # CloudEvents escapes these


def plain(message: Message) -> Payload:
    """JSON or a form. Content-Type is no guide: Prefect sends none, and curl calls everything a form."""
    body = message.body.removeprefix(codecs.BOM_UTF8).strip()
    if not _FORM.match(body):
        return Payload(_json(message.body), message.headers)
    try:
        form = dict(parse_qsl(body.decode(), errors="strict", max_num_fields=1000))
    except ValueError as error:
        raise Invalid({"body": f"is not a form in UTF-8: {error}"}) from None
    return Payload(_json(form["payload"]) if list(form) == ["payload"] else form, message.headers)


def pubsub(message: Message) -> Payload:
    """Opens a push envelope, so that a message reads the same whether Pub/Sub wraps it or not."""
    payload = plain(message)
    match payload.data:
        case {"message": {"messageId": str(message_id)} as inner}:
            try:
                body = base64.b64decode(inner.get("data", ""))
                attributes = {name.lower(): str(text) for name, text in inner.get("attributes", {}).items()}
            except (AttributeError, TypeError, ValueError):
                raise Invalid({"body": "is not a Pub/Sub message with its data in base64"}) from None
            headers = {**attributes, **message.headers, "x-goog-pubsub-message-id": message_id}
            return plain(Message(headers, body))
    return payload


def printable(text: str) -> str:
    """A sender's words, cut to size and fit for any database or terminal."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text[:1000])


def _json(text: bytes | str) -> Any:
    try:
        return json.loads(text) if text.strip() else {}
    except (RecursionError, ValueError) as error:
        raise Invalid({"body": f"is not JSON: {error}"}) from None
