"""The zones that Google lists, and those that we watch."""

from difflib import get_close_matches

from sqlalchemy import Connection, bindparam, select

from orchestrator.db.database import insert_if_new
from orchestrator.db.tables.cleanup import swept_zones
from orchestrator.db.tables.placement import ZoneRecord, zones

_LISTED = select(swept_zones.c.zone).where(
    swept_zones.c.project == bindparam("project"), swept_zones.c.listed
)


def watch(connection: Connection, api: str, project: str, zone: str) -> None:
    """Has the tick read the zone for as long as it holds an open attempt."""
    insert_if_new(connection, zones, vars(ZoneRecord(project=project, zone=zone, api=api)))


def unknown(connection: Connection, project: str, names: list[str]) -> dict[str, str]:
    """The zones that Google does not list for the project, with a sentence each. None without its list."""
    listed = connection.scalars(_LISTED, {"project": project}).all()
    sentences = {}
    for zone in names if listed else ():
        if zone not in listed:
            (nearest,) = get_close_matches(zone, listed, n=1, cutoff=0)
            sentences[zone] = f"Google lists no zone {zone} for {project}. Did you mean {nearest}?"
    return sentences
