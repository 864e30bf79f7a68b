"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.store.tables import cleanup, core, counters, hooks, marks, people, shared, spend

__all__ = ["cleanup", "core", "counters", "hooks", "marks", "people", "shared", "spend"]
