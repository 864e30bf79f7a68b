"""Exporting the set-up, and applying one: all of it in one transaction, or none."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection

from orchestrator.context import Context
from orchestrator.hooks import members
from orchestrator.limits import room
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden, Invalid
from orchestrator.setups.hiding import Fields, hidden, restored
from orchestrator.setups.sections import SECTIONS, Section
from orchestrator.tpus.unit_of_work import UnitOfWork
from tpuyard.models.setups import Applied, Export, FieldChange, Setup, SetupChange


def export(connection: Connection, actor: Actor, now: datetime) -> Export:
    """In order of title, so that two exports can be compared."""
    actor.require_admin()
    parts: dict[str, Any] = {
        name: sorted(
            (hidden(section.fields_of(each)) for each in section.read(connection, now)), key=section.title
        )
        for name, section in SECTIONS.items()
    }
    return Export(**parts | {"defaults": parts["defaults"][0]})


def apply(tx: UnitOfWork, actor: Actor, setup: Setup) -> Applied:
    """A mistake raises `Invalid`, with its path in the set-up."""
    actor.require_admin()
    room.lock(tx.connection)  # two at once would each compare with what the other is changing
    applied = Applied(dry_run=False, changes=[], left=[])
    named = {f"user {members.own_name(hook.name)}" for hook in setup.hooks if not hook.user}
    for name, section in SECTIONS.items():
        stored = {
            section.title(section.fields_of(each)): each for each in section.read(tx.connection, tx.now)
        }
        seen = set[str]()
        for path, item in _entries(name, getattr(setup, name)).items():
            try:
                applied.changes += _match(tx, actor, section, section.fields_of(item), stored, seen)
            except Invalid as invalid:
                raise invalid.under(f"{path}.") from None
            except (Conflict, Forbidden) as refusal:
                raise Invalid({path: str(refusal)}) from None
        applied.left += sorted(stored.keys() - seen - named)
    return applied


def dry_run(context: Context, actor: Actor, setup: Setup) -> Applied:
    """Applies it and rolls back, so that it meets every check."""
    with context.database.write() as connection:
        tx = UnitOfWork(context, connection)
        applied = apply(tx, actor, setup)
        tx.flush()
        connection.rollback()
    for change in applied.changes:
        change.secret = None
    return applied.model_copy(update={"dry_run": True})


def _entries(name: str, part: BaseModel | list[BaseModel] | None) -> dict[str, BaseModel]:
    if isinstance(part, list):
        return {f"{name}.{index}": item for index, item in enumerate(part)}
    return {} if part is None else {name: part}


def _match(
    tx: UnitOfWork, actor: Actor, section: Section, given: Fields, stored: dict[str, Any], seen: set[str]
) -> list[SetupChange]:
    """Saves one entry, unless it is stored so already."""
    title = section.title({"project": tx.settings.project} | given)
    if title in seen:
        raise Conflict(f"The {title} is given twice.")
    seen.add(title)
    before = section.fields_of(stored[title]) if title in stored else {}
    given = restored(given, before)
    if given == before:  # as exported, even if today's checks or defaults would make something else of it
        return []
    after = section.settle(tx, given)
    if after == before:
        return []
    secret = section.save(tx, actor, after, stored.get(title))
    old, new = hidden(before), hidden(after)
    fields = [
        FieldChange(field=name, before=old.get(name), after=new.get(name))
        for name in before | after
        if before.get(name) != after.get(name)
    ]
    return [
        SetupChange(what=title, action="change" if title in stored else "add", fields=fields, secret=secret)
    ]
