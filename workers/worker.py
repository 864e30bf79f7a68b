"""The worker: thin Celery tasks, which hand whatever waits for the network to threads of its own."""

import time
from collections.abc import Callable
from functools import partial

import structlog
from celery import Celery
from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController, state

from orchestrator.background import Background
from orchestrator.context import Context
from orchestrator.db import counters
from orchestrator.db.database import DATABASE_DOWN
from orchestrator.reconcile.engine import Engine
from orchestrator.scheduling.tasks import Task, tasks_of
from orchestrator.scheduling.tick import tick
from workers.broker import BROKER_ERRORS, backlog
from workers.gathering import gather
from workers.scheduler import TICK
from workers.threads import Threads

TASKS_AT_ONCE = 8

log = structlog.get_logger()


class Worker:
    def __init__(self, app: Celery, context: Context) -> None:
        self._context, self._threads, self._engine = context, Threads(), Engine(context, gather)
        context.background = Background(
            lambda work: self._threads.spawn(partial(self._run, "background", work))
        )
        for name, task in {TICK: lambda: tick(context, backlog(app)), **tasks_of(self._engine)}.items():
            self._register(app, name, task)
        # As `celery worker` does: the pool's threads find the tasks through it.
        setup_worker_optimizations(app)
        self._controller = WorkController(
            app=app,
            pool_cls="threads",
            concurrency=TASKS_AT_ONCE,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )

    def start(self) -> None:
        """Works until `stop`, and then until the calls that are under way have their answers stored."""
        self._controller.start()
        self._threads.wait_until_idle()

    def stop(self) -> None:
        self._engine.close()
        state.should_stop = 0  # type: ignore[assignment]  # an exit status, as from Celery's signal handler

    def _register(self, app: Celery, name: str, task: Task) -> None:
        @app.task(name=name, shared=False, lazy=False)
        def run(*args: str, sent_at: float) -> None:
            self._context.counters.add(counters.WAKEUPS, name)
            self._context.counters.add(counters.WAKEUP_SECONDS, name, amount=max(time.time() - sent_at, 0))
            self._run(name, partial(task, *args))

    def _run(self, name: str, work: Callable[[], None]) -> None:
        """Work that fails is not retried here: its row falls due again."""
        try:
            work()
        except DATABASE_DOWN as error:
            log.warning("database.unavailable", error=str(getattr(error, "orig", error)))
        except BROKER_ERRORS as error:
            log.warning("broker.unreachable", error=str(error))
        except Exception:
            self._context.counters.add(counters.TASK_FAILURES, name)
            log.exception("task.failed", task=name)
