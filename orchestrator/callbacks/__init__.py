"""Signed events, sent to the receivers that users name."""
