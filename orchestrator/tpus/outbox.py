"""Stores callbacks with the event that causes them, so that none is lost or sent before the commit."""

import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from orchestrator.accounts import audit, notices
from orchestrator.db.tables.records import CallbackRecord, EventRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.actor import SERVICE
from orchestrator.model.ids import new_id
from orchestrator.tpus import present
from tpuyard.models.notices import NOTICES

TPU_EVENTS = {
    "tpu.ready",
    "tpu.preempted",
    "tpu.unhealthy",
    "tpu.expiring",
    "tpu.idle",
    "tpu.deleted",
    "tpu.failed",
}
# Owners know what they asked for, and tpuyard warns of what it does itself.
_IF_ANOTHERS_DOING = {"tpu.deleting", "job.requested", "tpu.adopted"}
# What these events' messages leave to the timeline around them, which a chat does not show.
_ADDED = {
    "job.requested": " By {actor}.",
    "tpu.adopted": " By {actor}.",
    "tpu.deleted": " It is gone.",
    "tpu.failed": " It has failed.",
}

_BRACKETS = str.maketrans("<>[]", "()()")


def for_tpu(tx: Transaction, snapshot: Snapshot, event: EventRecord) -> Iterator[CallbackRecord]:
    tpu, type = snapshot.tpu, event.type
    urls = [tpu.request.callback_url, tx.settings.notify_url] if type in TPU_EVENTS else []
    is_news = type in NOTICES and not type.startswith("run.")  # `send` has those, with the run as data
    if type in _IF_ANOTHERS_DOING:
        is_news = event.actor not in (tpu.owner, SERVICE.name)
    if receivers := _receivers(tx, urls, tpu.owner if is_news else None, type):
        hardware = tpu.request if tpu.got is None else tpu.candidates[tpu.got]
        added = _ADDED.get(type, "").format(actor=event.actor)
        text = f"{tpu.owner}'s {tpu.name} ({hardware.accelerator_type}): {event.message}{added}"
        data = present.tpu(tpu, snapshot.open_attempts, snapshot.now, viewer=None).model_dump(mode="json")
        for url, console in receivers.items():
            yield _callback(url, event, text, data, tx.random, _link(console, f"/tpus/{tpu.id}"))


def send(
    tx: Transaction, url: str | None, event: EventRecord, text: str, data: BaseModel, owner: str, page: str
) -> None:
    """Sends an event about something other than a TPU to `url`, to its owner and to `TPUYARD_NOTIFY_URL`."""
    receivers, body = (
        _receivers(tx, [url, tx.settings.notify_url], owner, event.type),
        data.model_dump(mode="json"),
    )
    tx.changes.save(
        [
            _callback(to, event, text, body, tx.random, _link(console, page))
            for to, console in receivers.items()
        ]
    )


def announce(tx: Transaction, type: str, message: str) -> None:
    """Records an event about the installation, and sends it to `TPUYARD_NOTIFY_URL`."""
    event = audit.record(tx, type, message)
    if tx.settings.notify_url:
        tx.changes.save([_callback(tx.settings.notify_url, event, message, None, tx.random)])


def _receivers(
    tx: Transaction, urls: list[str | None], owner: str | None, type: str
) -> dict[str, str | None]:
    """Each URL once, with the console's address as far as it is known."""
    receivers: dict[str, str | None] = {url: tx.settings.public_url for url in urls if url}
    if owner and (own := notices.address(tx.connection, owner, type)):
        receivers[own.url] = tx.settings.public_url or own.console
    return receivers


def _link(console: str | None, page: str) -> str | None:
    return console and console.rstrip("/") + page


def _callback(
    url: str, event: EventRecord, text: str, data: Any, random: Random, link: str | None = None
) -> CallbackRecord:
    timestamp = event.at.isoformat().replace("+00:00", "Z")
    text = f"{_plain(text)} {link}" if link else _plain(text)
    body = {"type": event.type, "timestamp": timestamp, "text": text, "link": link, "data": data}
    return CallbackRecord(
        id=new_id("msg", event.at, random),
        tpu_id=event.tpu_id,
        url=url,
        receiver=urlsplit(url).netloc.rpartition("@")[2],
        body=json.dumps(body),
        created_at=event.at,
        send_at=event.at,
        due_at=event.at,
    )


def _plain(text: str) -> str:
    """One line that no chat channel turns into a mention or a link: parts of it are users' words."""
    line = " ".join(text.split()).translate(_BRACKETS)
    return re.sub(r"(?<!\w)@|:(?=//)", "\\g<0>\N{ZERO WIDTH SPACE}", line)
