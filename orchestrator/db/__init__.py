"""The database: the one source of truth."""
