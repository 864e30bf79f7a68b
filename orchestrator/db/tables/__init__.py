"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.db.tables import (
    backstops,
    cleanup,
    core,
    counters,
    hooks,
    installation,
    logs,
    marks,
    people,
    placement,
    posts,
    runs,
    secrets,
    spend,
    uploads,
)

__all__ = [
    "backstops",
    "cleanup",
    "core",
    "counters",
    "hooks",
    "installation",
    "logs",
    "marks",
    "people",
    "placement",
    "posts",
    "runs",
    "secrets",
    "spend",
    "uploads",
]
