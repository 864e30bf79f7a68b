"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.store.tables import core, people, shared

__all__ = ["core", "people", "shared"]
