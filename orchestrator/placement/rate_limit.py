"""One rate of create calls per project, over all workers. It slows down when Google says so."""

from datetime import datetime, timedelta

from sqlalchemy import bindparam, func, select

from orchestrator.db.tables.core import attempts, tpus
from orchestrator.db.tables.placement import RateLimitRecord, rate_limits
from orchestrator.db.transaction import Transaction
from orchestrator.model.failure import Cause
from orchestrator.model.ids import id_floor
from orchestrator.settings import Settings

MINUTE = timedelta(minutes=1)
RECOVERY = 5 * MINUTE  # a slowed rate doubles in this time

_OF_PROJECT = select(rate_limits).where(rate_limits.c.project == bindparam("project"))
_UNPLACED = select(func.count()).where(
    tpus.c.id >= bindparam("since"),
    tpus.c.id.not_in(bindparam("placed")),
    tpus.c.project == bindparam("of"),
    tpus.c.wait_until.is_(None),
    tpus.c.ready_at.is_(None),
    tpus.c.ending.is_(None),
)


def load(tx: Transaction, project: str) -> RateLimitRecord:
    """The project's rate limit. A new one has a whole minute's worth."""
    found = tx.changes.load(RateLimitRecord, _OF_PROJECT, {"project": project})
    if found:
        return found[0]
    return RateLimitRecord(project=project, tokens=tx.settings.creates_per_minute, counted_at=tx.now)


def per_minute(limit: RateLimitRecord, now: datetime, settings: Settings) -> float:
    if not (limit.slowed_at and limit.slowed_to):
        return settings.creates_per_minute
    recovered: float = limit.slowed_to * 2 ** min((now - limit.slowed_at) / RECOVERY, 40)
    return min(settings.creates_per_minute, recovered)


def tokens(limit: RateLimitRecord, now: datetime, settings: Settings) -> float:
    """How many creates may go now: at most a minute's worth."""
    rate = per_minute(limit, now, settings)
    return min(rate, limit.tokens + rate * ((now - limit.counted_at) / MINUTE))


def tokens_for_unplaced(tx: Transaction, project: str, placed: list[str]) -> int:
    """A create for each TPU that no worker has got to yet. No further attempt may take those."""
    since = id_floor("tpu", tx.now - tx.settings.timings.wakeup_retry)
    return tx.connection.execute(_UNPLACED, {"since": since, "of": project, "placed": placed}).scalar_one()


def next_token_at(limit: RateLimitRecord, now: datetime, settings: Settings) -> datetime:
    return now + MINUTE * max(0, 1 - tokens(limit, now, settings)) / per_minute(limit, now, settings)


def spend(limit: RateLimitRecord, now: datetime, settings: Settings) -> None:
    limit.tokens, limit.counted_at = tokens(limit, now, settings) - 1, now


def slow_down(tx: Transaction, limit: RateLimitRecord) -> None:
    """Pauses, and then goes a little slower than what Google took in the last minute."""
    now, settings = tx.now, tx.settings
    if limit.slowed_at and now < limit.slowed_at + _pause(limit.slowdowns, settings):
        return  # a call that was already on its way when we paused
    taken = tx.connection.scalar(
        select(func.count()).where(
            attempts.c.id >= id_floor("att", now - MINUTE),
            attempts.c.project == limit.project,
            attempts.c.outcome.is_distinct_from(Cause.RATE_LIMIT),
            attempts.c.unanswered_creates == 0,
        )
    )
    limit.slowdowns = limit.slowdowns + 1 if limit.slowed_at and now - limit.slowed_at < MINUTE else 0
    limit.slowed_to, limit.slowed_at = max(0.9 * (taken or 0), MINUTE / (2 * settings.poll_interval)), now
    limit.tokens, limit.counted_at = 1, now + _pause(limit.slowdowns, settings)


def _pause(slowdowns: int, settings: Settings) -> timedelta:
    return settings.poll_interval * (1 << min(slowdowns, 3))
