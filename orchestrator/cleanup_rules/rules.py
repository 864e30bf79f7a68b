"""Saving, reading and previewing cleanup rules."""

from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import Connection, select
from sqlmodel import Session

from orchestrator.accounts import audit
from orchestrator.cleanup_rules import matching
from orchestrator.db import paging
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.cleanup import RuleRow, rules
from orchestrator.model import schedule
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound, nothing_given
from orchestrator.tpus import queries
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.cleanup import CleanupPreview, CleanupRule, CleanupRuleChange, NewCleanupRule, Skipped
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page

NEXT_RUNS_SHOWN = 5


def create(tx: UnitOfWork, actor: Actor, rule: NewCleanupRule) -> CleanupRule:
    actor.require_admin()
    first = schedule.next_time(rule.cron, rule.timezone, tx.now)
    row = RuleRow(id=rule.name, next_run_at=first, due_at=first, **_settings(rule))
    if not insert_if_new(tx.connection, rules, dict(row)):
        raise Conflict(f"There is already a cleanup rule named {rule.name}.")
    audit.record(tx, "cleanup_rule.created", f"Created cleanup rule {_summary(row)}.", actor)
    return _present(row)


def change(tx: UnitOfWork, actor: Actor, name: str, fields: CleanupRuleChange) -> CleanupRule:
    """Changes the given fields, and calls off a run of the rule that is under way."""
    actor.require_admin()
    row = lock(tx, name)
    if not _settings(fields):
        raise nothing_given(CleanupRuleChange)
    row.sqlmodel_update(_settings(fields))
    row.next_run_at = row.due_at = schedule.next_time(row.cron, row.timezone, tx.now)
    if row.stops:
        row.due_at = tx.now
    if row.run and row.go_on_at:
        row.run, row.go_on_at = row.run.model_copy(update={"finished_at": tx.now}), None
    audit.record(tx, "cleanup_rule.changed", f"Changed cleanup rule {_summary(row)}.", actor)
    return _present(row)


def delete(tx: UnitOfWork, actor: Actor, name: str) -> None:
    actor.require_admin()
    row = lock(tx, name)
    tx.session.delete(row)
    audit.record(tx, "cleanup_rule.deleted", f"Deleted cleanup rule {row.id}.", actor)


def lock(tx: UnitOfWork, name: str) -> RuleRow:
    if row := tx.session.get(RuleRow, _key(name), with_for_update=True):
        return row
    raise _no_such_rule(name)


def get(connection: Connection, name: str) -> CleanupRule:
    with Session(connection) as session:
        if row := session.get(RuleRow, _key(name)):
            return _present(row)
    raise _no_such_rule(name)


def listed(connection: Connection, wanted: PageQuery) -> Page[CleanupRule]:
    """In order of name."""
    query = paging.ascending(select(RuleRow), rules.c.id, wanted)
    with Session(connection) as session:
        found = [_present(row) for row in session.scalars(query)]
    return paging.page(found, wanted, lambda rule: rule.name)


def preview(
    connection: Connection,
    viewer: Actor,
    rule: NewCleanupRule | CleanupRule,
    wanted: PageQuery,
    now: datetime,
) -> CleanupPreview:
    """What the rule, saved or not, would touch now. Newest first."""
    schedule.next_time(rule.cron, rule.timezone, now)
    page = queries.tpu_page(
        connection,
        matching.matched_tpus(connection, rule.match, now),
        wanted,
        keep=lambda tpu: matching.concerns(rule.action, rule.match, tpu),
        # Protected TPUs come on top of the limit, or they could hide those that are at risk.
        counts=lambda tpu: not tpu.request.protected,
    )
    obstacles = matching.obstacles(connection, rule.action, page.items)
    skipped = [tpu for tpu in page.items if tpu.id in obstacles]
    touched = [tpu for tpu in page.items if tpu.id not in obstacles]
    return CleanupPreview(
        items=queries.present_tpus(connection, viewer, touched, now),
        next=page.next,
        skipped=[Skipped(id=tpu.id, name=tpu.name, reason=obstacles[tpu.id]) for tpu in skipped],
        next_runs=list(islice(schedule.times_after(rule.cron, rule.timezone, now), NEXT_RUNS_SHOWN)),
    )


def _settings(given: NewCleanupRule | CleanupRuleChange) -> dict[str, Any]:
    return {field: value for field, value in given if field != "name" and value is not None}


def _key(name: str) -> str:
    return name.strip().lower() if name.isprintable() else ""


def _no_such_rule(name: str) -> NotFound:
    return NotFound(f"There is no cleanup rule {name[:80]!r}.")


def _summary(row: RuleRow) -> str:
    return (
        f"{row.id}: {row.action} {row.match.model_dump_json(exclude_none=True)} at {row.cron}, {row.timezone}"
    )


def _present(row: RuleRow) -> CleanupRule:
    later = islice(schedule.times_after(row.cron, row.timezone, row.next_run_at), NEXT_RUNS_SHOWN - 1)
    return CleanupRule(
        name=row.id,
        cron=row.cron,
        timezone=row.timezone,
        action=row.action,
        match=row.match,
        schedule=schedule.in_words(row.cron),
        next_run_at=row.next_run_at,
        next_runs=[row.next_run_at, *later],
        last_run=row.run,
    )
