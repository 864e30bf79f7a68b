"""Making, reading, changing and removing hooks."""

import base64
import re
import secrets
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, bindparam, select

from orchestrator.accounts import audit
from orchestrator.db import paging
from orchestrator.db.changes import fetch
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.hooks import HookRecord, hooks
from orchestrator.hooks import checks, keys, members
from orchestrator.hooks.senders import SENDERS
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, NotFound
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.fields import parse_duration
from tpuyard.models.hooks import Hook, HookChange, NewHook, Rotation, Sender
from tpuyard.models.queries import PageQuery
from tpuyard.models.tpus import Page

SECRET_BYTES = 32  # GitLab takes no signing token of another length

_BY_NAME = select(hooks).where(hooks.c.name == bindparam("name"))
_LOCK_BY_NAME = _BY_NAME.with_for_update()


def record(connection: Connection, name: str, lock: bool = False) -> HookRecord:
    name, query = name.strip().lower(), _LOCK_BY_NAME if lock else _BY_NAME
    if re.fullmatch("[a-z0-9-]+", name) and (found := fetch(connection, HookRecord, query, {"name": name})):
        return found[0]
    raise NotFound(f"There is no hook {name[:80]!r}.")


def one(connection: Connection, name: str, now: datetime) -> Hook:
    return _present(record(connection, name), now)


def listed(connection: Connection, wanted: PageQuery, now: datetime) -> Page[Hook]:
    """By name."""
    records = fetch(connection, HookRecord, paging.ascending(select(hooks), hooks.c.name, wanted))
    return paging.page([_present(hook, now) for hook in records], wanted, lambda hook: hook.name)


def create(tx: UnitOfWork, actor: Actor, new: NewHook) -> Hook:
    actor.require_admin()
    hook = HookRecord(**_settled(tx, actor, new), created_at=tx.now)
    hook.earlier_keys = keys.earlier(tx.connection, hook, hook.key)
    checks.check_user(tx, hook.user)
    if new.secret or new.sender != Sender.GOOGLE:
        _set_secret(tx, hook, Rotation(secret=new.secret))
    if not insert_if_new(tx.connection, hooks, vars(hook)):
        raise Conflict(f"There is already a hook named {new.name}.")
    audit.record(tx, "hook.created", f"Made the hook {hook.name}.", actor)
    return _present(hook, tx.now, hook.secret)


def change(tx: UnitOfWork, actor: Actor, name: str, fields: HookChange) -> Hook:
    actor.require_admin()
    hook, given = record(tx.connection, name, lock=True), fields.model_dump(exclude_unset=True)
    kept = hook.model_dump(include=NewHook.model_fields.keys() - {"secret"})
    hook = hook.model_copy(update=_settled(tx, actor, NewHook.model_construct(**kept | given)))
    hook.earlier_keys = keys.earlier(tx.connection, hook, kept["key"])
    if "user" in given:
        checks.check_user(tx, hook.user)
    if fields.secret:
        _set_secret(tx, hook, Rotation(secret=fields.secret))
    _save(tx, actor, hook, ", ".join(given) or "nothing")
    return _present(hook, tx.now, fields.secret)


def rotate(tx: UnitOfWork, actor: Actor, name: str, rotation: Rotation) -> Hook:
    actor.require_admin()
    hook = record(tx.connection, name, lock=True)
    _set_secret(tx, hook, rotation)
    _save(tx, actor, hook, "secret")
    return _present(hook, tx.now, hook.secret)


def remove(tx: UnitOfWork, actor: Actor, name: str) -> None:
    """Removes the hook. Its TPUs, pipeline runs and deliveries stay, for any new hook of this name."""
    actor.require_admin()
    hook = record(tx.connection, name, lock=True)
    tx.connection.execute(hooks.delete().filter_by(name=hook.name))
    audit.record(tx, "hook.removed", f"Removed the hook {hook.name}.", actor)


def _settled(tx: UnitOfWork, actor: Actor, new: NewHook) -> dict[str, Any]:
    """Its checked fields. Defaults are stored, so that an upgrade never changes what a hook does."""
    defaults = SENDERS[new.sender].defaults
    new = new.model_copy(update={name: value for name, value in defaults.items() if not getattr(new, name)})
    checks.check(tx, new)
    user = new.user or members.own_member(tx, actor, new.name)
    return new.model_dump(exclude={"secret"}) | {"user": user}


def _set_secret(tx: UnitOfWork, hook: HookRecord, rotation: Rotation) -> None:
    checks.check_secret(hook.sender, rotation.secret)
    secret = rotation.secret or "whsec_" + base64.b64encode(secrets.token_bytes(SECRET_BYTES)).decode()
    if secret != hook.secret:  # a repeated call must not push the old one out
        hook.secret, hook.old_secret = secret, hook.secret
        hook.old_secret_until = tx.now + parse_duration(rotation.overlap) if hook.old_secret else None
    elif hook.old_secret_until:
        hook.old_secret_until = min(hook.old_secret_until, tx.now + parse_duration(rotation.overlap))


def _save(tx: UnitOfWork, actor: Actor, hook: HookRecord, what: str) -> None:
    tx.connection.execute(hooks.update().filter_by(name=hook.name), vars(hook))
    audit.record(tx, "hook.changed", f"Changed {what} of the hook {hook.name}.", actor)


def _present(hook: HookRecord, now: datetime, secret: str | None = None) -> Hook:
    until = hook.old_secret_until
    shown = {"secret": secret, "old_secret_until": until if until and until > now else None}
    return Hook.model_validate(vars(hook) | shown)
