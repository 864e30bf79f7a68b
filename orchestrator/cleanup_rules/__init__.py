"""Deleting or stopping TPUs on a schedule."""
