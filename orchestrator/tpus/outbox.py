"""Stores callbacks with the event that causes them, so that none is lost or sent before the commit."""

import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any
from urllib.parse import urlsplit

from pydantic import BaseModel

from orchestrator.accounts import audit
from orchestrator.db.tables.records import CallbackRecord, EventRecord
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model.ids import new_id
from orchestrator.tpus import present

TPU_EVENTS = {
    "tpu.ready",
    "tpu.preempted",
    "tpu.unhealthy",
    "tpu.expiring",
    "tpu.idle",
    "tpu.deleted",
    "tpu.failed",
}

_BRACKETS = str.maketrans("<>[]", "()()")


def for_tpu(tx: Transaction, snapshot: Snapshot, event: EventRecord) -> Iterator[CallbackRecord]:
    urls = dict.fromkeys(filter(None, [snapshot.tpu.request.callback_url, tx.settings.notify_url]))
    if urls and event.type in TPU_EVENTS:
        tpu = snapshot.tpu
        hardware = tpu.request if tpu.got is None else tpu.candidates[tpu.got]
        text = f"{tpu.owner}'s {tpu.name} ({hardware.accelerator_type}): {event.message}"
        data = present.tpu(snapshot.tpu, snapshot.open_attempts, snapshot.now, viewer=None).model_dump(
            mode="json"
        )
        yield from (_callback(url, event, text, data, snapshot.random) for url in urls)


def send(tx: Transaction, url: str | None, event: EventRecord, text: str, data: BaseModel) -> None:
    """Sends an event about something other than a TPU to `url`, and to `TPUYARD_NOTIFY_URL`."""
    urls, body = dict.fromkeys(filter(None, [url, tx.settings.notify_url])), data.model_dump(mode="json")
    tx.changes.save([_callback(each, event, text, body, tx.random) for each in urls])


def announce(tx: Transaction, type: str, message: str) -> None:
    """Records an event about the installation, and sends it to `TPUYARD_NOTIFY_URL`."""
    event = audit.record(tx, type, message)
    if tx.settings.notify_url:
        tx.changes.save([_callback(tx.settings.notify_url, event, message, None, tx.random)])


def _callback(url: str, event: EventRecord, text: str, data: Any, random: Random) -> CallbackRecord:
    timestamp = event.at.isoformat().replace("+00:00", "Z")
    body = {"type": event.type, "timestamp": timestamp, "text": _plain(text), "data": data}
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
