"""Warnings about what is valid and has been saved, but can never work as things stand."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from orchestrator.accounts import users
from orchestrator.limits import admission, defaults
from orchestrator.limits.room import Room
from orchestrator.model import hardware
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden, Refusal
from orchestrator.placement import availability
from orchestrator.tpus import submit
from tpuyard.models.fields import googles_type
from tpuyard.models.people import Offer, Role
from tpuyard.text import count_of
from web import surveys
from web.context import current_context, reading, writing


def of_request(fields: Mapping[str, Any]) -> Iterator[str]:
    """For valid fields of a request, some of which may be missing."""
    for whole in [fields, *({**fields, **changes} for changes in fields.get("alternatives") or [])]:
        project, type = whole.get("project"), googles_type(str(whole.get("accelerator_type") or "*"))
        for entry in whole.get("zones") or ["*"]:
            if doubt := _unlisted(project, type, entry.strip().lower()):
                yield doubt


def of_offer(offer: Offer) -> Iterator[str]:
    if offer.ended:
        yield "The offer covers nothing, since its end has passed."
    if set(offer.project) & set("*?") or not (listed := _listed(offer.project)):
        return
    zones = [zone for zone in listed if fnmatchcase(zone, offer.zone)]
    sizes = [
        hardware.chips(t) for zone in zones for t in listed[zone] if fnmatchcase(t, offer.accelerator_type)
    ]
    with reading() as connection:
        members = defaults.get(connection).max_chips
    if not zones:
        region = f" For a region, write {offer.zone}-*." if offer.zone in map(hardware.region, listed) else ""
        yield f"The offer covers nothing: Google lists no zone {offer.zone} for {offer.project}.{region}"
    elif not sizes:
        yield f"The offer covers nothing: Google lists no {offer.accelerator_type} in {offer.zone}."
    else:
        for whose, most in (("its own", offer.max_chips), ("their default", members)):
            if most is not None and most < min(sizes):
                smallest = f"its smallest TPU has {count_of(min(sizes), 'chip')}"
                yield f"Members cannot use the offer: {smallest}, and {whose} limit is {most}."


def of_defaults(fields: Mapping[str, Any]) -> Iterator[str]:
    yield from of_request(fields)
    member, lacking = Actor("a new member", Role.MEMBER), defaults.STAND_INS | {"ttl": "1s"}

    def ask_as_member() -> None:
        with writing() as tx:
            stand_ins = {name: value for name, value in lacking.items() if name not in fields}
            request, room = submit.complete(tx, stand_ins | {"name": "any"}), Room(tx.connection, tx.now)
            admission.check_request(tx, member, request, room)
            if stand_ins.keys() <= {"ttl"}:
                submit.choices_of(tx, member, request, room)

    try:
        surveys.without_waiting(ask_as_member)
    except Forbidden as refusal:
        yield f"A member who takes these defaults is refused. {refusal}"
    except Refusal:
        return  # a zone or type, which `of_request` has spoken of, or Google has not listed them yet


def of_owner(name: str | None) -> Iterator[str]:
    with reading() as connection:
        exists = not name or users.actor_named(connection, name)
    if not exists:
        yield f"There is no user {name}."


def _unlisted(project: str | None, type: str, entry: str) -> str | None:
    project = project or current_context().settings.project
    if not (listed := _listed(project)):
        return None
    every_type = {each for types in listed.values() for each in types}
    there = [zone for zone in listed if fnmatchcase(zone, entry) or fnmatchcase(hardware.region(zone), entry)]
    if type != "*" and type not in every_type:
        return availability.not_listed(type, every_type, project)
    if not there:
        return availability.not_listed(entry, set(listed), project)
    if type != "*" and not any(type in listed[zone] for zone in there):
        return f"Google lists no {type} in {entry}."
    return None


def _listed(project: str) -> dict[str, list[str]]:
    """Empty while Google does not say, and then nothing is doubted."""

    def read() -> dict[str, list[str]]:
        with reading() as connection:
            return availability.types_by_zone(connection, project)

    with suppress(Refusal):
        return surveys.without_waiting(read)
    return {}
