"""Cleanup rules, the sweep for strays, and pruning."""
