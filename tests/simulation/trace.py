"""What happened in a run, and the part of it that explains a failure."""

import traceback
from contextlib import contextmanager
from logging import ERROR

import structlog
from greenlet import getcurrent

from tests.simulation.broken import Broken

MOST_LINES = 120


class Trace:
    def __init__(self, now):
        self._now, self._started_at = now, now()
        self._lines = []

    def note(self, what, who=None, at=None):
        task = None if who else getcurrent()
        self._lines.append((at or self._now(), who or getattr(task, "label", "world"), what, task))

    def about(self, name):
        """The lines about one TPU, those about everybody, and what befell the tasks that dealt with it."""
        involved = {task for _, _, what, task in self._lines if name in what}
        return [
            f"{at - self._started_at:9.2f}  {who:<14} {what}"
            for at, who, what, task in sorted(self._lines, key=lambda line: line[0])
            if name in what or who == "world" or (task in involved and what.startswith(("List", "stalls")))
        ][-MOST_LINES:]


@contextmanager
def watching_logs():
    """Nothing is printed, and an exception that the service logs and swallows fails the run."""

    def fail(_logger, _level, line):
        if line.get("exc_info"):
            raise Broken("No exceptions", f"{line['event']}\n{traceback.format_exc()}")
        raise structlog.DropEvent

    before = structlog.get_config()
    structlog.configure(processors=[fail], wrapper_class=structlog.make_filtering_bound_logger(ERROR))
    try:
        yield
    finally:
        structlog.configure(**before)
