"""The installation's defaults: for the fields of a request, and for members' limits."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from orchestrator.accounts import audit
from orchestrator.backends.hosts.metadata import check_metadata
from orchestrator.backends.tpu_api.specs import check_extras
from orchestrator.db.database import insert_if_new
from orchestrator.db.group_commit import once_per_group
from orchestrator.db.tables.people import DefaultsRow, defaults
from orchestrator.db.transaction import Transaction
from orchestrator.lifecycle import switching
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid, validated
from tpuyard.models.people import Defaults, Limits
from tpuyard.models.request import MAP_FIELDS, TpuRequest

_ROW = select(defaults)
SAFEGUARDS = {"max_chips", "max_ttl", "budget", "service_account", "internal_ips"}
# Defaults and templates are judged as part of a whole request.
STAND_INS = {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "1h"}


@once_per_group
def get(connection: Connection) -> Defaults:
    row = connection.execute(_ROW).first()
    if not row:
        return Defaults()
    return Defaults(**{name: getattr(row, name) for name in Limits.model_fields}, **row.request)


def replace(tx: Transaction, actor: Actor, fields: Defaults) -> Defaults:
    """Sets what is given and removes the rest, except for the safeguards."""
    return change(tx, actor, fields, keeping=SAFEGUARDS)


def change(tx: Transaction, actor: Actor, fields: Defaults, keeping: set[str] | None = None) -> Defaults:
    """Sets what is given, and null removes. Of the rest it keeps all, or only those in `keeping`."""
    actor.require_admin()
    if "name" in fields.request:
        raise Invalid({"name": "cannot have a default"})
    _lock(tx.connection)
    before = get(tx.connection)
    wanted = Defaults(**before.model_dump(include=keeping) | fields.model_dump(exclude_unset=True))
    given = {name: value for name, value in wanted.request.items() if value is not None}
    request = validated(TpuRequest, STAND_INS | given | {"name": "any"})
    check_extras(request)
    switching.check_times(request, tx.now)
    check_metadata(request, tx.settings.host_address)
    limits = wanted.model_dump(include=set(Limits.model_fields))
    tx.connection.execute(defaults.update().values(request=request.model_dump(include=set(given)), **limits))
    after = get(tx.connection)
    audit.record(tx, "defaults.changed", _difference(before, after), actor)
    return after


def offer_was_removed(connection: Connection) -> bool:
    return bool(connection.scalar(select(defaults.c.offer_removed)))


def note_offer_removed(connection: Connection) -> None:
    _lock(connection)
    connection.execute(defaults.update().values(offer_removed=True))


def note_offers_changed(connection: Connection, now: datetime) -> None:
    _lock(connection)
    connection.execute(defaults.update().values(offers_changed_at=now))


def fill(connection: Connection, fields: dict[str, Any]) -> dict[str, Any]:
    """Adds the defaults to a request. Its own fields win, even null."""
    usual = dict(get(connection).request)
    if "provisioning_model" in fields and str(fields["provisioning_model"]).strip().lower() != "reserved":
        usual.pop("reservation", None)
    filled = usual | fields
    for name in MAP_FIELDS:
        if name in usual and isinstance(fields.get(name), dict):
            filled[name] = usual[name] | fields[name]
    return filled


def _lock(connection: Connection) -> None:
    insert_if_new(connection, defaults, DefaultsRow(request={}).model_dump())  # an older database has no row
    connection.execute(_ROW.with_for_update())


def _difference(before: Defaults, after: Defaults) -> str:
    """Names without values, since scripts and metadata may hold secrets."""
    old, new = before.model_dump(exclude_none=True), after.model_dump(exclude_none=True)
    changed = ", ".join(name for name in new if new[name] != old.get(name))
    removed = ", ".join(name for name in old if name not in new)
    parts = [changed and f"Set defaults for {changed}.", removed and f"Removed the defaults for {removed}."]
    return " ".join(filter(None, parts)) or "Saved the defaults unchanged."
