"""The scheduler sends the tick. It keeps no state, so any number may run.

It is a plain loop and not Celery beat, which would send nothing for as long as the clock had stepped back.
"""

import threading

import structlog
from celery import Celery

from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.settings import Settings
from workers.broker import backlog, send

TICK = "tick"

log = structlog.get_logger()


class Scheduler:
    def __init__(self, app: Celery, settings: Settings) -> None:
        self._app, self._seconds = app, settings.timings.tick.total_seconds()
        self._stopped = threading.Event()

    def start(self) -> None:
        """Ticks until `stop`."""
        self.tick()
        while not self._stopped.wait(self._seconds):
            self.tick()

    def stop(self) -> None:
        self._stopped.set()

    def tick(self) -> None:
        """Sends none while the last one still waits, so that an hour without workers leaves one message."""
        try:
            if not backlog(self._app)[Queue.WATCH]:
                send(self._app, Wakeup(TICK, Queue.WATCH, ()))
        except Exception as error:  # the scheduler outlives any fault of the broker
            log.warning("broker.unreachable", error=str(error))
