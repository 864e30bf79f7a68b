"""How a new TPU's hosts will hear from the service, and the run that its `command` becomes."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_address
from urllib.parse import urlsplit

from orchestrator.accounts import secret_names
from orchestrator.db.tables.runs import RunKind, RunRecord
from orchestrator.db.transaction import Transaction
from orchestrator.model.errors import Invalid
from orchestrator.model.runs import Contact
from orchestrator.placement.hedging import hosts_take_orders
from tpuyard.models.request import TpuRequest
from tpuyard.models.runs import NewRunOn


def check(tx: Transaction, owner: str, request: TpuRequest | NewRunOn, options: Sequence[str] = ()) -> None:
    """Refuses what needs an address for hosts, if there is none. `options` are those of a run that do."""
    url = tx.settings.host_address
    needing = [*options, *(name for name in ("secrets", "retries") if getattr(request, name))]
    if needing and not url:
        why = "needs hosts that can call tpuyard. An admin gives them its address in TPUYARD_HOST_URL"
        raise Invalid(dict.fromkeys(needing, why))
    if url and request.secrets:
        if not _is_private(url):
            raise Invalid({"secrets": "are sent only if TPUYARD_HOST_URL is https, or a private address"})
        secret_names.require(tx.connection, owner, request.secrets)


def choose(tx: Transaction, request: TpuRequest, run: RunRecord | None) -> Contact:
    """Until some host has reached the address, nothing relies on it that could do without."""
    if not tx.settings.host_address or request.tensorflow_version:
        return Contact.NONE
    needs_orders = run and (run.secrets or run.retries or run.workdir or run.keep or run.sweep_id)
    return Contact.ORDERS if needs_orders or hosts_take_orders(tx) else Contact.HOPED


def new_run(id: str, owner: str, kind: RunKind, request: TpuRequest | NewRunOn, now: datetime) -> RunRecord:
    own = {
        name: getattr(request, name)
        for name in ("name", "command", "env", "secrets", "retries", "callback_url")
    }
    return RunRecord(**own, id=id, owner=owner, kind=kind, created_at=now)


def _is_private(url: str) -> bool:
    parts = urlsplit(url)
    host = parts.hostname or ""
    with suppress(ValueError):
        return parts.scheme == "https" or not ip_address(host).is_global
    return parts.scheme == "https" or host == "localhost" or host.endswith(".internal")
