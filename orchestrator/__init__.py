"""The rules and the state of tpuyard. Knows neither Flask nor Celery."""
