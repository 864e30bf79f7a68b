"""How each part of a set-up is read and saved. Its fields are those of the public models."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel
from sqlalchemy import Connection

from orchestrator.accounts import users
from orchestrator.cleanup_rules import rules
from orchestrator.hooks import members, saved
from orchestrator.hooks.senders import SENDERS
from orchestrator.limits import coverage, defaults, offers
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid, validated
from orchestrator.setups.hiding import Fields
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.cleanup import CleanupRuleChange, NewCleanupRule
from tpuyard.models.hooks import HookChange, NewHook
from tpuyard.models.people import Defaults, NewOffer, NewUser, Role, UserChange
from tpuyard.models.queries import PageQuery
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Page

PAGE = 500


class Section(NamedTuple):
    model: type[BaseModel]
    read: Callable[[Connection, datetime], Iterator[Any]]
    """All that are stored, as the API shows them."""
    title: Callable[[Fields], str]
    """Tells one from all others."""
    settle: Callable[[UnitOfWork, Fields], Fields]
    """The fields as they would be stored."""
    save: Callable[[UnitOfWork, Actor, Fields, Any], str | None]
    """Adds one, or makes the stored one match. Returns a secret that this has made."""

    def fields_of(self, item: BaseModel) -> Fields:
        """Those that are set, with the name first."""
        values = item.model_dump(mode="json", exclude_none=True)
        names = ["name", *self.model.model_fields, *(item.model_extra or {})]
        return {name: values[name] for name in names if name in values and values[name] != {}}


def _everything(page_of: Callable[[PageQuery], Page[Any]]) -> Iterator[Any]:
    page = page_of(PageQuery(limit=PAGE))
    yield from page.items
    while page.next:
        page = page_of(PageQuery(limit=PAGE, cursor=page.next))
        yield from page.items


def _differing(model: type[BaseModel], wanted: BaseModel, stored: BaseModel) -> Fields:
    names = (name for name in model.model_fields if getattr(wanted, name) != getattr(stored, name))
    return {name: getattr(wanted, name) for name in names}


def _settle_defaults(_: UnitOfWork, fields: Fields) -> Fields:
    given = Defaults(**fields).request
    request = validated(TpuRequest, defaults.STAND_INS | {"name": "any"} | given)
    return fields | request.model_dump(mode="json", include=set(given))


def _save_defaults(tx: UnitOfWork, actor: Actor, fields: Fields, _: object) -> None:
    defaults.change(tx, actor, Defaults(**fields), keeping=set())


def _save_user(tx: UnitOfWork, actor: Actor, fields: Fields, stored: Any) -> None:
    user = NewUser(**fields)
    if user.name == actor.name and user.role != Role.ADMIN:
        raise Invalid({"role": f"must stay admin, since {actor.name} is applying this"})
    if stored:
        users.change(tx, actor, user.name, UserChange(**_differing(UserChange, user, stored)))
    else:
        users.create(tx, actor, user)


def _save_offer(tx: UnitOfWork, actor: Actor, fields: Fields, stored: Any) -> None:
    offer = NewOffer(**fields)
    if stored:
        offers.change(tx, actor, stored.id, NewOffer(**_differing(NewOffer, offer, stored)))
    else:
        offers.create(tx, actor, offer)


def _settle_hook(_: UnitOfWork, fields: Fields) -> Fields:
    if "secret" in fields:
        raise Invalid({"secret": "does not belong in this file. Set it with `tpuyard hooks update`"})
    return {"user": members.own_name(fields["name"]), **SENDERS[fields["sender"]].defaults, **fields}


def _save_hook(tx: UnitOfWork, actor: Actor, fields: Fields, stored: Any) -> str | None:
    hook = NewHook(**fields)
    own = members.own_name(hook.name)
    if hook.user == own and not (stored and stored.user == own) and not users.actor_named(tx.connection, own):
        members.own_member(tx, actor, hook.name)
    if not stored:
        return saved.create(tx, actor, hook).secret
    if hook.sender != stored.sender:
        raise Invalid({"sender": f"cannot change from {stored.sender}. Remove the hook first"})
    saved.change(tx, actor, hook.name, HookChange(**_differing(HookChange, hook, stored)))
    return None


def _save_rule(tx: UnitOfWork, actor: Actor, fields: Fields, stored: Any) -> None:
    rule = NewCleanupRule(**fields)
    if stored:
        rules.change(tx, actor, rule.name, CleanupRuleChange(**_differing(CleanupRuleChange, rule, stored)))
    else:
        rules.create(tx, actor, rule)


# In the order of saving: a hook is judged by the defaults, and names a user.
SECTIONS = {
    "defaults": Section(
        Defaults,
        lambda connection, _: iter([defaults.get(connection)]),
        lambda _: "defaults",
        _settle_defaults,
        _save_defaults,
    ),
    "users": Section(
        NewUser,
        lambda connection, _: _everything(lambda wanted: users.page(connection, wanted)),
        lambda fields: f"user {fields['name']}",
        lambda _, fields: fields,
        _save_user,
    ),
    "offers": Section(
        NewOffer,
        lambda connection, now: _everything(lambda wanted: offers.page(connection, wanted, now)),
        lambda fields: "offer " + " ".join(fields[name] for name in coverage.PATTERNS),
        lambda tx, fields: {"project": tx.settings.project} | fields,
        _save_offer,
    ),
    "hooks": Section(
        NewHook,
        lambda connection, now: _everything(lambda wanted: saved.listed(connection, wanted, now)),
        lambda fields: f"hook {fields['name']}",
        _settle_hook,
        _save_hook,
    ),
    "cleanup_rules": Section(
        NewCleanupRule,
        lambda connection, _: _everything(lambda wanted: rules.listed(connection, wanted)),
        lambda fields: f"cleanup rule {fields['name']}",
        lambda _, fields: fields,
        _save_rule,
    ),
}
