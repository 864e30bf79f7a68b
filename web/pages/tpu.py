"""One TPU, and what can be done to it."""

import shlex

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import NotFound, validated
from orchestrator.runs import queries as run_queries
from orchestrator.tpus import commands, queries
from tpuyard.gcloud_ssh import ssh_command
from tpuyard.models.people import Role
from tpuyard.models.queries import EventQuery, JobQuery, PageQuery
from tpuyard.models.request import Extension, Reimage, TpuChange
from tpuyard.models.runs import RunQuery
from tpuyard.models.tpus import Tpu
from web.access import allow
from web.context import actor, now, reading
from web.pages.forms import LABELS, PAIRS, WORDS, Filters, Form, idempotency_key
from web.pages.navigation import Question, confirm, do, done
from web.pages.time_axis import time_axis

CONSEQUENCES = {
    "stop": "Whatever runs on it ends. Its disk stays and it still expires; starting again needs capacity.",
    "start": "It bills again from when it is ready.",
    "reset": "Its hosts restart, and whatever runs on them ends.",
    "reimage": "It gets fresh software, and whatever runs on it ends.",
    "perform-maintenance": "Google starts the planned maintenance now, which interrupts its work.",
    "simulate-maintenance": "Google interrupts its work as maintenance would.",
}

blueprint = Blueprint("tpu", __name__, url_prefix="/tpus/<ref>")


@blueprint.get("")
@allow(Role.VIEWER)
def show(ref: str) -> ResponseReturnValue:
    with reading() as connection:
        tpu = queries.tpu(connection, actor(), ref, now())
        attempts = queries.attempts(connection, tpu.id, PageQuery(limit=50), now())
        return render_template(
            "tpu.html",
            tpu=tpu,
            attempts=attempts,
            axis=attempts.items and time_axis(attempts.items, now()),
            events=queries.latest_events(connection, tpu.id, Filters().query(EventQuery, limit=20)),
            jobs=queries.jobs(connection, JobQuery(tpu=tpu.id, limit=20)),
            runs=run_queries.runs(connection, actor(), RunQuery(tpu=tpu.id, limit=5)),
            ssh=tpu.nodes and shlex.join(ssh_command(tpu)),
        )


@blueprint.route("/delete", methods=["GET", "POST"])
@allow(Role.MEMBER)
def delete(ref: str) -> ResponseReturnValue:
    tpu = _find(ref)
    whose = "" if tpu.owner == actor().name else f"It belongs to {tpu.owner}. "
    return confirm(
        Question(
            "Delete", tpu.name, f"{whose}Whatever runs on it ends, and its boot disks are lost for good."
        ),
        _page_of(tpu),
        lambda _: do(commands.delete, tpu.id),
        f"Deleting {tpu.name}.",
    )


@blueprint.route("/extend", methods=["GET", "POST"])
@allow(Role.MEMBER)
def extend(ref: str) -> ResponseReturnValue:
    tpu = _find(ref)
    return confirm(
        Question("Extend", tpu.name, "It expires that much later.", False, {"by": ("More time", "2h")}),
        _page_of(tpu),
        lambda fields: do(commands.extend, tpu.id, validated(Extension, fields).by, idempotency_key(fields)),
        f"Extended {tpu.name}.",
    )


@blueprint.route("/release", methods=["GET", "POST"])
@allow(Role.ADMIN)
def release(ref: str) -> ResponseReturnValue:
    tpu = _find(ref)
    return confirm(
        Question(
            "Release", tpu.name, "Its hardware stays at Google as a stray: it bills, and never expires."
        ),
        _page_of(tpu),
        lambda _: do(commands.release, tpu.id),
        f"Released {tpu.name}.",
    )


@blueprint.route("/edit", methods=["GET", "POST"])
@allow(Role.MEMBER)
def edit(ref: str) -> ResponseReturnValue:
    tpu = _find(ref)
    current = tpu.request.model_dump(include=set(TpuChange.model_fields))
    form = Form({"labels": LABELS, "metadata": PAIRS, "tags": WORDS}, current)
    if form.sent:
        with form.keeping_refusals():
            emptied = {"labels": {}, "metadata": {}, "tags": [], "description": ""}
            typed = validated(TpuChange, form.fields(emptied)).model_dump(exclude_none=True)
            if changed := {name: value for name, value in typed.items() if value != current[name]}:
                do(commands.change, tpu.id, TpuChange(**changed))
            return done(f"Saved {tpu.name}.", _page_of(tpu))
    return form.render("tpu_edit.html", tpu=tpu, back=_page_of(tpu))


@blueprint.route("/actions/<action>", methods=["GET", "POST"])
@allow(Role.MEMBER)
def act(ref: str, action: str) -> ResponseReturnValue:
    if action not in CONSEQUENCES:
        raise NotFound("There is no such action.")
    tpu, verb, reimage = _find(ref), action.replace("-", " "), action == "reimage"
    asked = {"tensorflow_version": ("TensorFlow version", "")} if reimage else {}
    subject = f"on {tpu.name}" if " " in verb else tpu.name
    return confirm(
        Question(verb.capitalize(), subject, CONSEQUENCES[action], action != "start", asked),
        _page_of(tpu),
        lambda fields: do(
            commands.act, tpu.id, action, validated(Reimage, fields).model_dump() if reimage else None
        ),
        f"Asked to {verb} {subject}.",
    )


def _find(ref: str) -> Tpu:
    with reading() as connection:
        return queries.tpu(connection, actor(), ref, now())


def _page_of(tpu: Tpu) -> str:
    return url_for(".show", ref=tpu.id)
