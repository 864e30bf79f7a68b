"""Users, their roles and their limits."""

from typing import Any

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.accounts import tokens, users
from orchestrator.hooks import members
from orchestrator.model.errors import Conflict, Forbidden, validated
from orchestrator.tpus import commands, handover
from tpuyard.models.people import NewUser, Role, User, UserChange
from tpuyard.models.queries import PageQuery
from tpuyard.models.request import TpuChange
from tpuyard.text import count_of
from web.access import allow
from web.context import now, reading
from web.pages.forms import EditForm, Filters, Form
from web.pages.navigation import Question, confirm, do, done, flash_refusals, saved

blueprint = Blueprint("users", __name__, url_prefix="/users")


@blueprint.get("")
@allow(Role.ADMIN)
def index() -> str:
    with reading() as connection:
        page = users.page(connection, Filters().query(PageQuery))
        owners = handover.owners_among(connection, [user.name for user in page.items])
        return render_template("users.html", page=page, owners=owners)


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.ADMIN)
def new() -> ResponseReturnValue:
    form = Form()
    if form.sent:
        with form.keeping_refusals(unique="name"):
            user = do(users.create, form.to(NewUser))
            return done(f"Added {user.name}.", url_for(".index"))
    return form.render("user.html")


@blueprint.route("/<name>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(name: str) -> ResponseReturnValue:
    user = _find(name)
    form = EditForm(None, user.model_dump())
    if form.sent:
        with form.keeping_refusals():
            if changes := form.changes(UserChange):
                user = do(users.change, name, changes)
            warnings = _stopped_hooks(user) if user.role == Role.VIEWER else []
            return saved(form, user.name, url_for(".index"), warnings)
    return form.render("user.html", name=user.name, lockout=_lockout(user))


@blueprint.route("/<name>/remove", methods=["GET", "POST"])
@allow(Role.ADMIN)
def remove(name: str) -> ResponseReturnValue:
    user = _find(name)
    consequences = [
        "Their tokens and sessions end at once, and they cannot sign in until an admin adds them again.",
        "Their TPUs stay until they expire.",
        *_stopped_hooks(user),
        *_lockout(user),
    ]
    return confirm(
        Question("Remove", user.name, " ".join(consequences), about=user.created_at),
        url_for(".index"),
        lambda _: do(users.remove, name),
        f"Removed {user.name}.",
    )


@blueprint.route("/<name>/move", methods=["GET", "POST"])
@allow(Role.ADMIN)
def move(name: str) -> ResponseReturnValue:
    """The name may be that of a removed user."""
    with reading() as connection:
        tpus = handover.movable(connection, name)
    if not tpus:
        raise Conflict(f"{name} has no TPUs.")

    def work(fields: dict[str, Any]) -> str:
        change, refused = validated(TpuChange, {"owner": fields.get("owner", "")}), {}
        for tpu_id, tpu_name in tpus.items():
            try:
                do(commands.change, tpu_id, change)
            except (Conflict, Forbidden) as refusal:
                refused[tpu_name] = str(refusal)
        flash_refusals(refused)
        return f"Moved {len(tpus) - len(refused)} of {count_of(len(tpus), 'TPU')} to {change.owner}."

    consequence = f"The new owner gets {', '.join(tpus.values())}, with their chips and what they still cost."
    question = Question(
        "Move", f"{name}'s TPUs", consequence, False, {"owner": ("New owner", "")}, list(tpus)
    )
    return confirm(question, url_for(".index"), work, str)


def _stopped_hooks(user: User) -> list[str]:
    with reading() as connection:
        names = members.hooks_of(connection, user.name)
    return [f"These hooks act as them, and so can start no TPU: {', '.join(names)}."] if names else []


def _lockout(user: User) -> list[str]:
    with reading() as connection:
        is_only = tokens.is_only_admin_with_one(connection, user.name, now())
    warning = "No other admin has a token that works. Make one for another admin before this one goes."
    return [warning] if is_only else []


def _find(name: str) -> User:
    with reading() as connection:
        return users.get(connection, name)
