"""Reading runs."""

import re

from sqlalchemy import Connection, select

from orchestrator.db import paging
from orchestrator.db.changes import fetch
from orchestrator.db.references import tpu_id
from orchestrator.db.tables import runs as tables
from orchestrator.db.tables.runs import RunRecord
from orchestrator.model.actor import Actor
from orchestrator.model.errors import NotFound
from tpuyard.models.runs import Run, RunQuery
from tpuyard.models.tpus import Page

_SHOWN = set(Run.model_fields) - {"command", "env"}
_WITHOUT_REQUEST = select(*(column for column in tables.runs.c if column.name != "fields"))


def present(record: RunRecord, viewer: Actor | None) -> Run:
    trusted = viewer is not None and viewer.may_see_secrets(record.owner)
    return Run(
        **{name: getattr(record, name) for name in _SHOWN},
        command=record.command if trusted else None,
        env=record.env if trusted else None,
    )


def record(connection: Connection, ref: str) -> RunRecord:
    """`ref` is an id, or a name, which stands for its run that has not ended, or else its newest."""
    ref = ref.strip().lower()
    if re.fullmatch("[a-z0-9_-]+", ref):
        query = select(tables.runs).where(
            (tables.runs.c.id if ref.startswith("run_") else tables.runs.c.name) == ref
        )
        newest = query.order_by(tables.runs.c.ended_at.is_not(None), tables.runs.c.id.desc()).limit(1)
        if found := fetch(connection, RunRecord, newest):
            return found[0]
    raise NotFound(f"There is no run {ref[:80]!r}.")


def run(connection: Connection, viewer: Actor, ref: str) -> Run:
    return present(record(connection, ref), viewer)


def newest_sweep(connection: Connection, name: str) -> str | None:
    newest = (
        select(tables.runs.c.sweep_id)
        .where(tables.runs.c.sweep == name)
        .order_by(tables.runs.c.id.desc())
        .limit(1)
    )
    return connection.scalars(newest).first()


def together(connection: Connection, viewer: Actor, first_id: str) -> list[Run]:
    """A run, or all of the sweep that it begins."""
    query = _WITHOUT_REQUEST.where((tables.runs.c.id == first_id) | (tables.runs.c.sweep_id == first_id))
    return [
        present(each, viewer) for each in fetch(connection, RunRecord, query.order_by(tables.runs.c.index))
    ]


def runs(connection: Connection, viewer: Actor, wanted: RunQuery) -> Page[Run]:
    query = _WITHOUT_REQUEST
    if wanted.sweep:
        query = query.where(tables.runs.c.sweep_id == (newest_sweep(connection, wanted.sweep) or ""))
    if wanted.tpu:
        query = query.where(tables.runs.c.tpu_id == tpu_id(connection, wanted.tpu))
    if wanted.owner:
        query = query.where(tables.runs.c.owner == wanted.owner)
    if wanted.state:
        query = query.where(tables.runs.c.state == wanted.state)
    if not (wanted.state.ended if wanted.state else wanted.all or wanted.sweep or wanted.tpu):
        query = query.where(tables.runs.c.ended_at.is_(None))
    found = fetch(connection, RunRecord, paging.newest_first(query, tables.runs.c.id, wanted))
    return paging.page([present(each, viewer) for each in found], wanted, lambda each: each.id)
