"""The installation's defaults: for the fields of a request, and for members' limits."""

from typing import Any

from sqlalchemy import Connection, select

from orchestrator.cloud.specs import check_extras
from orchestrator.metadata import check_metadata
from orchestrator.people.actor import Actor
from orchestrator.refusals import Invalid, validated
from orchestrator.store.database import insert_if_new
from orchestrator.store.tables.people import defaults
from orchestrator.transaction import Transaction
from tpuyard.models.people import Defaults
from tpuyard.models.request import TpuRequest

_ROW = select(defaults)
_MERGED_BY_KEY = ("labels", "metadata")
# Defaults and templates are judged as part of a whole request.
STAND_INS = {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "1h"}


def get(connection: Connection) -> Defaults:
    row = connection.execute(_ROW).first()
    return Defaults(max_chips=row.max_chips, max_ttl=row.max_ttl, **row.request) if row else Defaults()


def replace(tx: Transaction, actor: Actor, fields: Defaults) -> Defaults:
    actor.require_admin()
    if "name" in fields.request:
        raise Invalid({"name": "cannot have a default"})
    given = {name: value for name, value in fields.request.items() if value is not None}
    request = validated(TpuRequest, STAND_INS | given | {"name": "any"})
    check_extras(request)
    check_metadata(request)
    values = {
        "max_chips": fields.max_chips,
        "max_ttl": fields.max_ttl,
        "request": request.model_dump(include=set(given)),
    }
    if not insert_if_new(tx.connection, defaults, {"row": 1, **values}):
        tx.connection.execute(defaults.update().values(values))
    # Values stay out of the event, since scripts and metadata may hold secrets.
    names = ", ".join(fields.model_dump(exclude_none=True))
    tx.record("defaults.changed", f"Set defaults for {names}." if names else "Cleared the defaults.", actor)
    return get(tx.connection)


def fill(connection: Connection, fields: dict[str, Any]) -> dict[str, Any]:
    """A request's own fields win, even null."""
    usual = get(connection).request
    if "provisioning_model" in fields and str(fields["provisioning_model"]).strip().lower() != "reserved":
        usual.pop("reservation", None)
    filled = usual | fields
    for name in _MERGED_BY_KEY:
        if name in usual and isinstance(fields.get(name), dict):
            filled[name] = usual[name] | fields[name]
    return filled
