"""The record of deliveries. Bodies and headers stay out of it: nobody can tell which parts are secret."""

from collections.abc import Mapping
from datetime import timedelta

from sqlalchemy import Connection, func, select

from orchestrator.context import Context
from orchestrator.db import paging
from orchestrator.db.tables.hooks import HookRecord, deliveries
from orchestrator.hooks import saved
from orchestrator.hooks.message import Message, printable
from orchestrator.hooks.senders import SENDERS
from orchestrator.hooks.verifiers import Unverified
from orchestrator.model.ids import id_floor
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work
from tpuyard.models.hooks import Delivery, DeliveryQuery, HookAnswer, Outcome
from tpuyard.models.tpus import Page

UNVERIFIED_PER_HOUR = 60

_INSERT = deliveries.insert().inline()


def record(tx: UnitOfWork, hook: HookRecord, headers: Mapping[str, str], answer: HookAnswer) -> None:
    sender_ids = (headers.get(header) for header in SENDERS[hook.sender].id_headers)
    row = {
        "id": tx.new_id("dlv"),
        "hook": hook.name,
        "at": tx.now,
        "outcome": answer.outcome,
        "reason": answer.reason,
        "key": answer.key,
        "tpu_id": answer.tpu.id if answer.tpu else None,
        "sender_id": next((printable(text[:200]) for text in sender_ids if text), None),
    }
    tx.connection.execute(_INSERT, row)


def record_unverified(context: Context, hook: HookRecord, message: Message, refusal: Unverified) -> None:
    """Records a failed proof, up to an hourly limit that keeps a stranger from filling the database."""
    count = select(func.count()).where(
        deliveries.c.id >= id_floor("dlv", context.clock() - timedelta(hours=1))
    )
    count = count.where(deliveries.c.hook == hook.name, deliveries.c.outcome == Outcome.UNVERIFIED)
    with context.database.read() as connection:
        recent = connection.execute(count).scalar_one()
    if recent < UNVERIFIED_PER_HOUR:
        with unit_of_work(context) as tx:
            record(tx, hook, message.headers, HookAnswer(outcome=Outcome.UNVERIFIED, reason=str(refusal)))


def of_hook(connection: Connection, name: str, wanted: DeliveryQuery) -> Page[Delivery]:
    """Newest first."""
    query = select(deliveries).filter_by(hook=saved.record(connection, name).name)
    if wanted.outcome:
        query = query.filter_by(outcome=wanted.outcome)
    rows = connection.execute(paging.newest_first(query, deliveries.c.id, wanted))
    return paging.page([Delivery(**row._asdict()) for row in rows], wanted, lambda delivery: delivery.id)
