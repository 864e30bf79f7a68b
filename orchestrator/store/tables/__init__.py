"""Every table. Importing this package registers them all with SQLModel."""

from orchestrator.store.tables import core, shared

__all__ = ["core", "shared"]
