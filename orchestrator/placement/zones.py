"""Checking zones against Google's list of them, which the sweep keeps."""

from difflib import get_close_matches

from sqlalchemy import Connection, bindparam, select

from orchestrator.store.tables.cleanup import swept_zones

_LISTED = select(swept_zones.c.zone).where(
    swept_zones.c.project == bindparam("project"), swept_zones.c.listed
)


def unknown(connection: Connection, project: str, zones: list[str]) -> dict[str, str]:
    """The zones that Google does not list for the project, with a sentence each. None without its list."""
    listed = connection.scalars(_LISTED, {"project": project}).all()
    sentences = {}
    for zone in zones if listed else ():
        if zone not in listed:
            (nearest,) = get_close_matches(zone, listed, n=1, cutoff=0)
            sentences[zone] = f"Google lists no zone {zone} for {project}. Did you mean {nearest}?"
    return sentences
