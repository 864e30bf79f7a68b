"""A pipeline run keeps the key that it started under, also after the hook's key has changed."""

from sqlalchemy import Connection, select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.hooks import HookRecord, hook_runs
from orchestrator.hooks.mapping import PipelineRun
from orchestrator.model.errors import Conflict

_UNDER_WAY = ~hook_runs.c.over & hook_runs.c.tpu_id.in_(select(tpus.c.id).where(tpus.c.ended_at.is_(None)))


def earlier(connection: Connection, hook: HookRecord, last: str | list[str]) -> list[str | list[str]]:
    """The other keys that runs may be under way with. A start with the `last` one can still be in flight."""
    query = select(hook_runs.c.key).distinct().where(hook_runs.c.hook == hook.name, _UNDER_WAY)
    in_use = [key for key in connection.scalars(query) if key and key != last]
    return [key for key in (last, *in_use) if key != hook.key]


def run_meant(
    connection: Connection, current: PipelineRun | None, others: list[PipelineRun]
) -> PipelineRun | None:
    """Chooses among the runs that a payload names: under the hook's key, and under its earlier ones."""
    if not others:
        return current
    named = [current, *others] if current else others
    query = select(hook_runs, _UNDER_WAY.label("under_way")).filter_by(hook=named[0].hook)
    rows = connection.execute(query.where(hook_runs.c.digest.in_([run.digest for run in named])))
    known = {row.digest: row for row in rows}
    for run in named:
        if (row := known.get(run.digest)) and row.key == run.named_by and (run is current or row.under_way):
            return run
    if not current:
        return None
    # Job 7 is not run 7: a known run is another one if its own key reads this payload differently.
    for run in named:
        row = known.get(run.digest)
        if not (row and any(each.named_by == row.key and each.digest != run.digest for each in named)):
            return run
    raise Conflict(f"Another run had the key {current.key} before the hook's key was changed.")


def note_end(connection: Connection, run: PipelineRun, tpu_id: str | None) -> None:
    """Marks a run that ended under an earlier key as over under this one, so a late start gets no TPU."""
    row = {"hook": run.hook, "digest": run.digest, "key": run.named_by, "attempt": run.attempt}
    insert_if_new(connection, hook_runs, row | {"tpu_id": tpu_id, "over": True})
