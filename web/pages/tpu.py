"""One TPU, and what can be done to it."""

import shlex
from datetime import timedelta

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import Conflict, Forbidden, NotFound, validated
from orchestrator.runs import queries as run_queries
from orchestrator.tpus import commands, queries
from tpuyard.gcloud_ssh import ssh_command
from tpuyard.models.people import Role
from tpuyard.models.queries import EventQuery, JobQuery, PageQuery
from tpuyard.models.request import Extension, Reimage, TpuChange
from tpuyard.models.runs import RunQuery
from tpuyard.models.tpus import Job, Tpu
from web.access import allow
from web.context import actor, now, reading
from web.pages.forms import EditForm, Filters
from web.pages.navigation import Question, confirm, do, done, saved
from web.pages.shapes import LABELS, PAIRS, WORDS
from web.pages.time_axis import time_axis
from web.pages.wording import can_extend, roughly

CONSEQUENCES = {
    "stop": "Whatever runs on it ends. Its disk stays and it still expires; starting again needs capacity.",
    "start": "It bills again from when it is ready.",
    "reset": "Its hosts restart, and whatever runs on them ends.",
    "reimage": "It gets fresh software, and whatever runs on it ends.",
    "perform-maintenance": "Google starts the planned maintenance now, which interrupts its work.",
    "simulate-maintenance": "Google interrupts its work as maintenance would.",
}
NEWS_FOR = timedelta(minutes=10)

blueprint = Blueprint("tpu", __name__, url_prefix="/tpus/<ref>")


@blueprint.get("")
@allow(Role.VIEWER)
def show(ref: str) -> ResponseReturnValue:
    with reading() as connection:
        tpu = queries.tpu(connection, actor(), ref, now())
        attempts = queries.attempts(connection, tpu.id, PageQuery(limit=50), now())
        jobs = queries.jobs(connection, JobQuery(tpu=tpu.id, limit=20))
        return render_template(
            "tpu.html",
            tpu=tpu,
            attempts=attempts,
            axis=attempts.items and time_axis(attempts.items, now()),
            events=queries.latest_events(connection, tpu.id, Filters().query(EventQuery, limit=20)),
            jobs=jobs,
            news=next(filter(_is_news, jobs.items[:1]), None),
            runs=run_queries.runs(connection, actor(), RunQuery(tpu=tpu.id, limit=5)),
            ssh=[
                shlex.join(ssh_command(tpu, node)) for node in range(len(tpu.nodes)) if tpu.state == "ready"
            ],
        )


@blueprint.route("/delete", methods=["GET", "POST"])
@allow(Role.MEMBER)
def delete(ref: str) -> ResponseReturnValue:
    tpu = _changeable(ref)
    return confirm(
        Question(
            "Delete",
            tpu.name,
            f"{_whose(tpu)}Whatever runs on it ends, and its boot disks are lost for good.",
            about=tpu.id,
        ),
        _page_of(tpu),
        lambda _: do(commands.delete, tpu.id),
        f"Deleting {tpu.name}.",
    )


@blueprint.route("/extend", methods=["GET", "POST"])
@allow(Role.MEMBER)
def extend(ref: str) -> ResponseReturnValue:
    tpu = _changeable(ref)
    if not can_extend(tpu):
        raise Conflict(
            f"{tpu.name} cannot be extended, since it never expires or its end is fixed by flex-start."
        )
    return confirm(
        Question(
            "Extend", tpu.name, "It expires that much later.", False, {"by": ("More time", "2h")}, tpu.id
        ),
        _page_of(tpu),
        lambda fields: do(commands.extend, tpu.id, validated(Extension, fields).by),
        _new_lifetime,
    )


@blueprint.route("/release", methods=["GET", "POST"])
@allow(Role.ADMIN)
def release(ref: str) -> ResponseReturnValue:
    tpu = _find(ref)
    if tpu.ended_at:
        raise Conflict(f"{tpu.name} has ended.")
    return confirm(
        Question(
            "Release",
            tpu.name,
            f"{_whose(tpu)}Its hardware stays at Google as a stray: it bills, and never expires.",
            about=tpu.id,
        ),
        _page_of(tpu),
        lambda _: do(commands.release, tpu.id),
        f"Released {tpu.name}.",
    )


@blueprint.route("/edit", methods=["GET", "POST"])
@allow(Role.MEMBER)
def edit(ref: str) -> ResponseReturnValue:
    tpu = _changeable(ref)
    current = tpu.request.model_dump(include=set(TpuChange.model_fields)) | {"owner": tpu.owner}
    form = EditForm({"labels": LABELS, "metadata": PAIRS, "tags": WORDS}, current)
    if form.sent:
        with form.keeping_refusals():
            emptied = {"labels": {}, "metadata": {}, "tags": [], "description": "", "timezone": "UTC"}
            changes = form.changes(TpuChange, emptied)
            if changes and not do(commands.change, tpu.id, changes).job.ended_at:
                return done(None, _page_of(tpu))  # that page follows the job, which Google may yet refuse
            return saved(form, tpu.name, _page_of(tpu))
    return form.render("tpu_edit.html", tpu=tpu, back=_page_of(tpu))


@blueprint.route("/actions/<action>", methods=["GET", "POST"])
@allow(Role.MEMBER)
def act(ref: str, action: str) -> ResponseReturnValue:
    if action not in CONSEQUENCES:
        raise NotFound("There is no such action.")
    tpu, verb, reimage = _changeable(ref), action.replace("-", " "), action == "reimage"
    if action not in tpu.actions or tpu.state == "changing":
        raise Conflict(f"{tpu.name} cannot {verb} now. {tpu.message}")
    asked = {"tensorflow_version": ("TensorFlow version", "")} if reimage else {}
    subject = f"on {tpu.name}" if " " in verb else tpu.name
    return confirm(
        Question(
            verb.capitalize(), subject, _whose(tpu) + CONSEQUENCES[action], action != "start", asked, tpu.id
        ),
        _page_of(tpu),
        lambda fields: do(
            commands.act, tpu.id, action, validated(Reimage, fields).model_dump() if reimage else None
        ),
        None,  # the TPU's page follows the job
    )


def _whose(tpu: Tpu) -> str:
    return "" if tpu.owner == actor().name else f"It belongs to {tpu.owner}. "


def _is_news(job: Job) -> bool:
    """Whether it is an action that is under way or has just ended."""
    return job.kind not in ("provision", "teardown") and (not job.ended_at or now() - job.ended_at < NEWS_FOR)


def _new_lifetime(tpu: Tpu) -> str:
    if tpu.expires_at:
        return f"Extended {tpu.name}. It now has {roughly(tpu.expires_at - now())} left."
    with reading() as connection:
        lifetime = timedelta(seconds=queries.tpu_record(connection, tpu.id).ttl_seconds or 0)
    return f"Extended {tpu.name}. It will have {roughly(lifetime)} from when it is ready."


def _changeable(ref: str) -> Tpu:
    """Refuses before a form is drawn, and not only once it has been filled in."""
    tpu = _find(ref)
    if not actor().may_change(tpu.owner):
        raise Forbidden(f"{tpu.name} belongs to {tpu.owner}. Only its owner or an admin may change it.")
    if tpu.ended_at or tpu.state == "deleting":
        raise Conflict(f"{tpu.name} is {tpu.state}. {tpu.message}")
    return tpu


def _find(ref: str) -> Tpu:
    with reading() as connection:
        return queries.tpu(connection, actor(), ref, now())


def _page_of(tpu: Tpu) -> str:
    return url_for(".show", ref=tpu.id)
