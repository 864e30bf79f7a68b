"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.store.tables import cleanup, core, hooks, people, shared, spend

__all__ = ["cleanup", "core", "hooks", "people", "shared", "spend"]
