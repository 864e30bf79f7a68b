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
from orchestrator.backends.registry import Backends
from orchestrator.backends.rest import Rest
from orchestrator.backends.tpu_api.clients import CountCalls, open_channel
from orchestrator.context import Context, open_context
from orchestrator.db.counters import API_CALLS, Counters
from orchestrator.db.installation import migrate
from orchestrator.db.tables import installation
from orchestrator.ops import alarms, liveness
from orchestrator.settings import Settings
from workers.broker import Sender, create_celery
from workers.scheduler import Scheduler
from workers.worker import Worker


def connect(settings: Settings, migrating: bool = False) -> tuple[Celery, Context]:
    counts = Counters()
    channel = open_channel(settings)  # first, so that a start without credentials leaves no database
    if migrating:
        with opened(settings) as database:
            migrate(database)
    app = create_celery(settings)
    with database_faults(settings):
        count = partial(counts.add, API_CALLS)
        counted = grpc.intercept_channel(channel, CountCalls(count))
        backends = Backends(settings, counted, Rest(settings, count=count))
        return app, replace(open_context(settings, Sender(app), backends), counters=counts)


def warnings(context: Context) -> list[str]:
    held = "RESTORED FROM A BACKUP: its TPUs neither expire nor go on until an admin runs `tpuyard resume`."
    return [held] if context.installation.restored_at else []


def worker(app: Celery, context: Context) -> Part:
    running = Worker(app, context)
    return Part("worker", running.start, running.stop)


def scheduler(app: Celery, settings: Settings) -> Part:
    ticker = Scheduler(app, settings)
    return Part("scheduler", ticker.start, ticker.stop)


def liveness_check(context: Context, url: str) -> Part:
    """Beats while the web part at `url` answers. While none beats, nobody can send a heartbeat or extend."""

    def beat() -> None:
        # A new connection each time: a server that takes none is down, whatever its old ones get.
        timeout = context.settings.timings.downtime.total_seconds()
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=timeout)) as server:
            server.request("GET", "/healthz")
            with server.getresponse() as reply:
                reply.read()
        if reply.status != HTTPStatus.OK:
            raise HTTPException(f"/healthz answered {reply.status}")
        with context.database.write() as connection:
            liveness.beat(connection, installation.Part.WEB, context.clock(), context.settings)

    return every(context.settings.poll_interval, "liveness", beat, at_stop=False)


def watchdog(context: Context) -> Part:
    """Announces alarms from the web process, since workers cannot announce that they have stopped."""
    return every(context.settings.timings.rest_poll, "alarms", partial(alarms.announce, context))


def counters(context: Context) -> Part:
    return every(
        context.settings.timings.rest_poll, "counters", partial(context.counters.flush, context.database)
    )
