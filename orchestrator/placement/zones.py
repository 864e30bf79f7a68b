"""The zones that Google lists, the types in each, and the zones that we watch."""

import re
from collections.abc import Callable
from datetime import timedelta
from difflib import get_close_matches
from fnmatch import fnmatchcase

import structlog
from sqlalchemy import Connection, bindparam, select

from orchestrator.context import Context
from orchestrator.db.changes import fetch
from orchestrator.db.database import insert_if_new
from orchestrator.db.group_commit import once_per_group
from orchestrator.db.tables.cleanup import swept_zones
from orchestrator.db.tables.placement import SurveyRecord, ZoneRecord, surveys, zones
from orchestrator.db.transaction import Transaction
from orchestrator.limits import admission
from orchestrator.model import hardware
from orchestrator.model.actor import Actor
from orchestrator.model.candidate import Candidate
from orchestrator.model.errors import Invalid
from orchestrator.model.failure import PASSING, Cause, CloudError
from tpuyard.models.request import TpuRequest

SURVEY_INTERVAL = timedelta(hours=1)

_LISTED = select(swept_zones.c.zone).where(
    swept_zones.c.project == bindparam("project"), swept_zones.c.listed
)

log = structlog.get_logger()


class SurveyNeeded(Exception):
    """A pattern needs a survey that we do not have yet. `take_survey` takes it, outside the transaction."""

    def __init__(self, api: str, project: str) -> None:
        super().__init__(f"The zones of {project} have not been surveyed.")
        self.api, self.project = api, project


def watch(connection: Connection, api: str, project: str, zone: str) -> None:
    """Has the tick read the zone for as long as it holds an open attempt."""
    insert_if_new(connection, zones, vars(ZoneRecord(project=project, zone=zone, api=api)))


def is_zone(entry: str) -> bool:
    """Whether an entry of a request's `zones` names one zone, and not a region or a pattern."""
    return bool(re.fullmatch(r"[a-z]+-[a-z]+\d+-[a-z0-9]+", entry))


def unknown(connection: Connection, project: str, names: list[str]) -> dict[str, str]:
    """The zones that Google does not list for the project, with a sentence each. None without its list."""
    listed = _listed(connection, project) if names else []
    sentences = {}
    for zone in names if listed else ():
        if zone not in listed:
            (nearest,) = get_close_matches(zone, listed, n=1, cutoff=0)
            sentences[zone] = f"Google lists no zone {zone} for {project}. Did you mean {nearest}?"
    return sentences


@once_per_group
def _listed(connection: Connection, project: str) -> list[str]:
    return list(connection.scalars(_LISTED, {"project": project}).all())


def survey_of(connection: Connection, api: str, project: str) -> dict[str, list[str]]:
    """The accelerator types that Google lists in each zone."""
    if found := fetch(connection, SurveyRecord, select(surveys).filter_by(api=api, project=project)):
        return found[0].types
    raise SurveyNeeded(api, project)


def lister(connection: Connection) -> Callable[[Candidate], bool | None]:
    """Tells whether Google lists a candidate's type in its zone, or None if no survey at hand says."""
    at_hand = {
        (each.api, each.project): each.types for each in fetch(connection, SurveyRecord, select(surveys))
    }

    def lists(candidate: Candidate) -> bool | None:
        types = at_hand.get((candidate.api, candidate.project), {}).get(candidate.zone)
        return candidate.accelerator_type in types if types else None

    return lists


def matching(tx: Transaction, actor: Actor, api: str, request: TpuRequest, entry: str) -> list[str]:
    """The zones of a region or pattern that list the request's type, by name."""
    project, type = request.project or "", request.accelerator_type
    admission.check_project(tx.connection, actor, project, tx.settings)
    survey = survey_of(tx.connection, api, project)
    there = sorted(
        zone for zone in survey if fnmatchcase(zone, entry) or fnmatchcase(hardware.region(zone), entry)
    )
    if found := [zone for zone in there if type in survey[zone]]:
        return found
    if not there:
        nearest = get_close_matches(entry, {hardware.region(zone) for zone in survey}, n=1, cutoff=0)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise Invalid({"zones": f"{entry} matches no zone that Google lists for {project}.{hint}"})
    elsewhere = sorted(zone for zone in survey if type in survey[zone])
    if elsewhere:
        hint = f"These do: {', '.join(elsewhere)}."
    else:
        nearest = get_close_matches(type, {each for zone in survey for each in survey[zone]}, n=1)
        hint = "Nor does any other. " + (f"Did you mean {nearest[0]}?" if nearest else "Check its spelling.")
    raise Invalid({"zones": f"no zone in {entry} lists {type}. {hint}"})


def take_survey(context: Context, api: str, project: str) -> None:
    """Asks Google which types each zone lists. A zone that does not answer now keeps its earlier list."""
    backend, key = context.backends[api], {"api": api, "project": project}
    with context.database.read() as connection:
        earlier = connection.scalar(select(surveys.c.types).filter_by(**key)) or {}
    types, due_at, outage = {}, context.clock() + SURVEY_INTERVAL, None
    for zone in backend.zones(project):
        try:
            types[zone] = backend.accelerator_types(project, zone)
        except CloudError as error:
            log.warning("survey.zone_unreadable", project=project, zone=zone, error=str(error))
            if error.failure.cause in (*PASSING, Cause.UNREACHABLE):
                types[zone], outage = earlier.get(zone, []), error
                due_at = context.clock() + context.settings.timings.longest_zone_retry
    if outage and not any(types.values()):  # stored, it would say that no zone has any type
        raise outage
    with context.database.write() as connection:
        if not insert_if_new(connection, surveys, key | {"types": types, "due_at": due_at}):
            connection.execute(surveys.update().filter_by(**key).values(types=types, due_at=due_at))


def refresh_surveys(context: Context) -> None:
    """Only a project that has once needed a survey has one."""
    with context.database.read() as connection:
        due = connection.execute(
            select(surveys.c.api, surveys.c.project).where(surveys.c.due_at <= context.clock())
        ).all()

    def refresh() -> None:
        for api, project in due:
            try:
                take_survey(context, api, project)
            except CloudError as error:
                log.warning("survey.failed", project=project, error=str(error))

    if due:
        context.background.start("surveys", refresh)
