from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from orchestrator.model.wakeups import Queue, Wakeup
from orchestrator.settings import Settings
from tests.support.processes import wait_for
from tests.support.servers import Redis
from workers.broker import Sender, backlog, create_celery
from workers.scheduler import Scheduler


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


def beat_for(duration, settings):
    app = create_celery(settings)
    beat = Scheduler(app, settings)
    for _ in range(duration // settings.timings.tick):
        beat.tick()
    return app


@pytest.mark.parametrize(("on_redis", "minutes"), [(False, 60), (True, 2)])
def test_a_long_time_without_workers_leaves_one_message(request, on_redis, minutes):
    url = request.getfixturevalue("redis").url if on_redis else None
    app = beat_for(timedelta(minutes=minutes), Settings(project="demo", redis_url=url))
    assert backlog(app) == {Queue.WATCH: 1, Queue.URGENT: 0, Queue.CREATES: 0}


def test_a_flushed_redis_gets_the_next_message(redis):
    app = beat_for(timedelta(seconds=1), Settings(project="demo", redis_url=redis.url))
    redis.client.flushall()
    Sender(app)(Wakeup("advance", Queue.URGENT, ("tpu_1",)))
    wait_for(lambda: backlog(app) == {Queue.WATCH: 0, Queue.URGENT: 1, Queue.CREATES: 0})


def test_a_full_redis_fails_neither_a_request_nor_the_scheduler(redis):
    redis.client.config_set("maxmemory", 1)
    app = beat_for(timedelta(seconds=1), Settings(project="demo", redis_url=redis.url))
    sender = Sender(app)
    with capture_logs() as logs:
        sender(Wakeup("advance", Queue.URGENT, ("tpu_1",)))
        wait_for(lambda: [line["event"] for line in logs] == ["broker.unreachable"])
    assert redis.client.dbsize() == 0

    redis.client.config_set("maxmemory", 0)
    sender(Wakeup("advance", Queue.URGENT, ("tpu_1",)))
    wait_for(lambda: backlog(app)[Queue.URGENT] == 1)
