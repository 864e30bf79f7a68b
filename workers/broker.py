"""The Celery app, and the sending of wake-ups."""

import threading
import time
from queue import SimpleQueue
from typing import Any

import kombu
import structlog
from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from orchestrator.model.wakeups import ENGINE_TASKS, Queue, Wakeup
from orchestrator.settings import Settings
from workers.gathering import gather

BROKER_ERRORS = (KombuError, RedisError)

_REDIS = {
    # With the defaults, a send to a silent Redis blocks for good.
    "socket_timeout": 2,
    "socket_connect_timeout": 2,
    "max_retries": 0,
    # The tick repeats what a dead worker held, so Redis need not keep track of it.
    "ack_emulation": False,
    "priority_steps": [0],
}

log = structlog.get_logger()


def create_celery(settings: Settings) -> Celery:
    app = Celery("tpuyard", broker=settings.redis_url or "memory://localhost", set_as_current=False)
    app.conf.update(
        broker_transport=None if settings.redis_url else "workers.inprocess:Transport",
        broker_transport_options=_REDIS if settings.redis_url else {},
        broker_channel_error_retry=True,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        task_queues=[kombu.Queue(queue.value, routing_key=queue.value) for queue in Queue],
        task_default_queue=Queue.WATCH.value,
        task_publish_retry=False,
        task_ignore_result=True,
        result_expires=None,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
    )
    return app


def send(app: Celery, wakeup: Wakeup) -> None:
    app.send_task(
        wakeup.task, wakeup.args, {"sent_at": time.time()}, queue=wakeup.queue.value, ignore_result=True
    )


class Sender:
    """Sends wake-ups from a thread of its own, so that a silent broker slows no request.

    One that cannot be sent is dropped: what it is about is stored, and the tick will find it.
    """

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._unsent: SimpleQueue[Wakeup] = SimpleQueue()
        threading.Thread(target=self._run, name="sender", daemon=True).start()

    def __call__(self, wakeup: Wakeup) -> None:
        self._unsent.put(wakeup)

    def _run(self) -> None:
        while True:
            wakeups = [self._unsent.get(), *(self._unsent.get() for _ in range(self._unsent.qsize()))]
            try:
                for wakeup in merged(wakeups):
                    send(self._app, wakeup)
            except Exception as error:  # Redis may be away, full or read-only
                log.warning("broker.unreachable", error=str(error))
            gather(len(wakeups))


def merged(wakeups: list[Wakeup]) -> list[Wakeup]:
    """The same wake-ups, with one message for all the TPUs of a queue."""
    tpu_ids: dict[Queue, list[str]] = {}
    others = []
    for wakeup in wakeups:
        if wakeup.task in ENGINE_TASKS.values():
            tpu_ids.setdefault(wakeup.queue, []).extend(wakeup.args)
        else:
            others.append(wakeup)
    return [*(Wakeup(ENGINE_TASKS[queue], queue, tuple(ids)) for queue, ids in tpu_ids.items()), *others]


def backlog(app: Celery) -> dict[Queue, int]:
    """How many messages wait in each queue."""
    with app.producer_pool.acquire(block=True) as producer:
        channel: Any = producer.channel
        return {queue: channel.queue_declare(queue.value).message_count for queue in Queue}
