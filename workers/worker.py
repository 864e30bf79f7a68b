"""The worker: thin Celery tasks on a pool of threads."""

import time
from collections.abc import Callable

import structlog
from celery import Celery
from celery.app.trace import setup_worker_optimizations
from celery.worker import WorkController, state

from orchestrator import counters
from orchestrator.slots import THREADS
from orchestrator.store.database import DATABASE_DOWN
from orchestrator.tasks import TASKS
from orchestrator.tick import tick
from orchestrator.yard import Yard
from workers.broker import BROKER_ERRORS, backlog
from workers.scheduler import TICK

log = structlog.get_logger()


def create_worker(app: Celery, yard: Yard) -> WorkController:
    def register(name: str, task: Callable[..., None]) -> None:
        @app.task(name=name, shared=False, lazy=False)
        def run(*ids: str, sent_at: float) -> None:
            yard.counters.add(counters.WAKEUPS, name)
            yard.counters.add(counters.WAKEUP_SECONDS, name, amount=max(time.time() - sent_at, 0))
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
    state.should_stop = 0  # type: ignore[assignment]  # an exit status, as from Celery's signal handler


def _run(name: str, task: Callable[..., None], yard: Yard, ids: tuple[str, ...]) -> None:
    """A task that fails is not retried here: its row falls due again."""
    try:
        task(yard, *ids)
    except DATABASE_DOWN as error:
        log.warning("database.unavailable", error=str(getattr(error, "orig", error)))
    except BROKER_ERRORS as error:
        log.warning("broker.unreachable", error=str(error))
    except Exception:
        yard.counters.add(counters.TASK_FAILURES, name)
        log.exception("task.failed", task=name, ids=ids)
