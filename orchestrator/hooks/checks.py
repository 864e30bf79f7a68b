"""Refusing a hook that could never work, when it is saved and not at its first delivery."""

from collections.abc import Iterator

from orchestrator.accounts.users import actor_named
from orchestrator.backends import kinds
from orchestrator.hooks.expressions import fault
from orchestrator.hooks.senders import SENDERS
from orchestrator.hooks.verifiers import is_signing_key
from orchestrator.limits.defaults import STAND_INS
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid
from orchestrator.placement import zones
from orchestrator.placement.variants import Variant, variants_of
from orchestrator.tpus.submit import complete
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.hooks import NewHook, Sender
from tpuyard.models.people import Role
from tpuyard.models.request import MAP_FIELDS, Alternative, TpuRequest

Problems = Iterator[tuple[str, str]]

_SETTABLE = TpuRequest.model_fields.keys() - {"name"}
# Where a payload sets one of these, the template alone does not tell what will be asked for.
_PLACING = {*Alternative.model_fields, "alternatives", "max_wait"}


def check(tx: UnitOfWork, hook: NewHook) -> None:
    """`hook` has its sender's defaults filled in."""
    if problems := dict([*_sender(hook), *_expressions(hook), *_fields(hook), *_template(tx, hook)]):
        raise Invalid(problems)


def check_user(tx: UnitOfWork, name: str) -> None:
    user = actor_named(tx.connection, name)
    if not (user and user.may_change(name)):
        raise Invalid({"user": f"{name} is not a member or an admin"})


def check_secret(sender: Sender, secret: str | None) -> None:
    if sender == Sender.GOOGLE:
        raise Invalid({"secret": "a google hook has none: Google's tokens are its proof"})
    if sender == Sender.STANDARD and secret and not is_signing_key(secret):
        raise Invalid({"secret": "must be whsec_ followed by base64"})


def _sender(hook: NewHook) -> Problems:
    required = ("key", "provision_when", *SENDERS[hook.sender].requires)
    for name in required:
        if not getattr(hook, name):
            yield name, f"is required when the sender is {hook.sender}"
    for name in SENDERS[Sender.GOOGLE].requires:
        if getattr(hook, name) and name not in required:
            yield name, "is only for the sender google"


def _expressions(hook: NewHook) -> Problems:
    named = [("key", part) for part in (hook.key if isinstance(hook.key, list) else [hook.key])]
    named += [(name, getattr(hook, name)) for name in ("provision_when", "teardown_when", "filter")]
    named += [(f"fields.{path}", expression) for path, expression in hook.fields.items()]
    for name, expression in named:
        if expression and (problem := fault(expression)):
            yield name, problem


def _fields(hook: NewHook) -> Problems:
    for path in hook.fields:
        name, dot, entry = path.partition(".")
        if name not in _SETTABLE or (dot and not (entry and name in MAP_FIELDS)):
            yield f"fields.{path}", "is not a request field that a payload can set"
        elif dot and name in hook.fields:
            yield f"fields.{path}", f"cannot be given together with fields.{name}"


def _template(tx: UnitOfWork, hook: NewHook) -> Problems:
    if "name" in hook.template:
        yield "template.name", "is made from the hook's name and the run's key"
    from_payload = {name: value for name, value in STAND_INS.items() if name in hook.fields}
    try:
        request = complete(tx, from_payload | hook.template | {"name": hook.name})
        if not _PLACING & hook.fields.keys():
            for variant in variants_of(request):
                _check_patterns(tx, hook, variant)
    except Invalid as refusal:
        yield from ((f"template.{name}", problem) for name, problem in refusal.errors.items())


def _check_patterns(tx: UnitOfWork, hook: NewHook, variant: Variant) -> None:
    """This also has the zones surveyed now, so that no delivery waits for Google."""
    request, saver = variant.request, Actor(hook.name, Role.ADMIN)
    try:
        for entry in request.zones:
            if not zones.is_zone(entry):
                zones.matching(tx, saver, kinds.api_for(request), request, entry)
    except Invalid as invalid:
        raise invalid.under(variant.path) from None
