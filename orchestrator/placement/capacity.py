"""What we last saw of each zone's capacity. While a zone is out, one request at a time probes it."""

from datetime import datetime, timedelta
from random import Random

from sqlalchemy import Connection, bindparam, select

from orchestrator.clock import backoff
from orchestrator.cloud.errors import Cause
from orchestrator.lifecycle.snapshot import News
from orchestrator.settings import Settings
from orchestrator.store.tables.columns import AnyRow
from orchestrator.store.tables.records import TpuRecord
from orchestrator.store.tables.shared import capacity

# The longest time from one probe to the next, in poll intervals. One probe serves everybody who waits.
PAUSES = {Cause.STOCKOUT: 4, Cause.QUOTA: 15, Cause.UNREACHABLE: 15}

_LINE = select(capacity).where(capacity.c.line == bindparam("of"))
_UPDATE = capacity.update().where(capacity.c.line == bindparam("of"), capacity.c.zone == bindparam("in"))


def line_of(tpu: TpuRecord) -> str:
    """Requests that compete for the same hardware share a line, and a memory."""
    return f"{tpu.project}/{tpu.request.accelerator_type}/{tpu.request.provisioning_model}"


def recall(connection: Connection, line: str) -> dict[str, AnyRow]:
    return {memory.zone: memory for memory in connection.execute(_LINE, {"of": line})}


def is_out(memory: AnyRow, now: datetime, settings: Settings) -> bool:
    """Bad news fades, so that a zone wins its place back."""
    return memory.status in PAUSES and now - memory.seen_at < settings.longest_retry


def is_promising(memory: AnyRow, now: datetime, settings: Settings) -> bool:
    return bool(memory.status == "available" and now - memory.seen_at < settings.longest_retry)


def start_probe(connection: Connection, memory: AnyRow, now: datetime, settings: Settings) -> datetime:
    """Keeps the others waiting. Returns the time by which the zone would have said no again."""
    patience = (
        max(timedelta(seconds=memory.answer_seconds), settings.report_interval) + settings.poll_interval
    )
    probing = {"asked_at": now, "retry_at": now + patience + settings.rest_interval}
    connection.execute(_UPDATE, {"of": memory.line, "in": memory.zone, **probing})
    return now + patience


def learn(
    connection: Connection, line: str, news: News, now: datetime, settings: Settings, random: Random
) -> None:
    attempt = news.attempt
    before = recall(connection, line).get(attempt.zone)
    if before and attempt.created_at < before.asked_at:
        return
    after = {
        "status": news.status,
        "message": news.message,
        "asked_at": attempt.created_at,
        "seen_at": now,
        "retry_at": now,
        "strikes": 0,
        "answer_seconds": before.answer_seconds if before else 0,
    }
    if news.status in PAUSES:
        strikes = before.strikes + 1 if before and attempt.probe_until else 1
        pause = backoff(
            strikes, settings.poll_interval, PAUSES[Cause(news.status)] * settings.poll_interval, random
        )
        # Neither a long stay in a queue nor our own downtime says how quickly a zone answers.
        took = min(now - attempt.created_at, settings.longest_retry / 4).total_seconds()
        slowest = max(took, 0.9 * before.answer_seconds) if before else took
        after |= {
            "strikes": strikes,
            "retry_at": max(now, attempt.created_at + pause),
            "answer_seconds": slowest,
        }
    if before:
        connection.execute(_UPDATE, {"of": line, "in": attempt.zone, **after})
    else:
        connection.execute(capacity.insert(), {"line": line, "zone": attempt.zone, **after})
