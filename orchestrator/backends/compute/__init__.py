"""Compute Engine: one host is an instance, and a slice is a group with its template and policy."""
