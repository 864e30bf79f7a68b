"""Users' secrets. They are stored encrypted, with a key that is in neither the database nor its backups."""

import base64
import hashlib
import os
import re
from collections.abc import Collection
from pathlib import Path
from secrets import token_urlsafe
from tempfile import NamedTemporaryFile

from cryptography.fernet import Fernet, InvalidToken
from sqlalchemy import Connection, func, select

from orchestrator.accounts import audit, secret_names, users
from orchestrator.db import paging
from orchestrator.db.tables.secrets import secrets
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden, Invalid, NotFound
from orchestrator.settings import Settings
from tpuyard.models.secrets import Secret, SecretListQuery
from tpuyard.models.tpus import Page

KEY_FILE = "secret-key"
MOST_SECRETS = 100


class SecretUnavailable(Exception):
    """A run cannot have one of its secrets. The message says why, and what to do."""


def put(tx: Transaction, actor: Actor, name: str, value: str, user: str | None = None) -> Secret:
    """Stores a secret, in place of any of that name."""
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,127}", name) or name.startswith("TPUYARD_"):
        raise Invalid({"name": "use up to 128 letters, digits and _, and begin with no digit or TPUYARD_"})
    owner = _owner(tx.connection, actor, user, lock=True)
    tx.connection.execute(secrets.delete().filter_by(owner=owner, name=name))
    held = tx.connection.execute(select(func.count()).where(secrets.c.owner == owner)).scalar_one()
    if held >= MOST_SECRETS:
        raise Conflict(f"{owner} has {MOST_SECRETS} secrets, which is the limit. Remove one first.")
    encrypted = _cipher(_key(tx.settings) or _new_key(tx)).encrypt(value.encode()).decode()
    secret = Secret(name=name, owner=owner, updated_at=tx.now)
    tx.connection.execute(secrets.insert(), secret.model_dump() | {"encrypted": encrypted})
    audit.record(tx, "secret.set", f"Set the secret {name} of {owner}.", actor)
    return secret


def remove(tx: Transaction, actor: Actor, name: str, user: str | None = None) -> None:
    owner = _owner(tx.connection, actor, user)
    if not tx.connection.execute(secrets.delete().filter_by(owner=owner, name=name)).rowcount:
        raise NotFound(f"{owner} has no secret {name[:128]!r}.")
    audit.record(tx, "secret.removed", f"Removed the secret {name} of {owner}.", actor)


def listed(connection: Connection, actor: Actor, wanted: SecretListQuery) -> Page[Secret]:
    """A user's secrets by name, without their values."""
    owned = select(secrets.c.name, secrets.c.owner, secrets.c.updated_at).order_by(secrets.c.name)
    owned = owned.filter_by(owner=_owner(connection, actor, wanted.user))
    rows = connection.execute(owned.where(secrets.c.name > (wanted.cursor or "")).limit(wanted.limit + 1))
    return paging.page([Secret(**row._asdict()) for row in rows], wanted, lambda secret: secret.name)


def reveal(connection: Connection, settings: Settings, owner: str, names: Collection[str]) -> dict[str, str]:
    """The values, for a run's environment and nothing else."""
    stored, values = _encrypted(connection, owner, names), {}
    for name in names:
        if name not in stored:
            raise SecretUnavailable(f"{secret_names.missing(owner, name)}.")
        try:
            values[name] = _cipher(_key(settings) or "").decrypt(stored[name]).decode()
        except InvalidToken:
            raise SecretUnavailable(
                f"The secret {name} cannot be decrypted, because the service no longer has the key that it "
                "was stored with. Set the secret again, or ask an admin to give that key as "
                "TPUYARD_SECRET_KEY."
            ) from None
    return values


def count_undecryptable(connection: Connection, settings: Settings) -> int:
    """How many secrets were stored with another key than the present one."""
    cipher, count = _cipher(_key(settings) or ""), 0
    for encrypted in connection.scalars(select(secrets.c.encrypted)):
        try:
            cipher.decrypt(encrypted)
        except InvalidToken:
            count += 1
    return count


def _encrypted(connection: Connection, owner: str, names: Collection[str]) -> dict[str, str]:
    if not names:
        return {}
    wanted = select(secrets.c.name, secrets.c.encrypted).filter_by(owner=owner)
    return {row.name: row.encrypted for row in connection.execute(wanted.where(secrets.c.name.in_(names)))}


def _owner(connection: Connection, actor: Actor, user: str | None, lock: bool = False) -> str:
    if not actor.may_see_secrets(user or actor.name):
        raise Forbidden("Only an admin may manage another user's secrets.")
    return users.get(connection, user or actor.name, lock).name


def _cipher(key: str) -> Fernet:
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))


def _key(settings: Settings) -> str | None:
    if settings.secret_key:
        return settings.secret_key.get_secret_value().strip()
    file = settings.data_dir / KEY_FILE
    return file.read_text().strip() if file.exists() else None


def _new_key(tx: Transaction) -> str:
    """Makes the key file. SQLite has one writer at a time, so no other process is making it too."""
    if tx.connection.dialect.name != "sqlite":  # then the service may be on several machines
        raise Conflict(
            "Secrets cannot be stored until an admin sets TPUYARD_SECRET_KEY on every machine of the "
            "service, for example to the output of `openssl rand -base64 32`."
        )
    key, folder = token_urlsafe(32), tx.settings.data_dir
    folder.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=folder, delete=False) as draft:  # which only we can read
        draft.write(key + "\n")
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(folder / KEY_FILE)
    return key
