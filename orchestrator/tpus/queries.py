"""Reading TPUs, jobs and events. A page costs the same few queries at any size."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select, text

from orchestrator.db.changes import fetch
from orchestrator.db.paging import Query, newest_first, page
from orchestrator.db.references import tpu_id
from orchestrator.db.sizes import ByteLength
from orchestrator.db.tables import core
from orchestrator.db.tables.records import AttemptRecord, JobRecord, OperationRecord, TpuRecord
from orchestrator.model.actor import Actor
from orchestrator.model.errors import NotFound
from orchestrator.placement import waitlist
from orchestrator.tpus import present
from tpuyard.models.queries import EventQuery, JobQuery, PageQuery, TpuQuery
from tpuyard.models.tpus import Attempt, Event, Job, JobState, Page, Tpu

PAGE_BYTES = 4 * 2**20
FEW = 2000  # below this many TPUs with a label, its index is quicker than a scan

_BY_ID = select(core.tpus).where(core.tpus.c.id == bindparam("id"))
_OPEN_ATTEMPTS = (
    select(core.attempts)
    .where(core.attempts.c.tpu_id.in_(bindparam("ids")), core.attempts.c.closed_at.is_(None))
    .order_by(core.attempts.c.id)
)
_SEEN_BYTES = select(func.coalesce(func.sum(ByteLength(core.attempts.c.seen)), 0)).where(
    core.attempts.c.tpu_id == core.tpus.c.id, core.attempts.c.closed_at.is_(None)
)
_OWN_BYTES = (
    ByteLength(core.tpus.c.request) + ByteLength(core.tpus.c.reports) + ByteLength(core.tpus.c.results)
)
_SIZES = (
    select(core.tpus.c.id, _OWN_BYTES + _SEEN_BYTES.scalar_subquery())
    .where(core.tpus.c.id.in_(bindparam("ids")))
    .order_by(core.tpus.c.id.desc())
)


def tpu_record(connection: Connection, ref: str) -> TpuRecord:
    if found := fetch(connection, TpuRecord, _BY_ID, {"id": tpu_id(connection, ref)}):
        return found[0]
    raise NotFound(f"There is no TPU {ref[:80]!r}.")


def tpu(connection: Connection, viewer: Actor | None, ref: str, now: datetime) -> Tpu:
    return present_tpus(connection, viewer, [tpu_record(connection, ref)], now)[0]


def tpus(connection: Connection, viewer: Actor, wanted: TpuQuery, now: datetime) -> Page[Tpu]:
    """Newest first."""
    found = tpu_page(connection, matching(connection, wanted), wanted)
    return Page(items=present_tpus(connection, viewer, found.items, now), next=found.next)


def states(connection: Connection, ids: Sequence[str]) -> dict[str, str]:
    rows = connection.execute(select(*core.tpus.c["id", "state"]).where(core.tpus.c.id.in_(ids)))
    return {row.id: row.state for row in rows}


def matching(connection: Connection, wanted: TpuQuery) -> Query:
    table = core.tpus
    query = select(table)
    if wanted.state:  # saying whether they have ended opens the partial indexes
        ended = table.c.ended_at.is_not(None)
        query = query.where(table.c.state == wanted.state, ended if wanted.state.ended else ~ended)
    elif not wanted.all:
        query = query.where(table.c.ended_at.is_(None))
    if wanted.owner:
        query = query.where(table.c.owner == wanted.owner)
    if wanted.name:
        query = query.where(table.c.name.contains(wanted.name, autoescape=True))
    return with_labels(connection, query, [label.partition("=")[::2] for label in wanted.label])


def tpu_page(
    connection: Connection,
    query: Query,
    wanted: PageQuery,
    keep: Callable[[TpuRecord], bool] = lambda _: True,
    counts: Callable[[TpuRecord], bool] = lambda _: True,
) -> Page[TpuRecord]:
    """The query's TPUs that `keep` accepts, newest first.

    The page ends at about `PAGE_BYTES`, or at the limit of those that `counts` accepts.
    """
    items: list[TpuRecord] = []
    total = counted = 0
    for record, size in _with_sizes(connection, query, wanted):
        if keep(record):
            total, counted = total + size, counted + counts(record)
            if counted > wanted.limit or (items and total > PAGE_BYTES):
                return Page(items=items, next=items[-1].id)
            items.append(record)
    return Page(items=items, next=None)


def with_labels(connection: Connection, query: Query, pairs: Sequence[tuple[str, str]]) -> Query:
    """Keeps the TPUs that have every one of these labels. SQLite cannot tell a rare one, so we count."""
    for key, value in pairs:
        bearers = select(core.labels.c.tpu_id).filter_by(key=key, value=value)
        if connection.scalar(select(func.count()).select_from(bearers.limit(FEW).subquery())) == FEW:
            query = query.where(bearers.filter_by(tpu_id=core.tpus.c.id).exists())
        else:
            query = query.where(core.tpus.c.id.in_(bearers))
    return query


def present_tpus(
    connection: Connection, viewer: Actor | None, records: Sequence[TpuRecord], now: datetime
) -> list[Tpu]:
    attempts = defaultdict(list)
    for attempt in open_attempts(connection, [record.id for record in records]):
        attempts[attempt.tpu_id].append(attempt)
    shown = [present.tpu(record, attempts[record.id], now, viewer) for record in records]
    places = waitlist.positions(connection, {record.id: record.waits for record in records})
    for each in shown:
        each.position = places.get(each.id)
    return shown


def open_attempts(connection: Connection, tpu_ids: Sequence[str]) -> list[AttemptRecord]:
    return fetch(connection, AttemptRecord, _OPEN_ATTEMPTS, {"ids": tpu_ids})


def attempts(connection: Connection, ref: str, wanted: PageQuery, now: datetime) -> Page[Attempt]:
    """Newest first."""
    query = select(core.attempts).filter_by(tpu_id=tpu_record(connection, ref).id)
    records = fetch(connection, AttemptRecord, newest_first(query, core.attempts.c.id, wanted))
    return page([present.attempt(record, now) for record in records], wanted, lambda attempt: attempt.id)


def job(connection: Connection, job_id: str) -> Job:
    if job_id.isprintable() and (found := _jobs(connection, select(core.jobs).filter_by(id=job_id))):
        return found[0]
    raise NotFound(f"There is no job {job_id[:80]!r}.")


def job_of(connection: Connection, tpu_id: str, newest: bool) -> Job | None:
    """The TPU's newest or oldest job. A teardown is last, even if a clock step gave it a lower id."""
    id, is_teardown = core.jobs.c.id, core.jobs.c.kind == "teardown"
    order = (is_teardown.desc(), id.desc()) if newest else (is_teardown, id)
    query = select(core.jobs).filter_by(tpu_id=tpu_id).order_by(*order).limit(1)
    return next(iter(_jobs(connection, query)), None)


def jobs(connection: Connection, wanted: JobQuery) -> Page[Job]:
    """Newest first."""
    query = select(core.jobs).filter_by(**wanted.model_dump(include={"kind", "state"}, exclude_none=True))
    if wanted.tpu:
        query = query.filter_by(tpu_id=tpu_id(connection, wanted.tpu))
    # These change no answer. A partial index is used only by a query that repeats its condition.
    elif wanted.kind not in (None, "provision", "teardown"):
        query = query.where(text(core.RARE_KIND))
    elif wanted.state not in (None, JobState.SUCCEEDED):
        query = query.where(text(core.RARE_STATE))
    return page(_jobs(connection, newest_first(query, core.jobs.c.id, wanted)), wanted, lambda job: job.id)


def events(connection: Connection, ref: str, wanted: EventQuery) -> Page[Event]:
    """A TPU's timeline, oldest first."""
    query = select(core.events).filter_by(tpu_id=tpu_record(connection, ref).id)
    query = query.where(core.events.c.id > (wanted.cursor or 0)).order_by(core.events.c.id)
    rows = connection.execute(query.limit(wanted.limit + 1))
    return page([Event(**row._asdict()) for row in rows], wanted, lambda event: event.id)


def latest_events(connection: Connection, tpu_id: str, wanted: EventQuery) -> Page[Event]:
    """The same, newest first."""
    query = newest_first(select(core.events).filter_by(tpu_id=tpu_id), core.events.c.id, wanted)
    return page([Event(**row._asdict()) for row in connection.execute(query)], wanted, lambda event: event.id)


def _with_sizes(connection: Connection, query: Query, wanted: PageQuery) -> Iterator[tuple[TpuRecord, int]]:
    """The query's TPUs from the cursor on. Sizes are read first, to load only a page's worth at once."""
    key = core.tpus.c.id
    while ids := connection.scalars(newest_first(query.with_only_columns(key), key, wanted)).all():
        sizes, total = {}, 0
        for id, size in connection.execute(_SIZES, {"ids": ids}):
            if total <= PAGE_BYTES:
                sizes[id], total = size, total + size
        for record in fetch(connection, TpuRecord, query.where(key.in_(sizes)).order_by(key.desc())):
            yield record, sizes[record.id]
        if len(sizes) == len(ids) <= wanted.limit:
            return
        wanted = PageQuery(limit=500, cursor=min(sizes, default=ids[-1]))


def _jobs(connection: Connection, query: Query) -> list[Job]:
    records = fetch(connection, JobRecord, query)
    table, operations = core.operations, defaultdict(list)
    of_these = select(table).where(table.c.job_id.in_([record.id for record in records])).order_by(table.c.id)
    for operation in fetch(connection, OperationRecord, of_these):
        operations[operation.job_id].append(operation)
    return [present.job(record, operations[record.id]) for record in records]
