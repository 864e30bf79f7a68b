"""Each process counts in memory, and now and then adds its counts to the database's totals."""

import threading
from collections import defaultdict

from orchestrator.db.database import Database, insert_if_new
from orchestrator.db.tables.counters import counters

API_CALLS = "api_calls"  # by method and status
WAKEUPS = "wakeups"  # by task
WAKEUP_SECONDS = "wakeup_seconds"  # that they spent in the queue
TASK_FAILURES = "task_failures"


class Counters:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._unsaved = defaultdict[tuple[str, str], float](float)

    def add(self, name: str, *labels: str, amount: float = 1) -> None:
        with self._lock:
            self._unsaved[name, " ".join(labels)] += amount

    def flush(self, database: Database) -> None:
        """Adds the counts to the totals. If the database is away, they wait for the next time."""
        with self._lock:
            amounts = sorted(self._unsaved.items())  # in one order, so that two processes cannot deadlock
        if not amounts:
            return
        with database.write() as connection:
            for (name, labels), amount in amounts:
                insert_if_new(connection, counters, {"name": name, "labels": labels, "value": 0})
                row = counters.update().filter_by(name=name, labels=labels)
                connection.execute(row.values(value=counters.c.value + amount))
        with self._lock:
            for key, amount in amounts:
                if (left := self._unsaved.pop(key) - amount) > 0:
                    self._unsaved[key] = left
