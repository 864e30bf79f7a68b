"""The parts that hold the database and Google's clients."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

import grpc
from celery import Celery

from launcher.storage import database_faults, opened
from launcher.supervisor import Part, every
from orchestrator import alarms
from orchestrator.cloud.clients import CountCalls, open_channel
from orchestrator.counters import API_CALLS, Counters
from orchestrator.settings import Settings
from orchestrator.store import pulses
from orchestrator.store.installation import migrate
from orchestrator.yard import Yard, open_yard
from workers.broker import Sender, create_celery
from workers.scheduler import create_scheduler
from workers.worker import create_worker, stop_worker


def connect(settings: Settings, migrating: bool = False) -> tuple[Celery, Yard]:
    counts = Counters()
    channel = open_channel(settings)  # first, so that a start without credentials leaves no database
    if migrating:
        with opened(settings) as database:
            migrate(database)
    app = create_celery(settings)
    with database_faults(settings):
        counted = grpc.intercept_channel(channel, CountCalls(partial(counts.add, API_CALLS)))
        return app, replace(open_yard(settings, Sender(app), counted), counters=counts)


def warnings(yard: Yard) -> list[str]:
    held = "RESTORED FROM A BACKUP: its TPUs neither expire nor go on until an admin runs `tpuyard resume`."
    return [held] if yard.installation.restored_at else []


def worker(app: Celery, yard: Yard) -> Part:
    return Part("worker", create_worker(app, yard).start, stop_worker)


def scheduler(app: Celery, settings: Settings) -> Part:
    beat = create_scheduler(app, settings)
    return Part("scheduler", beat.start, beat.stop)


def pulse(yard: Yard, url: str) -> Part:
    """Beats while the web part at `url` answers. While none beats, nobody can send a heartbeat or extend."""

    def beat() -> None:
        # A new connection each time: a server that takes none is down, whatever its old ones get.
        timeout = yard.settings.downtime.total_seconds()
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=timeout)) as server:
            server.request("GET", "/healthz")
            with server.getresponse() as reply:
                reply.read()
        if reply.status != HTTPStatus.OK:
            raise HTTPException(f"/healthz answered {reply.status}")
        with yard.database.write() as connection:
            pulses.beat(connection, pulses.Part.WEB, yard.clock(), yard.settings)

    return every(yard.settings.poll_interval, "pulse", beat, at_stop=False)


def watchdog(yard: Yard) -> Part:
    """The workers announce alarms too, but not the one that says that they have stopped."""
    return every(yard.settings.rest_interval, "alarms", partial(alarms.announce, yard))


def counters(yard: Yard) -> Part:
    return every(yard.settings.rest_interval, "counters", partial(yard.counters.flush, yard.database))
