"""Who did what: the events that people, their hooks and their rules caused."""

from functools import partial

import structlog
from sqlalchemy import Connection, literal, or_, select

from orchestrator.db import paging
from orchestrator.db.references import tpu_id
from orchestrator.db.tables.core import events, tpus
from orchestrator.db.tables.records import EventRecord
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import SERVICE
from tpuyard.models.people import AuditEvent, AuditQuery
from tpuyard.models.tpus import Page

# Spelled out in the statement, or the database could not use its partial index.
_BY_PEOPLE = events.c.actor != literal(SERVICE.name, literal_execute=True)

log = structlog.get_logger()


def record(tx: Transaction, type: str, message: str, actor: object = SERVICE) -> EventRecord:
    """Stores an event that is about the installation, not about one TPU."""
    event = EventRecord(tpu_id=None, at=tx.now, type=type, actor=str(actor), message=message)
    tx.changes.save([event])
    tx.after_commit.append(partial(log.info, type, actor=event.actor, message=message))
    return event


def page(connection: Connection, wanted: AuditQuery) -> Page[AuditEvent]:
    """Newest first."""
    query = select(events, tpus.c.name.label("tpu_name")).outerjoin(tpus).where(_BY_PEOPLE)
    if wanted.actor:
        query = query.where(events.c.actor == wanted.actor)
    if wanted.type:
        within = events.c.type.startswith(f"{wanted.type}.", autoescape=True)
        query = query.where(or_(events.c.type == wanted.type, within))
    if wanted.tpu:
        # By id, or SQLite would go through all of an actor's events to find them.
        timeline = select(events.c.id).filter_by(tpu_id=tpu_id(connection, wanted.tpu))
        query = query.where(events.c.id.in_(timeline))
    rows = connection.execute(paging.newest_first(query, events.c.id, wanted))
    return paging.page([AuditEvent(**row._asdict()) for row in rows], wanted, lambda event: event.id)
