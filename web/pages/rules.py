"""Cleanup rules. Nobody saves or runs one without having seen what it would touch."""

from typing import Any
from zoneinfo import ZoneInfo

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.cleanup_rules import execution, rules
from orchestrator.model.errors import Invalid, validated
from tpuyard.models.cleanup import CleanupPreview, CleanupRule, CleanupRuleChange, NewCleanupRule
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages.forms import LABELS, PAGE_SIZE, Filters, Form
from web.pages.navigation import Question, confirm, do, done

FIRST_VALUES = {"cron": "0 22 * * *", "timezone": "UTC", "action": "stop"}

blueprint = Blueprint("rules", __name__, url_prefix="/cleanup-rules")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        return render_template("rules.html", page=rules.listed(connection, Filters().query(PageQuery)))


@blueprint.route("/new", methods=["GET", "POST"])
@blueprint.route("/<name>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(name: str | None = None) -> ResponseReturnValue:
    saved = _find(name).model_dump(include=set(NewCleanupRule.model_fields)) if name else None
    form = Form({"match.labels": LABELS}, saved or FIRST_VALUES)
    saving = form.sent and "preview" not in request.form
    shown: dict[str, Any] = {}
    try:
        rule = validated(NewCleanupRule, {"match": {}} | form.fields() | ({"name": name} if name else {}))
        shown = {"preview": _preview(rule), "previewed": rule.model_dump_json(exclude={"name"})}
    except Invalid as lack:
        if saving:
            form.refuse(lack)
        return form.render("rule.html", name=name, lacking=lack.errors)
    if saving and form["previewed"] == shown["previewed"]:
        with form.keeping_refusals(unique="name"):
            if name:
                stored = do(rules.change, name, CleanupRuleChange(**rule.model_dump(exclude={"name"})))
            else:
                stored = do(rules.create, rule)
            return done(f"Saved {rule.name}. Its next runs are {_next_times(stored)}.", url_for(".index"))
    return form.render("rule.html", name=name, **shown)


@blueprint.route("/<name>/run", methods=["GET", "POST"])
@allow(Role.ADMIN)
def run(name: str) -> ResponseReturnValue:
    rule = _find(name)
    preview = _preview(rule)
    touched = ", ".join(f"{tpu.name} ({tpu.owner})" for tpu in preview.items) or "nothing"
    consequence = f"It would {rule.action} {touched}{' and more' if preview.next else ''}."
    if preview.skipped:
        consequence += f" It would skip {', '.join(tpu.name for tpu in preview.skipped)}."
    return confirm(
        Question("Run", rule.name, consequence),
        url_for(".index"),
        lambda _: execution.run_now(current_context(), actor(), name),
        f"Ran {rule.name}.",
    )


@blueprint.route("/<name>/remove", methods=["GET", "POST"])
@allow(Role.ADMIN)
def remove(name: str) -> ResponseReturnValue:
    rule = _find(name)
    return confirm(
        Question("Remove", rule.name, "It will not run again. No TPU changes."),
        url_for(".index"),
        lambda _: do(rules.delete, name),
        f"Removed {rule.name}.",
    )


def _next_times(rule: CleanupRule) -> str:
    times = [time.astimezone(ZoneInfo(rule.timezone)) for time in rule.next_runs[:3]]
    spelled = (f"{time:%a} {time.day} {time:%b %H:%M:%S}".removesuffix(":00") for time in times)
    return f"{', '.join(spelled)} ({rule.timezone})"


def _find(name: str) -> CleanupRule:
    with reading() as connection:
        return rules.get(connection, name)


def _preview(rule: NewCleanupRule | CleanupRule) -> CleanupPreview:
    with reading() as connection:
        return rules.preview(connection, actor(), rule, PageQuery(limit=PAGE_SIZE), now())
