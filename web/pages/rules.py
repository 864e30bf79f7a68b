"""Cleanup rules. Nobody saves or runs one without having seen what it would touch."""

from collections.abc import Callable

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.cleanup_rules import execution, matching, rules
from orchestrator.model.errors import Conflict, Invalid, validated
from tpuyard.models.cleanup import CleanupPreview, CleanupRule, CleanupRuleChange, NewCleanupRule
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from web.access import allow
from web.context import actor, current_context, now, reading
from web.pages import doubts
from web.pages.forms import PAGE_SIZE, EditForm, Filters, Form
from web.pages.navigation import Question, confirm, do, done
from web.pages.shapes import LABELS
from web.pages.wording import in_zone

FIRST_VALUES = {"cron": "0 22 * * *", "timezone": "UTC", "action": "stop"}
SHAPES = {"match.labels": LABELS}

blueprint = Blueprint("rules", __name__, url_prefix="/cleanup-rules")


@blueprint.get("")
@allow(Role.VIEWER)
def index() -> str:
    with reading() as connection:
        return render_template("rules.html", page=rules.listed(connection, Filters().query(PageQuery)))


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.ADMIN)
def new() -> ResponseReturnValue:
    form = Form(SHAPES, FIRST_VALUES)
    return _draft(form, None, lambda rule: do(rules.create, rule))


@blueprint.route("/<name>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(name: str) -> ResponseReturnValue:
    before = _find(name)
    form = EditForm(SHAPES, before.model_dump(include=set(NewCleanupRule.model_fields)))

    def save(_: NewCleanupRule) -> CleanupRule | None:
        changes = form.changes(CleanupRuleChange)
        return do(rules.change, name, changes) if changes else None

    return _draft(form, before.name, save)


def _draft(
    form: Form, name: str | None, save: Callable[[NewCleanupRule], CleanupRule | None]
) -> ResponseReturnValue:
    """Shows what the rule in the form would touch, and saves it only once that has been shown."""
    named = {"name": name} if name else {}
    try:
        rule = form.read(lambda fields: validated(NewCleanupRule, {"match": {}} | fields | named))
        preview = _preview(rule)
    except Invalid as lack:
        if form.sent:
            form.refuse(lack)
        return form.render("rule.html", name=name, lacking=lack.errors)
    was_shown = form.was_shown(rule.model_dump_json(exclude={"name"}))
    if form.sent and not was_shown:
        form.refuse(Conflict("It is not saved yet. Check what it would touch, and then save it."))
    elif form.sent:
        with form.keeping_refusals(unique="name"):
            if not (stored := save(rule)):
                return done("Nothing was changed.", url_for(".index"))
            message = f"Saved {rule.name}. Its next runs are {_next_times(stored)}."
            return done(message, url_for(".index"), doubts.of_owner(rule.match.owner))
    return form.render("rule.html", name=name, preview=preview, timezone=rule.timezone)


@blueprint.route("/<name>/run", methods=["GET", "POST"])
@allow(Role.ADMIN)
def run(name: str) -> ResponseReturnValue:
    rule, asked_at = _find(name), now()
    preview = _preview(rule)
    with reading() as connection:
        ids = matching.ids_matched(connection, rule.match, asked_at) if preview.next else []
    touched = ", ".join(f"{tpu.name} ({tpu.owner})" for tpu in preview.items) or "nothing"
    consequence = f"It would {rule.action} {touched}{f' and more: {len(ids):,} TPUs match' if ids else ''}."
    if preview.skipped:
        consequence += f" It would skip {', '.join(tpu.name for tpu in preview.skipped)}."
    return confirm(
        Question("Run", rule.name, consequence, about=(ids, [tpu.id for tpu in preview.items])),
        url_for(".index"),
        lambda _: execution.run_now(current_context(), actor(), name, as_of=asked_at),
        lambda run: f"Ran {rule.name}: {run.touched} to {rule.action}, {run.skipped} skipped.",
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
    return ", ".join(in_zone(time, rule.timezone) for time in rule.next_runs[:3])


def _find(name: str) -> CleanupRule:
    with reading() as connection:
        return rules.get(connection, name)


def _preview(rule: NewCleanupRule | CleanupRule) -> CleanupPreview:
    with reading() as connection:
        return rules.preview(connection, actor(), rule, PageQuery(limit=PAGE_SIZE), now())
