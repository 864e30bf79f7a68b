"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.db.tables import (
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
