"""Callbacks are stored with the event that causes them, so that none is lost and none comes early."""

import json
import re
from collections.abc import Iterator
from random import Random
from typing import Any
from urllib.parse import urlsplit

from orchestrator import present
from orchestrator.clock import new_id
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.store.tables.records import CallbackRecord, EventRecord
from orchestrator.yard import Yard

TPU_EVENTS = {"tpu.ready", "tpu.preempted", "tpu.unhealthy", "tpu.expiring", "tpu.deleted", "tpu.failed"}
INSTALLATION_EVENTS = ("alarm.", "strays.digest")

_BRACKETS = str.maketrans("<>[]", "()()")


def for_tpu(s: Snapshot, event: EventRecord) -> Iterator[CallbackRecord]:
    urls = dict.fromkeys(filter(None, [s.tpu.request.callback_url, s.settings.notify_url]))
    if urls and event.type in TPU_EVENTS:
        text = f"{s.tpu.owner}'s {s.tpu.name} ({s.tpu.request.accelerator_type}): {event.message}"
        data = present.tpu(s.tpu, s.open_attempts, s.now, viewer=None).model_dump(mode="json")
        yield from (_callback(url, event, text, data, s.random) for url in urls)


def for_installation(yard: Yard, event: EventRecord) -> Iterator[CallbackRecord]:
    if yard.settings.notify_url and event.type.startswith(INSTALLATION_EVENTS):
        yield _callback(yard.settings.notify_url, event, event.message, None, yard.random)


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
