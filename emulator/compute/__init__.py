"""Compute Engine: TPUs as instances, and as managed instance groups with their templates and policies."""
