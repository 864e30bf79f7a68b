"""Celery carries wake-ups to the orchestrator's tasks. It holds no state that matters."""
