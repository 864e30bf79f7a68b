"""What the sweep found that no TPU accounts for: stored, listed, and summed up once a day."""

from datetime import datetime, timedelta

from sqlalchemy import Connection, exists, func, select

from orchestrator.backends import kinds
from orchestrator.billing.prices import list_price
from orchestrator.context import Context
from orchestrator.db import paging
from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.cleanup import strays, swept_zones
from orchestrator.db.tables.installation import periodic_tasks
from orchestrator.model.resource import Condition, Found, last_part
from orchestrator.tpus import outbox
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.cleanup import Stray, StrayQuery, Strays, UnreadZone
from tpuyard.text import count_of

DIGEST = "strays_digest"
NAMED_IN_DIGEST = 5

_DIGEST_SENT = exists().where(periodic_tasks.c.id == DIGEST)


def is_dead(found: Found) -> bool:
    """Whether it does nothing but hold quota."""
    return found.resource.condition == Condition.DEAD and not found.resource.nodes


def replace(tx: UnitOfWork, zone_id: str, found: list[Found], seen_at: datetime) -> None:
    tx.connection.execute(strays.delete().filter_by(zone_id=zone_id))
    rows = [
        {"name": each.name, "dead": each.dead, "hourly": each.estimated_hourly_cost, "seen": each}
        for each in (_describe(each, seen_at) for each in found)
    ]
    if rows:
        tx.connection.execute(strays.insert().values(zone_id=zone_id), rows)


def listed(connection: Connection, wanted: StrayQuery, now: datetime) -> Strays:
    """In order of name."""
    here = wanted.model_dump(include={"project", "zone"}, exclude_none=True)
    zones = select(swept_zones).filter_by(**here)
    query = select(strays.c.seen).where(strays.c.zone_id.in_(zones.with_only_columns(swept_zones.c.id)))
    if wanted.dead is not None:
        query = query.where(strays.c.dead == wanted.dead)
    found: list[Stray] = list(connection.scalars(paging.ascending(query, strays.c.name, wanted)))
    for stray in found:
        stray.age_seconds = _age(stray.created_at, now)
    page = paging.page(found, wanted, lambda stray: stray.name)
    unread = connection.execute(zones.where(swept_zones.c.error.is_not(None)).order_by(swept_zones.c.id))
    return Strays(
        items=page.items, next=page.next, unread_zones=[UnreadZone(**row._asdict()) for row in unread]
    )


def summary(connection: Connection) -> str | None:
    """How many there are and what they cost, in a few sentences. None if there are none."""
    hourly = strays.c.hourly
    count, priced, known, dead = connection.execute(
        select(func.count(), func.count(hourly), func.sum(hourly), func.count().filter(strays.c.dead))
    ).one()
    if not count:
        return None
    cost = f"an estimated ${known or 0:,.2f} an hour (${24 * (known or 0):,.0f} a day)"
    if priced < count:
        cost = f"{cost}, and {count - priced} more at an unknown price" if known else "an unknown amount"
    query = select(strays.c.seen).where(hourly.is_distinct_from(0)).order_by(hourly.desc().nulls_last())
    dearest = [
        f"{last_part(stray.name)} ({stray.accelerator_type}, {stray.zone})"
        for stray in connection.scalars(query.order_by(strays.c.name).limit(NAMED_IN_DIGEST))
    ]
    sentences = [
        f"{count_of(count, 'stray')}, costing {cost}.",
        f"Dearest: {', '.join(dearest)}." if dearest else "",
        f"Dead queued resources that hold quota: {dead} (`tpuyard strays rm --dead`)." if dead else "",
    ]
    return " ".join(filter(None, sentences))


def digest(context: Context) -> None:
    """Announces the summary once a day while there are strays, however many workers try."""
    with context.database.read() as connection:
        sent = _DIGEST_SENT.where(periodic_tasks.c.due_at > context.clock())
        message = None if connection.scalar(select(sent)) else summary(connection)
    if message:
        with context.transaction() as tx:
            insert_if_new(tx.connection, periodic_tasks, {"id": DIGEST, "due_at": tx.now})
            claim = periodic_tasks.update().where(
                periodic_tasks.c.id == DIGEST, periodic_tasks.c.due_at <= tx.now
            )
            times = {"due_at": tx.now + timedelta(days=1), "finished_at": tx.now}
            if tx.connection.execute(claim, times).rowcount:
                outbox.announce(tx, "strays.digest", message)


def _describe(found: Found, seen_at: datetime) -> Stray:
    address, resource = found
    price = list_price(resource.accelerator_type, address.zone, resource.provisioning_model)
    return Stray(
        name=kinds.path(address),
        project=address.project,
        zone=address.zone,
        kind=address.kind,
        state=resource.state,
        accelerator_type=resource.accelerator_type,
        provisioning_model=resource.provisioning_model,
        labels=resource.labels,
        nodes=[kinds.node_path(address, last_part(node.name)) for node in resource.nodes],
        dead=is_dead(found),
        created_at=resource.created_at,
        age_seconds=_age(resource.created_at, seen_at),
        estimated_hourly_cost=price and price * resource.billed_nodes if resource.billed_nodes else 0,
        seen_at=seen_at,
    )


def _age(created_at: datetime, now: datetime) -> float:
    return max(0, round((now - created_at).total_seconds(), 3))
