"""The worker: thin Celery tasks on a pool of threads."""

from collections.abc import Callable

from celery import Celery
from celery.worker import WorkController

from orchestrator.slots import THREADS
from orchestrator.tasks import TASKS
from orchestrator.tick import tick
from orchestrator.yard import Yard
from workers.broker import backlog
from workers.scheduler import TICK


def create_worker(app: Celery, yard: Yard) -> WorkController:
    def register(name: str, task: Callable[..., None]) -> None:
        app.task(name=name, shared=False)(lambda *args: task(yard, *args))

    register(TICK, lambda yard: tick(yard, backlog(app)))
    for name, task in TASKS.items():
        register(name, task)
    return WorkController(
        app=app,
        pool_cls="threads",
        concurrency=THREADS,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
