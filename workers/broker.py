"""The Celery app, and the sending of wake-ups."""

import time
from typing import Any

import structlog
from celery import Celery
from kombu import Queue
from kombu.exceptions import KombuError
from redis import RedisError

from orchestrator.settings import Settings
from orchestrator.wakeups import Lane, Wakeup

BROKER_ERRORS = (KombuError, RedisError)
REST_SECONDS = 1  # after a failed send, so that a silent broker does not slow every request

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
        task_queues=[Queue(lane.value, routing_key=lane.value) for lane in Lane],
        task_default_queue=Lane.WATCH.value,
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
        wakeup.task, wakeup.args, {"sent_at": time.time()}, queue=wakeup.lane.value, ignore_result=True
    )


class Sender:
    """Sends wake-ups. It never raises, because what they are about is stored, and the tick will find it."""

    def __init__(self, app: Celery) -> None:
        self._app = app
        self._resting_until = 0.0

    def __call__(self, wakeup: Wakeup) -> None:
        if time.monotonic() < self._resting_until:
            return
        try:
            send(self._app, wakeup)
        except Exception as error:  # Redis may be away, full or read-only
            self._resting_until = time.monotonic() + REST_SECONDS
            log.warning("broker.unreachable", error=str(error))


def backlog(app: Celery) -> dict[Lane, int]:
    """How many messages wait in each lane."""
    with app.producer_pool.acquire(block=True) as producer:
        channel: Any = producer.channel
        return {lane: channel.queue_declare(lane.value).message_count for lane in Lane}
