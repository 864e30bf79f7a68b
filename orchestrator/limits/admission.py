"""The one check of a request, an extension or a change against its owner's limits."""

import re
from collections.abc import Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from orchestrator.backends.places import resources_named
from orchestrator.backends.tpu_api.specs import node_message
from orchestrator.db.tables import people
from orchestrator.db.tables.columns import AnyRow
from orchestrator.db.tables.core import tpus
from orchestrator.db.tables.people import offers, users
from orchestrator.db.tables.records import TpuRecord
from orchestrator.db.transaction import Transaction
from orchestrator.limits import coverage, defaults
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from orchestrator.settings import Settings
from tpuyard.models.fields import NEVER, format_duration, parse_duration
from tpuyard.models.people import Limits, Me
from tpuyard.models.request import TpuRequest

_LIMITS = select(
    select(users.c.max_chips).where(users.c.name == bindparam("name")).scalar_subquery(),
    select(users.c.max_ttl).where(users.c.name == bindparam("name")).scalar_subquery(),
    select(people.defaults.c.max_chips).scalar_subquery(),
    select(people.defaults.c.max_ttl).scalar_subquery(),
)
_LOCK_USER = select(users.c.name).where(users.c.name == bindparam("name")).with_for_update(key_share=True)
_LOCK_OFFERS = (
    select(offers.c.id).where(offers.c.id.in_(bindparam("ids"))).order_by(offers.c.id).with_for_update()
)
_CHIPS_HELD = select(func.sum(tpus.c.chips_held)).where(
    tpus.c.owner == bindparam("name"), tpus.c.ended_at.is_(None)
)


def admit(tx: Transaction, actor: Actor, request: TpuRequest, chips: int, known: Sequence[AnyRow]) -> None:
    """Refuses what the actor may not have. `known` is every offer."""
    if not actor.may_change(actor.name):
        raise Forbidden("A viewer cannot ask for a TPU.")
    limits = limits_of(tx.connection, actor)
    chosen = coverage.deciding(known, request)
    _check_lifetime(actor, limits, None if request.ttl == NEVER else parse_duration(request.ttl))
    if limits.max_chips is not None:
        _check_own_chips(tx, actor, request, chips, limits.max_chips)
    if not actor.is_admin:
        _check_offered(tx, request, known, chosen)
        usual = defaults.get(tx.connection).request
        _check_borrowed(tx.settings, request, usual)
        _check_addresses(request, usual)
        _check_labels(request.labels, usual.get("labels", {}))
        _check_shared_chips(tx, request, chosen)


def admit_extension(tx: Transaction, actor: Actor, tpu: TpuRecord, lifetime: timedelta) -> None:
    """Refuses an extension that would make the TPU's whole life, from first ready, longer than allowed.

    The limit is that of whoever extends, so an admin can grant more.
    """
    _check_lifetime(actor, limits_of(tx.connection, actor), lifetime)


def admit_change(tx: Transaction, actor: Actor, before: TpuRequest, after: TpuRequest) -> None:
    """Refuses a member's change to a default label. A TPU that differs from the defaults may stay so."""
    if not actor.is_admin:
        usual = defaults.get(tx.connection).request.get("labels", {})
        touched = {key: usual[key] for key in usual if after.labels.get(key) != before.labels.get(key)}
        _check_labels(after.labels, touched)


def limits_of(connection: Connection, actor: Actor) -> Limits:
    """The user's own, or else the installation's, which do not bind admins."""
    chips, ttl, usual_chips, usual_ttl = connection.execute(_LIMITS, {"name": actor.name}).one()
    if not actor.is_admin:
        chips, ttl = usual_chips if chips is None else chips, ttl or usual_ttl
    return Limits(max_chips=chips, max_ttl=None if ttl == NEVER else ttl)


def me(connection: Connection, actor: Actor, settings: Settings) -> Me:
    return Me(
        name=actor.name,
        role=actor.role,
        **limits_of(connection, actor).model_dump(),
        chips_held=_chips_held(connection, actor),
        project=settings.project,
        service_accounts=settings.service_accounts,
    )


def is_open(connection: Connection, known: Sequence[object]) -> bool:
    """Whether members may ask for anything in the default project, as they may until the first offer."""
    return not known and not defaults.offer_was_removed(connection)


def check_project(connection: Connection, actor: Actor, project: str, settings: Settings) -> None:
    """Refuses a look at a project in which the actor could not ask for anything."""
    if project == settings.project or actor.is_admin:
        return
    if not any(fnmatchcase(project, offer.project) for offer in coverage.everything(connection)):
        raise Forbidden(f"No offer covers the project {project}.")


def _check_lifetime(actor: Actor, limits: Limits, lifetime: timedelta | None) -> None:
    if limits.max_ttl and (lifetime is None or lifetime > parse_duration(limits.max_ttl)):
        asked = f"live for {format_duration(lifetime)} in all" if lifetime else "never expire"
        raise Forbidden(f"The TPU would {asked}, and the max_ttl of {actor.name} is {limits.max_ttl}.")


def _check_own_chips(tx: Transaction, actor: Actor, request: TpuRequest, chips: int, limit: int) -> None:
    _check_countable(request)
    # The sum is a statement of its own, so that it sees what the lock's last holder committed.
    tx.connection.execute(_LOCK_USER, {"name": actor.name})
    held = _chips_held(tx.connection, actor)
    if held + chips > limit:
        raise Forbidden(
            f"This needs {chips} chips, counting slices and races. "
            f"{actor.name} holds {held}, and their max_chips is {limit}."
        )


def _check_shared_chips(tx: Transaction, request: TpuRequest, chosen: dict[str, AnyRow]) -> None:
    demand = coverage.demand(chosen, request)
    if not (capped := [offer for offer in demand if offer.max_chips is not None]):
        return
    _check_countable(request)
    ids = [offer.id for offer in capped]
    tx.connection.execute(_LOCK_OFFERS, {"ids": ids})
    held = coverage.held(tx.connection, ids)
    for offer in capped:
        if held[offer.id] + demand[offer] > offer.max_chips:
            raise Forbidden(
                f"This needs {demand[offer]} chips of the offer of {coverage.describe(offer)}. "
                f"{held[offer.id]} are held, and its max_chips is {offer.max_chips}."
            )


def _check_countable(request: TpuRequest) -> None:
    if not re.fullmatch("[a-z0-9]+-[1-9][0-9]{0,4}", request.accelerator_type):
        raise Forbidden(
            f"The chips of {request.accelerator_type} cannot be counted against max_chips. "
            "Name the type by its size, such as v6e-8."
        )


def _check_offered(
    tx: Transaction, request: TpuRequest, known: Sequence[AnyRow], chosen: dict[str, AnyRow]
) -> None:
    if is_open(tx.connection, known):
        if request.project != (project := tx.settings.project):
            raise Forbidden(f"Members may use only the project {project}, until an offer adds another.")
    elif uncovered := [zone for zone in request.zones if zone not in chosen]:
        others = "; ".join(map(coverage.describe, known[:5]))
        raise Forbidden(
            f"No offer covers {request.accelerator_type} ({request.provisioning_model}) "
            f"in {request.project}/{', '.join(uncovered)}. "
            + (f"Offers include {others}." if known else "The last one was removed: ask an admin.")
        )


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


def _chips_held(connection: Connection, actor: Actor) -> int:
    return int(connection.scalar(_CHIPS_HELD, {"name": actor.name}) or 0)
