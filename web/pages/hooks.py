"""Hooks and their deliveries. The pages are under /webhooks, since senders call /hooks."""

from flask import Blueprint, flash, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.hooks import deliveries, members, receive, saved
from orchestrator.tpus import queries
from tpuyard.models.hooks import DeliveryQuery, Hook, HookChange, NewHook, Outcome, Rotation, Sender, Trial
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from web.access import allow
from web.context import current_context, now, reading
from web.pages import doubts, navigation
from web.pages.forms import EditForm, Filters, Form
from web.pages.navigation import Question, confirm, do, done, public_address, question_form
from web.pages.shapes import DOCUMENT, PAIRS, Shape, lines

SENDER_NAMES = {sender: sender.capitalize() for sender in Sender} | {
    Sender.TOKEN: "Bearer token",
    Sender.STANDARD: "Standard Webhooks",
    Sender.GITHUB: "GitHub",
    Sender.GITLAB: "GitLab",
    Sender.MLFLOW: "MLflow",
    Sender.WANDB: "Weights & Biases",
    Sender.HUGGINGFACE: "Hugging Face",
}
KEY = Shape(
    lambda text: lines(text) if len(lines(text)) > 1 else text.strip(),
    lambda key: key if isinstance(key, str) else "\n".join(key),
)
SHAPES = {"key": KEY, "template": DOCUMENT, "fields": PAIRS}
FIRST_VALUES = {
    "enabled": True,
    "template": {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "6h"},
}

blueprint = Blueprint("hooks", __name__, url_prefix="/webhooks")
blueprint.context_processor(lambda: {"senders": SENDER_NAMES})


@blueprint.get("")
@allow(Role.ADMIN)
def index() -> str:
    with reading() as connection:
        page = saved.listed(connection, Filters().query(PageQuery), now())
        able = members.able_to_ask(connection, [hook.user for hook in page.items])
    return render_template("hooks.html", page=page, able=able)


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.ADMIN)
def new() -> ResponseReturnValue:
    form = Form(SHAPES, FIRST_VALUES)
    if form.sent:
        with form.keeping_refusals(unique="name"):
            return _hand_over(do(saved.create, form.to(NewHook)))
    return form.render("hook_form.html")


@blueprint.get("/<name>/deliveries")
@allow(Role.ADMIN)
def show(name: str) -> str:
    hook = _find(name)
    with reading() as connection:
        page = deliveries.of_hook(connection, name, Filters().query(DeliveryQuery))
        states = queries.states(connection, [each.tpu_id for each in page.items if each.tpu_id])
        able = members.able_to_ask(connection, [hook.user])
    return render_template(
        "hook.html", hook=hook, page=page, address=_address(hook), states=states, able=able
    )


@blueprint.route("/<name>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(name: str) -> ResponseReturnValue:
    hook = _find(name)
    form = EditForm(SHAPES, hook.model_dump())
    if form.sent:
        with form.keeping_refusals():
            if changes := form.changes(HookChange):
                hook = do(saved.change, name, changes)
            return navigation.saved(form, hook.name, url_for(".show", name=hook.name), _doubts(hook))
    return form.render("hook_form.html", name=hook.name)


@blueprint.route("/<name>/try", methods=["GET", "POST"])
@allow(Role.ADMIN)
def try_out(name: str) -> ResponseReturnValue:
    hook, form, answer = _find(name), Form({"headers": PAIRS}), None
    if form.sent:
        with form.keeping_refusals():
            answer = receive.try_out(current_context(), name, form.to(Trial, {"payload": ""}))
    asked = answer.tpu.request if answer and answer.tpu and answer.outcome == Outcome.PROVISIONED else None
    warnings = list(dict.fromkeys(doubts.of_request(asked.model_dump()))) if asked else []
    return form.render("hook_trial.html", hook=hook, answer=answer, doubts=warnings)


@blueprint.route("/<name>/rotate", methods=["GET", "POST"])
@allow(Role.ADMIN)
def rotate(name: str) -> ResponseReturnValue:
    hook = _find(name)
    asked = {
        "overlap": ("The old one still works for", Rotation().overlap),
        "secret": ("New secret, or empty to have one made", ""),
    }
    question = Question(
        "Replace",
        f"the secret of {hook.name}",
        "If the old one has leaked, give it 0s.",
        False,
        asked,
        hook.old_secret_until,
    )
    form = question_form(question)
    if form.sent and not form.refusal:
        with form.keeping_refusals():
            return _hand_over(do(saved.rotate, name, form.to(Rotation)))
    return form.render("confirm.html", question=question, back=url_for(".show", name=hook.name))


@blueprint.route("/<name>/remove", methods=["GET", "POST"])
@allow(Role.ADMIN)
def remove(name: str) -> ResponseReturnValue:
    hook = _find(name)
    return confirm(
        Question(
            "Remove",
            hook.name,
            "Its sender can no longer start or end TPUs. Those that run stay until they expire.",
            about=hook.created_at,
        ),
        url_for(".index"),
        lambda _: do(saved.remove, name),
        f"Removed {hook.name}.",
    )


def _find(name: str) -> Hook:
    with reading() as connection:
        return saved.one(connection, name, now())


def _address(hook: Hook) -> str:
    return f"{public_address()}/hooks/{hook.name}"


def _doubts(hook: Hook) -> list[str]:
    """Those about the part of its template that no payload replaces."""
    return list(
        doubts.of_request({name: to for name, to in hook.template.items() if name not in hook.fields})
    )


def _hand_over(hook: Hook) -> ResponseReturnValue:
    back = url_for(".show", name=hook.name)
    for doubt in dict.fromkeys(_doubts(hook)):
        flash(doubt, "warn")
    if not hook.secret:
        return done(f"Saved {hook.name}.", back)
    use = f"Give it to the sender, with the address {_address(hook)}"
    return render_template(
        "secret.html", title=f"The secret of {hook.name}", secret=hook.secret, use=use, back=back
    )
