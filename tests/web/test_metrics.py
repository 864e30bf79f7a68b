import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError

from orchestrator.db.counters import API_CALLS, Counters
from orchestrator.db.database import Database


def scrape(api):
    reply = api.client.get("/metrics", headers=api.viewer.headers)
    assert reply.status_code == 200
    return {
        " ".join([sample.name.removeprefix("tpuyard_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(reply.text)
        for sample in family.samples
    }


def test_it_needs_a_token(api):
    assert api.client.get("/metrics").status_code == 401


def test_it_shows_the_fleet(lab, api):
    tpu = lab.ready()
    lab.ask(name="next")
    metrics = scrape(api)
    assert (metrics["tpus ready"], metrics["tpus pending"], metrics["tpus deleting"]) == (1, 1, 0)
    assert metrics["chips"] == 16
    assert metrics["hourly_spend_dollars"] > 0
    assert metrics["time_to_ready_seconds p50"] == (tpu.ready_at - tpu.created_at).total_seconds()


def test_it_shows_a_stuck_deletion_and_a_stopped_tick(lab, api):
    lab.ready()
    lab.cloud.inject("fail", "DeleteNode", times=None)
    lab.delete()
    lab.run("20s")
    lab.outage("20m")
    metrics = scrape(api)
    assert metrics["retries teardown"] == lab.cloud.calls()["DeleteNode"] - 1 > 0
    assert metrics["oldest_deletion_seconds"] == pytest.approx(1220, abs=2)
    assert metrics["tick_age_seconds"] == pytest.approx(1200, abs=3)
    assert metrics["alarms deletion_stuck"] == metrics["alarms tick_stopped"] == 1


def test_counts_of_all_processes_add_up_and_outlast_a_database_that_is_away(lab, api, tmp_path):
    first, second = Counters(), Counters()
    for counters in (first, first, second):
        counters.add(API_CALLS, "GetNode", "NOT_FOUND")
    away = Database(f"sqlite:///{tmp_path}")
    with pytest.raises(OperationalError):
        first.flush(away)
    for counters in (first, second, first):
        counters.flush(lab.context.database)
    assert scrape(api)["api_calls_total GetNode NOT_FOUND"] == 3
