"""The scheduler: Celery beat, sending the tick. It keeps no state, so any number may run."""

from typing import Any

import structlog
from celery import Celery
from celery.beat import ScheduleEntry, Scheduler, Service

from orchestrator.settings import Settings
from orchestrator.wakeups import Lane, Wakeup
from workers.broker import backlog, send

TICK = "tick"

log = structlog.get_logger()


class PatientScheduler(Scheduler):
    """Sends no tick while the last one still waits, so that an hour without workers leaves one message."""

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:
        try:
            if not backlog(self.app)[Lane.WATCH]:
                send(self.app, Wakeup(TICK, Lane.WATCH, ()))
        except Exception as error:  # beat outlives any fault of the broker
            log.warning("broker.unreachable", error=str(error))

    def adjust(self, n: float, drift: float = 0) -> float:
        """Beat would wake 10 ms early and spin, which is a lot when it ticks this often."""
        return n

    @property
    def producer(self) -> None:  # type: ignore[override]
        """Beat's own would block for as long as the broker is down."""


def create_scheduler(app: Celery, settings: Settings) -> Service:
    app.conf.beat_schedule = {TICK: {"task": TICK, "schedule": settings.tick_interval}}
    return Service(app, scheduler_cls=PatientScheduler)
