from datetime import timedelta

from orchestrator.model.wakeups import Queue
from orchestrator.placement import rate_limit
from orchestrator.tpus import queries
from tests.support.lab import ADMIN
from tpuyard.models.queries import JobQuery, TpuQuery


def ready(lab):
    return len(lab.read(queries.tpus, ADMIN, TpuQuery(state="ready", limit=500), lab.clock.now).items)


def test_a_minutes_worth_goes_at_once_and_the_rest_in_order(make_lab):
    lab = make_lab(creates_per_minute=6)
    for index in range(10):
        lab.ask(name=f"tpu{index}")
    lab.work()
    assert lab.cloud.calls()["CreateNode"] == 6
    assert lab.tpu("tpu9").reason == "paced"

    lab.run("21s")
    assert [node.id[:4] for node in lab.cloud.nodes()] == [f"tpu{index}" for index in range(8)]


def test_when_google_limits_creates_all_become_ready_and_nobody_is_blamed(make_lab):
    lab = make_lab(creates_per_minute=1000)
    lab.cloud.configure(creates_per_minute=91)
    for index in range(200):
        lab.ask(name=f"tpu{index}")

    lab.run("4m")

    assert ready(lab) == 200
    assert lab.cloud.calls()["CreateNode"] < 220
    assert {job.tries for job in lab.read(queries.jobs, JobQuery(limit=500)).items} == {1}


def test_a_delete_does_not_wait_for_the_rate_limit_or_in_the_creates_queue(make_lab):
    lab = make_lab(creates_per_minute=1)
    lab.ready()
    lab.ask(name="waiting")
    lab.delete()
    assert [wakeup.queue for wakeup in lab.queue] == [Queue.CREATES, Queue.URGENT]

    lab.until("deleted", within="10s")
    assert lab.tpu("waiting").reason == "paced"


def test_googles_limit_is_heeded_by_a_worker_that_waited_for_anothers_create(lab):
    now, settings = lab.clock(), lab.settings
    later = now + timedelta(milliseconds=5)
    with lab.context.transaction() as tx:
        tx.now, limit = now, rate_limit.load(tx, "demo")
        rate_limit.spend(limit, later, settings)
        rate_limit.slow_down(tx, limit)
        assert rate_limit.tokens(limit, later, settings) < 1
