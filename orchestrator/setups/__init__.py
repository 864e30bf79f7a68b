"""Exporting and applying the set-up: defaults, users, offers, hooks and cleanup rules."""
