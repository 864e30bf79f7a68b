"""The use cases: asking for a TPU, changing it and reading it."""
