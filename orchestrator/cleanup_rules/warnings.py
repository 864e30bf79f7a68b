"""Telling owners that a rule is about to delete or stop their TPU, while they can still prevent that."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, exists, select
from sqlmodel import Session

from orchestrator.cleanup_rules import matching
from orchestrator.cleanup_rules.execution import BATCH, actor_of
from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.cleanup import RuleRow, rules
from orchestrator.db.tables.core import events, tpus
from orchestrator.db.tables.records import TpuRecord
from orchestrator.lifecycle.expiry import LONGEST_WARNING
from orchestrator.model import schedule
from orchestrator.tpus.unit_of_work import unit_of_work
from tpuyard.models.fields import format_duration, parse_duration


def warn_owners(context: Context) -> None:
    """It looks ahead by time, not by run, so that a rule that runs every minute gives as much warning."""
    with context.database.read() as connection, Session(connection) as session:
        now = context.clock()
        near = select(RuleRow).where(rules.c.next_run_at.between(now, now + LONGEST_WARNING))
        coming = [] if restored_at(connection) else session.scalars(near).all()
    for rule in coming:
        cursor: str | None = ""
        while cursor is not None:
            with context.database.read() as connection:
                ids, cursor = _unwarned(connection, rule, now, cursor)
            if ids:
                _warn(context, rule, ids)


def _unwarned(
    connection: Connection, rule: RuleRow, now: datetime, cursor: str
) -> tuple[list[str], str | None]:
    """The ids of a batch, and where the next begins. It takes no lock: most calls find nobody."""
    last_run = schedule.last_time(rule.cron, rule.timezone, rule.next_run_at, now + LONGEST_WARNING)
    warned = exists().where(
        events.c.tpu_id == tpus.c.id,
        events.c.type == f"tpu.will_{rule.action}",
        events.c.actor == actor_of(rule),
        events.c.at > now - LONGEST_WARNING,
    )
    query = matching.matched_tpus(connection, rule.match, last_run).where(~warned, tpus.c.id > cursor)
    batch = fetch(connection, TpuRecord, query.order_by(tpus.c.id).limit(BATCH))
    concerned = [tpu for tpu in batch if matching.concerns(rule.action, rule.match, tpu)]
    obstacles = matching.obstacles(connection, rule.action, concerned)
    ids = [tpu.id for tpu in concerned if tpu.id not in obstacles]
    return ids, batch[-1].id if len(batch) == BATCH else None


def _warn(context: Context, rule: RuleRow, ids: list[str]) -> None:
    with unit_of_work(context) as tx:
        for snapshot in tx.lock_all(ids):
            old_enough = snapshot.tpu.created_at + parse_duration(rule.match.older_than or "0s")
            at = schedule.next_time(rule.cron, rule.timezone, max(old_enough, tx.now))
            left = format_duration(max(at - tx.now, timedelta(0)))
            message = f"Cleanup rule {rule.id} will {rule.action} it in {left}, unless it is made protected."
            tx.record(snapshot, f"tpu.will_{rule.action}", message, actor_of(rule))
