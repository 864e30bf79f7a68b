"""Hooks and their deliveries. The pages are under /webhooks, since senders call /hooks."""

from flask import Blueprint, render_template, url_for
from flask.typing import ResponseReturnValue

from orchestrator.hooks import deliveries, receive, saved
from orchestrator.model.errors import validated
from tpuyard.models.hooks import DeliveryQuery, Hook, HookChange, NewHook, Rotation, Sender, Trial
from tpuyard.models.people import Role
from tpuyard.models.queries import PageQuery
from web.access import allow
from web.context import current_context, now, reading
from web.pages.forms import DOCUMENT, PAIRS, Filters, Form, Shape, lines
from web.pages.navigation import Question, confirm, do, done, public_address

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
        return render_template("hooks.html", page=saved.listed(connection, Filters().query(PageQuery), now()))


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.ADMIN)
def new() -> ResponseReturnValue:
    form = Form(SHAPES, FIRST_VALUES)
    if form.sent:
        with form.keeping_refusals(unique="name"):
            return _hand_over(do(saved.create, validated(NewHook, form.fields())))
    return form.render("hook_form.html")


@blueprint.get("/<name>/deliveries")
@allow(Role.ADMIN)
def show(name: str) -> str:
    hook = _find(name)
    with reading() as connection:
        page = deliveries.of_hook(connection, name, Filters().query(DeliveryQuery))
    return render_template("hook.html", hook=hook, page=page, address=_address(hook))


@blueprint.route("/<name>/edit", methods=["GET", "POST"])
@allow(Role.ADMIN)
def edit(name: str) -> ResponseReturnValue:
    hook = _find(name)
    form = Form(SHAPES, hook.model_dump())
    if form.sent:
        with form.keeping_refusals():
            do(saved.change, name, form.change(HookChange))
            return done(f"Saved {hook.name}.", url_for(".show", name=hook.name))
    return form.render("hook_form.html", name=hook.name)


@blueprint.route("/<name>/try", methods=["GET", "POST"])
@allow(Role.ADMIN)
def try_out(name: str) -> ResponseReturnValue:
    hook, form, answer = _find(name), Form({"headers": PAIRS}), None
    if form.sent:
        with form.keeping_refusals():
            answer = receive.try_out(current_context(), name, validated(Trial, form.fields({"payload": ""})))
    return form.render("hook_trial.html", hook=hook, answer=answer)


@blueprint.route("/<name>/rotate", methods=["GET", "POST"])
@allow(Role.ADMIN)
def rotate(name: str) -> ResponseReturnValue:
    hook, form = _find(name), Form(initial=Rotation().model_dump())
    if form.sent:
        with form.keeping_refusals():
            return _hand_over(do(saved.rotate, name, validated(Rotation, form.fields())))
    asked = {
        "overlap": ("The old one still works for", ""),
        "secret": ("New secret, or empty to have one made", ""),
    }
    question = Question(
        "Replace", f"the secret of {hook.name}", "If the old one has leaked, give it 0s.", False, asked
    )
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


def _hand_over(hook: Hook) -> ResponseReturnValue:
    back = url_for(".show", name=hook.name)
    if not hook.secret:
        return done(f"Saved {hook.name}.", back)
    use = f"Give it to the sender, with the address {_address(hook)}"
    return render_template(
        "secret.html", title=f"The secret of {hook.name}", secret=hook.secret, use=use, back=back
    )
