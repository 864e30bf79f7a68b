from datetime import timedelta

import pytest

from orchestrator.model.errors import Conflict, Invalid
from orchestrator.tpus import commands
from tests.support.lab import Lab

FLEX = {"provisioning_model": "flex_start", "ttl": "10m", "on_preemption": "recreate"}


@pytest.fixture
def lab(database_url):
    lab = Lab(database_url, poll_interval="20s")
    yield lab
    lab.close()


def types(lab):
    return [event.type for event in lab.events()]


@pytest.mark.parametrize("slices", [1, 2])
def test_a_run_is_priced_and_ends_as_expired_leaving_nothing(lab, slices):
    lab.cloud.configure(build_seconds=90)
    tpu = lab.ready(**FLEX, slices=slices)
    assert [node.tier for node in lab.cloud.nodes()] == ["flex_start"] * slices
    assert tpu.estimated_hourly_cost == pytest.approx(slices * 8 * 1.35)
    assert tpu.expires_at == tpu.ends_by
    # Google's own end is read, which here counts from the end of the build.
    assert timedelta(minutes=9) < tpu.ends_by - tpu.ready_at <= timedelta(minutes=10)

    assert lab.until("deleted", within="15m").reason == "expired"
    assert "tpu.preempted" not in types(lab)
    assert not any("extended" in event.message for event in lab.events())
    assert lab.hardware() == []


@pytest.mark.parametrize("down", ["8m", "1h"])
def test_downtime_is_not_given_back_past_googles_end(lab, down):
    ends_by = lab.ready(**FLEX).ends_by
    lab.outage(down)
    tpu = lab.until("deleted", within="5m")
    assert (tpu.reason, tpu.expires_at, len(lab.attempts())) == ("expired", ends_by, 1)
    assert "tpu.preempted" not in types(lab)
    assert lab.hardware() == []


@pytest.mark.parametrize(
    "hardware", [{}, {"api": "compute"}, {"api": "compute", "accelerator_type": "v6e-16"}]
)
@pytest.mark.parametrize("ahead", [55, 400])
def test_an_end_by_a_clock_that_is_ahead_of_ours_is_no_preemption(lab, hardware, ahead):
    lab.ready(**FLEX | hardware)
    lab.cloud._now = lambda: lab.clock.timestamp() + ahead
    assert lab.until("deleted", within="15m").reason == "expired"
    assert len(lab.attempts()) == 1


def test_a_ttl_below_googles_shortest_run_is_kept_by_us(lab):
    tpu = lab.ready(**FLEX | {"ttl": "2m"})
    assert tpu.expires_at < tpu.ends_by
    assert lab.until("deleted", within="4m").reason == "expired"


def test_it_cannot_be_extended(lab):
    lab.ask(**FLEX)
    for _ in ("waiting", "ready"):
        with pytest.raises(Conflict, match="cannot be extended"):
            lab.do(commands.extend, "bert", "1h")
        lab.until("ready")


@pytest.mark.parametrize("ttl", ["never", "7d1s"])
def test_it_lasts_at_most_a_week(lab, ttl):
    with pytest.raises(Invalid, match="at most 7d"):
        lab.ask(**FLEX | {"ttl": ttl})


@pytest.mark.parametrize(
    "fault", [{"action": "drop_reply"}, {"action": "land_late", "seconds": 1}, {"action": "hang"}]
)
def test_an_unanswered_create_makes_one_run(lab, fault):
    lab.cloud.inject(method="CreateQueuedResource", **fault)
    lab.ready(**FLEX)
    assert [node.tier for node in lab.cloud.nodes()] == ["flex_start"]
