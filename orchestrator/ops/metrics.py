"""Prometheus metrics. All come from the database, so every web process gives the same answer."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from types import SimpleNamespace
from typing import Any, cast, get_args

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric, SummaryMetricFamily
from sqlalchemy import Connection, func, select

from orchestrator.context import Context
from orchestrator.db import counters
from orchestrator.db.tables.cleanup import strays
from orchestrator.db.tables.core import attempts, callbacks, jobs, tpus
from orchestrator.db.tables.counters import counters as counted
from orchestrator.db.tables.installation import Part
from orchestrator.model.ids import id_floor
from orchestrator.ops import alarms, liveness
from orchestrator.tpus import totals
from tpuyard.models.cleanup import Alarm
from tpuyard.models.tpus import State

RECENT, MOST_RECENT = timedelta(days=1), 1000
QUANTILES = (0.5, 0.9, 0.99)

_BY_STATE = select(
    *(func.count().filter(tpus.c.state == state).label(state.value) for state in State if not state.ended)
).where(tpus.c.ended_at.is_(None))
_RETRIES = (
    select(jobs.c.kind, func.sum(jobs.c.tries - 1))
    .where(jobs.c.tpu_id.in_(select(tpus.c.id).where(tpus.c.ended_at.is_(None))))
    .where(jobs.c.ended_at.is_(None), jobs.c.tries > 1)
    .group_by(jobs.c.kind)
)
_REMOVING_SINCE = select(func.min(attempts.c.removing_since)).where(attempts.c.removing_since.is_not(None))
_STRAYS = select(func.count(), func.coalesce(func.sum(strays.c.hourly), 0))
_FAILING_CALLBACKS = select(func.count()).where(
    callbacks.c.due_at.is_not(None), callbacks.c.error.is_not(None)
)


def exposition(context: Context) -> bytes:
    """Every metric, in Prometheus's text format."""
    with context.database.read() as connection:
        now = context.clock()
        families = [*_fleet(connection, now), *_health(context, connection, now), *_counts(connection)]
    return generate_latest(cast(Any, SimpleNamespace(collect=lambda: families)))


def _fleet(connection: Connection, now: datetime) -> Iterator[Metric]:
    fleet = totals.of_fleet(connection)
    by_state = connection.execute(_BY_STATE).one()._asdict()
    yield _gauges("tpus", "TPUs that have not ended.", "state", by_state)
    yield _gauge("chips", "Chips that they hold or have asked for.", fleet.chips)
    yield _gauge("hourly_spend_dollars", "Estimated, for hardware with a known price.", fleet.hourly)
    count, hourly = connection.execute(_STRAYS).one()
    yield _gauge("strays", "Nodes and queued resources that no TPU accounts for.", count)
    yield _gauge("strays_hourly_spend_dollars", "Estimated, for strays with a known price.", hourly)

    recent = select(tpus.c.created_at, tpus.c.ready_at).where(tpus.c.id >= id_floor("tpu", now - RECENT))
    rows = connection.execute(recent.order_by(tpus.c.id.desc()).limit(MOST_RECENT))
    waits = sorted((ready - asked).total_seconds() for asked, ready in rows if ready)
    by_rank = {f"p{100 * q:g}": waits[int(q * len(waits))] for q in QUANTILES if waits}
    yield _gauges("time_to_ready_seconds", "From request to ready, over the last day.", "percentile", by_rank)


def _health(context: Context, connection: Connection, now: datetime) -> Iterator[Metric]:
    def age(moment: datetime | None) -> float:
        return max((now - (moment or now)).total_seconds(), 0)

    ticked_at = liveness.last_beats(connection).get(Part.TICK, context.installation.created_at)
    yield _gauge("tick_age_seconds", "Since a tick last went from scheduler to worker.", age(ticked_at))
    oldest = age(connection.scalar(_REMOVING_SINCE))
    yield _gauge("oldest_deletion_seconds", "How long the oldest unfinished deletion has taken.", oldest)
    retries = {"provision": 0, "teardown": 0} | dict(connection.execute(_RETRIES).all())
    yield _gauges("retries", "Tries after the first, of jobs that have not ended.", "kind", retries)
    failing = connection.execute(_FAILING_CALLBACKS).scalar_one()
    yield _gauge("failing_callbacks", "Callbacks that have failed, and will be tried again.", failing)
    raised = [alarm.kind for alarm in alarms.current(connection, now, context.settings)]
    kinds = get_args(Alarm.model_fields["kind"].annotation)
    yield _gauges("alarms", "What needs a person.", "kind", {kind: raised.count(kind) for kind in kinds})


def _counts(connection: Connection) -> Iterator[Metric]:
    rows = connection.execute(select(counted).order_by(counted.c.labels)).all()

    def named(name: str) -> dict[str, float]:
        return {row.labels: row.value for row in rows if row.name == name}

    calls = CounterMetricFamily("tpuyard_api_calls", "Calls to Google.", labels=["method", "status"])
    for labels, count in named(counters.API_CALLS).items():
        calls.add_metric(labels.split(), count)
    delay = SummaryMetricFamily("tpuyard_queue_delay_seconds", "From wake-up to worker.", labels=["task"])
    failures = CounterMetricFamily("tpuyard_task_failures", "Tasks that raised an error.", labels=["task"])
    seconds, failed = named(counters.WAKEUP_SECONDS), named(counters.TASK_FAILURES)
    for task, count in named(counters.WAKEUPS).items():
        delay.add_metric([task], int(count), seconds.get(task, 0))
        failures.add_metric([task], failed.get(task, 0))
    yield from (calls, delay, failures)


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"tpuyard_{name}", meaning, value)


def _gauges(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"tpuyard_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
