"""What a request gets that sets neither `race` nor `queued`."""

import pytest

from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE

ZONES = [ZONE, OTHER_ZONE, THIRD_ZONE]
SPOT = {"provisioning_model": "spot"}
DISK = {"data_disks": [{"source_disk": "data", "mode": "READ_WRITE"}]}


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s")


def open_zones(lab, name="bert"):
    return [attempt.zone for attempt in lab.attempts(name) if attempt.phase == "wanted"]


@pytest.mark.parametrize(
    ("fields", "queued"),
    [
        ({}, False),
        (SPOT, True),
        ({"accelerator_type": "v6e-16"}, True),
        (SPOT | {"queued": False}, False),
        (SPOT | {"race": 1}, False),
    ],
)
def test_with_plenty_one_create_is_enough_and_only_what_cannot_stop_is_queued(lab, fields, queued):
    lab.cloud.configure(build_seconds=120)
    tpu = lab.ready(zones=ZONES, **fields)
    assert [attempt.zone for attempt in lab.attempts()] == [ZONE]
    assert bool(lab.cloud.queued_resources()) == queued
    assert (tpu.request.race, tpu.request.queued) == (fields.get("race"), fields.get("queued"))


def test_queues_can_be_turned_off(make_lab, monkeypatch):
    monkeypatch.setenv("TPUYARD_USE_QUEUES", "false")
    lab = make_lab()
    lab.ready(**SPOT)
    assert lab.cloud.queued_resources() == []
    lab.ready(name="asked", queued=True, **SPOT)
    assert len(lab.cloud.queued_resources()) == 1


def test_when_capacity_is_short_it_waits_in_every_queue_and_keeps_the_first_to_deliver(lab):
    lab.cloud.stock_out()
    lab.ask(zones=ZONES, **SPOT)
    lab.run_until(lambda: open_zones(lab) == ZONES)
    lab.cloud.restock(THIRD_ZONE)
    assert lab.until("ready").zone == THIRD_ZONE
    lab.run_until(lambda: len(lab.hardware()) == 2)
    assert [attempt.outcome for attempt in lab.attempts()] == ["lost_race", "lost_race", None]


def test_a_create_that_is_undecided_for_longer_than_a_build_gets_a_rival(lab):
    lab.cloud.hold(zone=ZONE)
    lab.ask(zones=ZONES)
    lab.run("4m")
    assert open_zones(lab) == [ZONE]
    assert lab.until("ready", within="3m").zone == OTHER_ZONE


@pytest.mark.parametrize(
    "fields", [{"node": DISK}, {"metadata": {"startup-script-url": "gs://lab/start.sh"}}, {"race": 1}]
)
def test_a_request_whose_loser_would_do_harm_makes_one_attempt_at_a_time(lab, fields):
    lab.cloud.hold(zone=ZONE)
    lab.ask(zones=ZONES, **fields)
    lab.run("8m")
    assert [attempt.zone for attempt in lab.attempts()] == [ZONE]


def test_one_attempt_at_a_time_does_not_sit_in_a_queue_while_another_zone_has_capacity(lab):
    lab.cloud.stock_out(ZONE)
    lab.ask(zones=ZONES, node=DISK, **SPOT)
    assert lab.until("ready", within="3m").zone == OTHER_ZONE


@pytest.mark.parametrize("quota", [0, 1])
def test_a_queue_of_our_choosing_that_is_refused_gives_way_to_a_plain_create(lab, quota):
    lab.cloud.configure(queued_quota=quota)
    lab.ready(name="first", **SPOT)
    assert lab.ready(**SPOT).zone == ZONE
    lab.ask(name="asked", queued=True, **SPOT)
    lab.run("2m")
    assert (len(lab.cloud.nodes()), len(lab.cloud.queued_resources())) == (2, quota)


def test_it_does_so_also_when_the_refused_queued_resource_is_slow_to_go(lab):
    lab.cloud.configure(queue_seconds=120)
    lab.cloud.inject("fail_operation", "CreateQueuedResource", code="INVALID_ARGUMENT", times=None)
    lab.ready(**SPOT)
    assert len(lab.attempts()) == 2


def test_a_refusal_of_the_request_itself_still_ends_it(lab):
    lab.cloud.inject("fail", "Create*", code="INVALID_ARGUMENT", message="Unknown runtime.", times=None)
    lab.ask(zones=ZONES, **SPOT)
    tpu = lab.until("failed")
    assert tpu.reason == "rejected" and "Unknown runtime." in tpu.message


def test_a_queue_of_our_choosing_does_not_lengthen_max_wait(make_lab):
    lab = make_lab(poll_interval="2m")
    lab.cloud.stock_out()
    lab.ask(**SPOT)
    tpu = lab.until("failed", within="70m")
    assert (tpu.reason, lab.hardware()) == ("no_capacity", [])
    assert "within 1h" in tpu.message


def test_a_delete_that_waits_for_a_build_says_so_and_raises_no_alarm(api, lab):
    lab.cloud.hold()
    lab.cloud.hold(kind="queuedResources")
    lab.ask(**SPOT)
    lab.until("provisioning")
    lab.delete()
    lab.run("20m")
    assert "until it has finished building it" in lab.tpu().message
    assert api.items("/alarms") == []
    lab.cloud.release()
    lab.until("deleted")
    assert lab.hardware() == []


def test_a_crowd_waits_for_its_scouts_and_then_goes_on_together(lab):
    lab.cloud.stock_out(ZONE)
    for number in range(30):
        lab.ask(name=f"job-{number}", zones=[ZONE, OTHER_ZONE], provisioning_model="spot")
    lab.work()
    assert lab.cloud.calls()["CreateQueuedResource"] == 4

    lab.run("100s")  # ten ticks

    assert sum(OTHER_ZONE in each.name for each in lab.cloud.queued_resources()) == 30


def test_after_a_refusal_like_zones_are_asked_at_once_and_another_type_is_not(lab):
    lab.cloud.configure(build_seconds=120)
    lab.cloud.stock_out(ZONE)
    lab.ask(zones=ZONES, alternatives=[{"accelerator_type": "v6e-4"}])

    lab.until("ready")

    asked = {(each.zone, each.accelerator_type) for each in lab.attempts()}
    assert asked == {(zone, "v6e-8") for zone in ZONES}
