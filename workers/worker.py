"""The worker: thin Celery tasks on a pool of threads."""

from collections.abc import Callable

import structlog
from celery import Celery
from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController, state
from sqlalchemy.exc import OperationalError

from orchestrator.slots import THREADS
from orchestrator.tasks import TASKS
from orchestrator.tick import tick
from orchestrator.yard import Yard
from workers.broker import backlog
from workers.scheduler import TICK

log = structlog.get_logger()


def create_worker(app: Celery, yard: Yard) -> WorkController:
    def register(name: str, task: Callable[..., None]) -> None:
        @app.task(name=name, shared=False, lazy=False)
        def run(*ids: str) -> None:
            _run(name, task, yard, ids)

    register(TICK, lambda yard: tick(yard, backlog(app)))
    for name, task in TASKS.items():
        register(name, task)
    setup_worker_optimizations(app)  # as `celery worker` does: the pool's threads find the tasks through it
    return WorkController(
        app=app,
        pool_cls="threads",
        concurrency=THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )


def stop_worker() -> None:
    """It takes no more wake-ups, and its `start` returns when those under way have finished."""
    state.should_stop = 0  # the exit status, as Celery's own signal handler sets it


def _run(name: str, task: Callable[..., None], yard: Yard, ids: tuple[str, ...]) -> None:
    """A task that fails is not retried here: its row falls due again."""
    try:
        task(yard, *ids)
    except OperationalError as error:
        log.warning("database.unavailable", error=str(error.orig))
    except Exception:
        log.exception("task.failed", task=name, ids=ids)
