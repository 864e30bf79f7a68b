"""Who did what: the events that people, their hooks and their rules caused."""

from sqlalchemy import Connection, literal, or_, select

from orchestrator import queries
from orchestrator.people.actor import SERVICE
from orchestrator.store.tables.core import events, tpus
from tpuyard.models.people import AuditEvent, AuditQuery
from tpuyard.models.tpus import Page

# Spelled out in the statement, or the database could not use its partial index.
_BY_PEOPLE = events.c.actor != literal(SERVICE.name, literal_execute=True)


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
        timeline = select(events.c.id).filter_by(tpu_id=queries.tpu_id(connection, wanted.tpu))
        query = query.where(events.c.id.in_(timeline))
    rows = connection.execute(queries.newest_first(query, events.c.id, wanted))
    return queries.page([AuditEvent(**row._asdict()) for row in rows], wanted, lambda event: event.id)
