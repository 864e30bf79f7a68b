"""Keys with which a caller can repeat a call without doubling its effect."""

import hashlib
import json
from typing import Any

from sqlalchemy import select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.core import idempotency_keys
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid

MAX_KEY_LENGTH = 255


def used_before(tx: Transaction, actor: Actor, key: str, fields: dict[str, Any], tpu_id: str) -> str | None:
    """The TPU of the key's first use, unless this is it. A concurrent repeat waits for the first's commit."""
    if not (0 < len(key) <= MAX_KEY_LENGTH and key.isprintable()):
        raise Invalid({"Idempotency-Key": f"must be 1 to {MAX_KEY_LENGTH} printable characters"})
    fingerprint = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    claim = {"user": actor.name, "key": key, "fingerprint": fingerprint, "tpu_id": tpu_id}
    if insert_if_new(tx.connection, idempotency_keys, claim):
        return None
    first = tx.connection.execute(select(idempotency_keys).filter_by(user=actor.name, key=key)).one()
    if first.fingerprint != fingerprint:
        raise Invalid({"Idempotency-Key": "was already used for a different request"})
    return str(first.tpu_id)
