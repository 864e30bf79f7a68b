"""What a user may ask for at all. Whether there is room for it now is for `room`."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from typing import Any

from sqlalchemy import Connection

from orchestrator.accounts import notices, ssh_keys
from orchestrator.backends.places import resources_named
from orchestrator.backends.tpu_api.specs import node_message
from orchestrator.db.tables.records import TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.limits import budgets, coverage, defaults, usage
from orchestrator.limits.room import Room
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Pool
from orchestrator.model.errors import Forbidden
from orchestrator.settings import Settings
from tpuyard.models.fields import NEVER, format_duration, parse_duration
from tpuyard.models.people import Me
from tpuyard.models.request import TpuRequest
from tpuyard.text import moment


def check_request(tx: Transaction, actor: Actor, request: TpuRequest, room: Room) -> None:
    """Refuses a request, or one of its alternatives, whose fields the actor may not have."""
    if not actor.may_change(actor.name):
        raise Forbidden("A viewer cannot ask for a TPU.")
    lifetime = None if request.ttl == NEVER else parse_duration(request.ttl)
    _check_lifetime(actor, room.allowance(actor.name).max_ttl, lifetime)
    if actor.is_admin:
        return
    if room.is_open and request.project != tx.settings.project:
        raise Forbidden(
            f"Members may use only the project {tx.settings.project}, until an offer adds another."
        )
    usual = defaults.get(tx.connection).request
    _check_borrowed(tx.settings, request, usual)
    _check_addresses(request, usual)
    _check_labels(request.labels, usual.get("labels", {}))


def check_countable(accelerator_type: str) -> None:
    if not re.fullmatch("[a-z0-9]+-[1-9][0-9]{0,4}", accelerator_type):
        raise Forbidden(
            f"The chips of {accelerator_type} cannot be counted against max_chips. "
            "Name the type by its size, such as v6e-8."
        )


def not_offered(room: Room, pools: Sequence[Pool]) -> Forbidden:
    """The refusal of pools that differ only in their zone."""
    first, others = pools[0], "; ".join(map(coverage.describe, room.offers[:5]))
    ended = coverage.deciding(room.ended_offers, first)
    where = f"{first.project}/{', '.join(pool.zone for pool in pools)}"
    refusal = f"No offer covers {first.accelerator_type} ({first.provisioning_model}) in {where}."
    if ended and ended.until:
        refusal += f" {ended.name or 'The one that did'} ended on {moment(ended.until)}."
    hint = f"Offers include {others}." if others else "The last one has ended or was removed: ask an admin."
    return Forbidden(f"{refusal} {hint}")


def admit_extension(tx: Transaction, actor: Actor, tpu: TpuRecord, lifetime: timedelta) -> None:
    """Refuses an extension that would make the TPU's whole life, from first ready, longer than allowed.

    The limit is that of whoever extends, so an admin can grant more.
    """
    _check_lifetime(actor, Room(tx.connection, tx.now).allowance(actor.name).max_ttl, lifetime)


def admit_change(tx: Transaction, actor: Actor, before: TpuRequest, after: TpuRequest) -> None:
    """Refuses a member's change to a default label. A TPU that differs from the defaults may stay so."""
    if not actor.is_admin:
        usual = defaults.get(tx.connection).request.get("labels", {})
        touched = {key: usual[key] for key in usual if after.labels.get(key) != before.labels.get(key)}
        _check_labels(after.labels, touched)


def me(connection: Connection, actor: Actor, settings: Settings, now: datetime) -> Me:
    allowance = Room(connection, now).allowance(actor.name)
    return Me(
        **dict(budgets.of(connection, actor.name, allowance.budget, now)),
        **dict(notices.of(connection, actor.name)),
        role=actor.role,
        max_chips=allowance.max_chips,
        max_ttl=allowance.max_ttl,
        chips_held=usage.by_owner(usage.read(connection))[actor.name],
        project=settings.project,
        emulated=bool(settings.emulator_host),
        service_accounts=settings.service_accounts,
        ssh_keys=ssh_keys.of(connection, actor.name),
    )


def check_project(connection: Connection, actor: Actor, project: str, settings: Settings) -> None:
    """Refuses a look at a project in which the actor could not ask for anything."""
    if project == settings.project or actor.is_admin:
        return
    if not any(fnmatchcase(project, offer.project) for offer in coverage.everything(connection)):
        raise Forbidden(f"No offer covers the project {project}.")


def _check_lifetime(actor: Actor, max_ttl: str | None, lifetime: timedelta | None) -> None:
    if max_ttl and (lifetime is None or lifetime > parse_duration(max_ttl)):
        asked = f"live for {format_duration(lifetime)} in all" if lifetime else "never expire"
        raise Forbidden(f"The TPU would {asked}, and the max_ttl of {actor.name} is {max_ttl}.")


def _check_labels(labels: dict[str, str], fixed: dict[str, str]) -> None:
    """Cleanup rules and spend reports rely on the default labels."""
    if lacking := [f"{key}={value}" for key, value in fixed.items() if labels.get(key) != value]:
        raise Forbidden(f"Only an admin may change or drop a default label. Keep {', '.join(lacking)}.")


def _check_addresses(request: TpuRequest, usual: dict[str, Any]) -> None:
    if not usual.get("internal_ips") or request.internal_ips:
        return
    # With several networks, each says for itself whether it gives external addresses.
    networks = [] if request.tensorflow_version else node_message(request, {}).network_configs
    if not networks or any(network.enable_external_ips for network in networks):
        raise Forbidden("The defaults set internal_ips, so only an admin may ask for external addresses.")


def _check_borrowed(settings: Settings, request: TpuRequest, usual: dict[str, Any]) -> None:
    """The service's rights may reach further than the project. Only an admin's defaults lend those out."""
    if request.service_account not in (usual.get("service_account"), *settings.service_accounts):
        account = request.service_account or "Compute Engine's default"
        raise Forbidden(f"The service account {account} is not one of TPUYARD_SERVICE_ACCOUNTS.")
    for field, name in resources_named(request):
        if getattr(request, field) != usual.get(field) and not _is_inside(name, request.project or ""):
            raise Forbidden(f"{field} names {name[:300]}, which is not in the project {request.project}.")


def _is_inside(name: str, project: str) -> bool:
    """Whether a resource's name, path or address can only mean something in that project."""
    path = name.removeprefix("https://www.googleapis.com/compute/v1/").removeprefix(f"projects/{project}/")
    return bool(re.fullmatch(r"((global|regions|zones|locations)/([\w-]+/)+)?[\w-]+", path, re.ASCII))
