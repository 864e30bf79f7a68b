"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.db.tables import (
    cleanup,
    core,
    counters,
    hooks,
    installation,
    marks,
    people,
    placement,
    spend,
)

__all__ = ["cleanup", "core", "counters", "hooks", "installation", "marks", "people", "placement", "spend"]
