"""Runs, their logs, and sweeps."""

from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden, NotFound, validated
from orchestrator.runs import commands, log_queries, queries
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.lines import Line, Lines
from tpuyard.models.logs import LogChunk, LogQuery
from tpuyard.models.people import Role
from tpuyard.models.runs import Run, RunQuery, RunState
from tpuyard.models.tpus import Page
from tpuyard.text import plain
from web.access import allow
from web.context import actor, current_context, reading
from web.pages.forms import Filters
from web.pages.navigation import Question, confirm, do

STATES = {"": "All", "live": "Not ended"} | {state.value: state.capitalize() for state in RunState}
CANCELLING = "Its processes are stopped on every host, and a TPU that was made for it is deleted."

blueprint = Blueprint("runs", __name__)


class Passage(NamedTuple):
    """The lines that one chunk of a log completes. Its key stays the same while the page refreshes."""

    key: str
    text: str
    note: bool


@blueprint.get("/runs")
@allow(Role.VIEWER)
def index() -> ResponseReturnValue:
    form, page = Filters(), Page[Run](items=[])
    with reading() as connection, form.keeping_refusals():
        state = {"state": None} if form["state"] == "live" else {"all": True}
        page = queries.runs(connection, actor(), form.query(RunQuery, **state))
    filtered = any(form[name] for name in RunQuery.model_fields)
    return form.render("runs.html", page=page, states=STATES, filtered=filtered)


@blueprint.get("/runs/<ref>")
@allow(Role.VIEWER)
def show(ref: str) -> ResponseReturnValue:
    run, form, chunks, more = _find(ref), Filters(), dict[int, LogChunk](), False
    if actor().may_see_secrets(run.owner):
        with form.keeping_refusals():
            wanted = validated(
                LogQuery, {name: form[name] for name in ("cursor", "worker", "try") if form[name]}
            )
            chunks, more = log_queries.before(current_context(), actor(), run.id, wanted)
    return form.render("run.html", run=run, passages=_passages(run, chunks), earlier=more and min(chunks))


@blueprint.route("/runs/<ref>/cancel", methods=["GET", "POST"])
@allow(Role.MEMBER)
def cancel(ref: str) -> ResponseReturnValue:
    run = _find(ref)
    _require_cancellable(run.name, [run])
    return confirm(
        Question("Stop", run.name, CANCELLING, about=run.id),
        url_for(".show", ref=run.id),
        lambda _: do(commands.cancel, run.id),
        f"Cancelled {run.name}.",
    )


@blueprint.get("/sweeps/<name>")
@allow(Role.VIEWER)
def sweep(name: str) -> str:
    runs = _sweep(name)
    return render_template("sweep.html", runs=runs, counts=Counter(run.state.value for run in runs))


@blueprint.route("/sweeps/<name>/cancel", methods=["GET", "POST"])
@allow(Role.MEMBER)
def cancel_sweep(name: str) -> ResponseReturnValue:
    runs = _sweep(name)
    _require_cancellable(name, runs)
    return confirm(
        Question(
            "Stop",
            f"the sweep {name}",
            "All of its runs that have not ended are cancelled.",
            about=runs[0].id,
        ),
        url_for(".sweep", name=name),
        lambda _: do(_cancel_all, runs),
        f"Cancelled {name}.",
    )


def _cancel_all(tx: UnitOfWork, caller: Actor, runs: list[Run]) -> None:
    """By the sweep's name, which is quickest, unless that now stands for a later run."""
    refs = [runs[0].sweep or ""]
    with suppress(NotFound):
        if queries.record(tx.connection, refs[0]).id > runs[0].id:
            refs = [run.id for run in reversed(runs) if not run.ended_at]  # those that wait go first
    for ref in refs:
        commands.cancel(tx, caller, ref)


def _require_cancellable(name: str, runs: list[Run]) -> None:
    if not actor().may_change(runs[0].owner):
        raise Forbidden(f"{name} belongs to {runs[0].owner}. Only its owner or an admin may cancel it.")
    if all(run.ended_at for run in runs):
        raise Conflict(f"{name} has ended.")


def _find(ref: str) -> Run:
    with reading() as connection:
        return queries.run(connection, actor(), ref)


def _sweep(name: str) -> list[Run]:
    """A name can be used again, so `?run=` says which sweep is meant. Without it, the newest is."""
    with reading() as connection:
        ref = request.args.get("run")
        sweep_id = queries.record(connection, ref).sweep_id if ref else queries.newest_sweep(connection, name)
        if sweep_id:
            return queries.together(connection, actor(), sweep_id)
    raise NotFound(f"There is no sweep {name[:80]!r}.")


def _passages(run: Run, chunks: dict[int, LogChunk]) -> list[Passage]:
    lines = Lines()
    completed = {str(number): list(lines.add([chunk])) for number, chunk in chunks.items()}
    completed["end"] = list(lines.finish())
    return [
        Passage(f"log-{key}{'-note' * note}", _text(run, some), note)
        for key, found in completed.items()
        for note in (False, True)
        if (some := [line for line in found if line.note == note])
    ]


def _text(run: Run, lines: list[Line]) -> str:
    return "".join(f"{plain(line.labelled(run.hosts))}\n" for line in lines)
