"""Running a rule: once for each due time, a batch of TPUs to a transaction.

`warnings` tells the owners ahead of a run. One that our downtime made late warns them again, and waits.
"""

from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import select

from orchestrator.accounts import audit
from orchestrator.cleanup_rules import matching, rules
from orchestrator.context import Context
from orchestrator.db.installation import restored_at
from orchestrator.db.tables.cleanup import RuleRow
from orchestrator.db.tables.core import events, jobs, tpus
from orchestrator.lifecycle.ending import Reason, end
from orchestrator.lifecycle.expiry import LONGEST_WARNING
from orchestrator.lifecycle.snapshot import Snapshot
from orchestrator.model import schedule
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.cleanup import CleanupRun, Skipped
from tpuyard.models.fields import format_duration
from tpuyard.models.tpus import JobState

BATCH = 50
REASONS_SHOWN = 20


def run_rule(context: Context, name: str) -> None:
    """Does what is due of a rule. Harmless to run at any time, any number of times."""
    with suppress(NotFound):
        _work(context, name)


def run_now(context: Context, actor: Actor, name: str, as_of: datetime | None = None) -> CleanupRun:
    """Runs the rule at once, on what matched `as_of`. If this process dies, the tick has a worker finish."""
    actor.require_admin()
    with unit_of_work(context) as tx:
        rule = rules.lock(tx, name)
        if restored_at(tx.connection):
            raise Conflict("Cleanup rules do nothing after a restore, until an admin runs `tpuyard resume`.")
        _start(rule, as_of or tx.now, tx.now)
        rule.go_on_at = tx.now  # it is not late
        rule.due_at = tx.now + tx.settings.poll_interval
        audit.record(tx, "cleanup_rule.started", f"Asked to run cleanup rule {rule.id} now.", actor)
    run = _work(context, rule.id)
    assert run
    return run


def _work(context: Context, name: str) -> CleanupRun | None:
    while True:
        with unit_of_work(context) as tx:
            rule = rules.lock(tx, name)
            if restored_at(tx.connection):
                return rule.run
            _step(tx, rule)
            soonest = min(rule.go_on_at or rule.next_run_at, rule.next_run_at)
            if not rule.go_on_at or soonest > tx.now:
                _follow_stops(tx, rule)
                rule.due_at = min(soonest, tx.now + tx.settings.poll_interval) if rule.stops else soonest
                return rule.run
            rule.due_at = tx.now + tx.settings.poll_interval


def _start(rule: RuleRow, due_at: datetime, now: datetime) -> None:
    """Begins a run of the rule. It also covers whatever an unfinished one had left."""
    rule.run = CleanupRun(due_at=due_at, starts_at=due_at)
    rule.go_on_at, rule.warning, rule.cursor = due_at, False, ""
    rule.next_run_at = schedule.next_time(rule.cron, rule.timezone, now)


def _step(tx: UnitOfWork, rule: RuleRow) -> None:
    if rule.next_run_at <= tx.now and not (rule.go_on_at and rule.cursor):
        _start(rule, schedule.last_time(rule.cron, rule.timezone, rule.next_run_at, tx.now), tx.now)
    if not rule.run or not rule.go_on_at or rule.go_on_at > tx.now:
        return
    run = rule.run = rule.run.model_copy(deep=True)
    if tx.now - rule.go_on_at > tx.settings.timings.downtime:
        lead = min(LONGEST_WARNING, (tx.now - run.due_at) / 4)
        run.starts_at, run.skipped, run.first_skipped = min(tx.now + lead, rule.next_run_at), 0, []
        rule.warning, rule.cursor = True, ""

    query = matching.matched_tpus(tx.connection, rule.match, run.due_at).with_only_columns(tpus.c.id)
    ids = tx.connection.scalars(query.where(tpus.c.id > rule.cursor).order_by(tpus.c.id).limit(BATCH)).all()
    for snapshot in tx.lock_all(ids):
        if matching.concerns(rule.action, rule.match, snapshot.tpu):
            _handle(tx, rule, run, snapshot)

    rule.go_on_at, rule.cursor = tx.now, ids[-1] if len(ids) == BATCH else ""
    if rule.cursor:
        return
    if rule.warning:
        rule.warning, rule.go_on_at = False, max(run.starts_at, tx.now)
        return
    run.finished_at, rule.go_on_at = tx.now, None
    if run.touched:
        summary = f"Cleanup rule {rule.id} ran: {run.touched} to {rule.action}, {run.skipped} skipped."
        audit.record(tx, "cleanup_rule.ran", summary, actor_of(rule))


def _handle(tx: UnitOfWork, rule: RuleRow, run: CleanupRun, snapshot: Snapshot) -> None:
    obstacle = matching.obstacle(rule.action, snapshot.tpu, snapshot.live)
    if rule.warning:
        if not obstacle:
            tx.record(snapshot, "tpu.expiring", _warning(rule, run, snapshot.now), actor_of(rule))
    elif obstacle:
        run.skipped += 1
        if len(run.first_skipped) < REASONS_SHOWN:
            run.first_skipped.append(Skipped(id=snapshot.tpu.id, name=snapshot.tpu.name, reason=obstacle))
        _say_once(
            tx, snapshot, f"Cleanup rule {rule.id} could not {rule.action} it. {obstacle}", actor_of(rule)
        )
    elif rule.action == "delete" or not snapshot.job("stop"):  # a frequent rule must not pile up stops
        run.touched += 1
        tx.enqueue(snapshot)
        if rule.action == "delete":
            tx.apply(
                snapshot,
                end(
                    snapshot,
                    Reason.CLEANUP_RULE,
                    f"Deletion asked for by cleanup rule {rule.id}.",
                    actor_of(rule),
                ),
            )
        else:
            rule.stops = [*rule.stops, snapshot.add_job("stop").id]
            tx.record(snapshot, "job.requested", "Asked to stop.", actor_of(rule))


def _follow_stops(tx: UnitOfWork, rule: RuleRow) -> None:
    """Counts the stops that have failed. The latest run also answers for those that earlier ones left."""
    if not (rule.run and rule.stops):
        return
    tx.flush()  # the newest jobs are not in the table yet
    query = select(jobs, tpus.c.name).join(tpus).where(jobs.c.id.in_(rule.stops)).order_by(jobs.c.id)
    stops = tx.connection.execute(query).all()
    rule.stops = [job.id for job in stops if not job.ended_at]
    failed = [job for job in stops if job.state == JobState.FAILED]
    reasons = [Skipped(id=job.tpu_id, name=job.name, reason=job.error) for job in failed]
    run = rule.run = rule.run.model_copy()
    run.touched -= min(run.touched, sum(job.created_at >= run.due_at for job in failed))
    run.stopping, run.failed = len(rule.stops), run.failed + len(failed)
    run.first_failed = [*run.first_failed, *reasons][:REASONS_SHOWN]
    if failed:
        which = failed[0].name + (f" and {len(failed) - 1} more" if failed[1:] else "")
        message = f"Cleanup rule {rule.id} failed to stop {which}. {failed[0].error}"
        audit.record(tx, "cleanup_rule.failed", message, actor_of(rule))


def _warning(rule: RuleRow, run: CleanupRun, now: datetime) -> str:
    return (
        f"Cleanup rule {rule.id} was due {format_duration(now - run.due_at)} ago, while tpuyard was down. "
        f"It will {rule.action} this TPU in {format_duration(max(run.starts_at - now, timedelta(0)))}, "
        "unless the TPU is made protected."
    )


def _say_once(tx: UnitOfWork, snapshot: Snapshot, message: str, actor: str) -> None:
    """Records the message unless it is a repeat, so that a frequent rule does not fill the timeline."""
    same_event = select(events.c.id).filter_by(tpu_id=snapshot.tpu.id, message=message).limit(1)
    if not tx.connection.scalar(same_event):
        tx.record(snapshot, "cleanup_rule.skipped", message, actor)


def actor_of(rule: RuleRow) -> str:
    return f"cleanup rule {rule.id}"
