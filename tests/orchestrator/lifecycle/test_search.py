import pytest

from emulator.world import World
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.tpus import commands
from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE


@pytest.mark.parametrize(
    ("world", "fields"),
    [
        ({"capacity": 0, "node_stockout": "call"}, {}),
        ({"capacity": 0, "node_stockout": "operation"}, {}),
        ({"capacity": 0, "queued_stockout": "fail"}, {"queued": True}),
        ({"quota": 4}, {}),
        ({"quota": 0}, {"queued": True}),
        ({"offered": False}, {}),
        ({"access": "forbidden"}, {}),
    ],
)
def test_failover_by_every_route(lab, world, fields):
    lab.cloud.configure(zone=ZONE, **world)
    lab.ask(zones=[ZONE, OTHER_ZONE], **fields)

    assert lab.until("ready", within="20s").zone == OTHER_ZONE
    assert not [name for name in lab.hardware() if ZONE in name]


def test_it_keeps_trying_until_max_wait_and_says_why(lab):
    lab.cloud.stock_out()
    lab.ask(zones=[ZONE, OTHER_ZONE], max_wait="2m")
    lab.run_until(lambda: lab.tpu().reason == "no_capacity")
    waiting = lab.tpu()
    assert waiting.state == "pending" and "no more capacity" in waiting.message and waiting.next_try_at

    tpu = lab.until("failed")
    assert tpu.reason == "no_capacity" and "no more capacity" in tpu.message
    assert 120 <= (tpu.ended_at - tpu.created_at).total_seconds() < 130
    assert {attempt.zone for attempt in lab.attempts()[-4:]} == {ZONE, OTHER_ZONE}


def test_our_downtime_does_not_use_up_the_wait(lab):
    lab.ask(max_wait="1m")
    lab.outage("1h")
    lab.until("ready")


def test_what_became_ready_during_our_downtime_is_kept(lab):
    lab.cloud.stock_out()
    lab.ask(queued=True, max_wait="1m")
    lab.run("10s")
    lab.cloud.restock()
    lab.outage("5h")
    lab.until("ready", within="5s")


def test_a_region_without_quota_is_skipped(lab):
    lab.cloud.configure(zone="us-east5-*", region_quota=0)
    lab.ready(zones=["us-east5-a", "us-east5-b", OTHER_ZONE])
    assert [attempt.zone for attempt in lab.attempts()] == ["us-east5-a", OTHER_ZONE]


def test_without_quota_anywhere_it_fails_now(lab):
    lab.cloud.configure(region_quota=0)
    lab.ask(zones=[ZONE, OTHER_ZONE])
    lab.work()

    tpu = lab.tpu()
    assert (tpu.state, tpu.reason) == ("failed", "rejected")
    assert "TPUV6EPerProjectPerRegionForTPUAPI" in tpu.message and "Waiting will not help" in tpu.message


def test_a_queued_request_visits_every_zone(make_lab):
    lab = make_lab(poll_interval="30s")
    lab.cloud.stock_out()
    lab.cloud.restock(THIRD_ZONE)
    lab.ask(queued=True, race=1, zones=[ZONE, OTHER_ZONE, THIRD_ZONE], max_wait="1h")

    assert lab.until("ready", within="30m").zone == THIRD_ZONE
    assert [each.zone for each in lab.cloud.queued_resources()] == [THIRD_ZONE]


def test_a_queued_request_ends_at_max_wait(lab):
    lab.cloud.stock_out()
    lab.ask(queued=True, max_wait="30s")
    assert (lab.until("failed", within="40s").reason, lab.hardware()) == ("no_capacity", [])


def test_our_own_dead_queued_resources_do_not_eat_the_quota(lab):
    lab.cloud.configure(queued_quota=1)
    lab.cloud.inject("fail_build", "CreateQueuedResource", times=2)
    lab.ready(queued=True)
    assert [each.state for each in lab.cloud.queued_resources()] == ["ACTIVE"]


def test_a_queued_resource_that_starts_building_as_we_give_up_is_never_announced(make_lab, monkeypatch):
    lab = make_lab(poll_interval="30s")
    lab.cloud.stock_out()
    lab.cloud.hold(kind="queuedResources")
    monkeypatch.setattr(
        "orchestrator.backends.tpu_api.specs.math.ceil", lambda seconds: 86_400
    )  # Google waits on
    delete = TpuApi.delete

    def just_too_late(*args):
        lab.cloud.restock()
        return delete(*args)

    monkeypatch.setattr(TpuApi, "delete", just_too_late)
    lab.ask(queued=True, max_wait="5m")
    lab.run("65m")
    assert lab.tpu().state == "deleting"

    lab.cloud.release()
    assert (lab.until("failed").reason, lab.hardware()) == ("no_capacity", [])
    assert not lab.events(type="tpu.ready")


def test_multislice_with_a_slice_that_never_comes_is_removed(make_lab):
    lab = make_lab(poll_interval="2m")
    lab.cloud.hold("*-1")
    lab.ask(slices=2, max_wait="10m")
    lab.run("3h5m")
    assert [node.state for node in lab.tpu().nodes] == ["READY", "CREATING"]
    assert lab.tpu().state == "provisioning"

    tpu = lab.until("failed", within="20m")
    assert (tpu.reason, lab.hardware()) == ("never_ready", [])
    assert tpu.estimated_cost > 3 * 8 * 2.7


@pytest.mark.parametrize("queued", [False, True])
def test_the_first_ready_wins_a_race_and_the_losers_go(lab, queued):
    lab.cloud.configure(zone=ZONE, build_seconds=100)
    lab.cloud.inject("fail", "Delete*", zone=ZONE, times=2)
    lab.ask(zones=[ZONE, OTHER_ZONE, THIRD_ZONE], race=2, queued=queued)

    tpu = lab.until("ready", within="10s")
    assert tpu.zone == OTHER_ZONE
    lab.run_until(lambda: not [name for name in lab.hardware() if ZONE in name])
    lab.run("5s")
    assert [(each.zone, each.phase) for each in lab.attempts()] == [(ZONE, "closed"), (OTHER_ZONE, "live")]
    assert len(lab.events(type="tpu.ready")) == 1


def test_what_a_loser_cost_is_recorded(lab):
    lab.cloud.configure(build_seconds=3)
    lab.cloud.inject("fail", "DeleteNode", times=4)
    lab.ready(zones=[ZONE, OTHER_ZONE], race=2)
    lab.run("1m")

    [loser] = [attempt for attempt in lab.attempts() if attempt.outcome == "lost_race"]
    assert loser.estimated_cost > 0
    assert lab.tpu().estimated_cost == pytest.approx(sum(each.estimated_cost for each in lab.attempts()))


@pytest.mark.parametrize("code", ["DEADLINE_EXCEEDED", "FAILED_PRECONDITION", "NOT_FOUND"])
def test_a_wait_that_google_ends_is_no_refusal_whatever_its_code(make_lab, code):
    lab = make_lab(world=World(queue_expiry_code=code))
    lab.cloud.stock_out()
    lab.ask(queued=True, max_wait="30s")
    lab.run("10s")
    lab.outage("1m")
    assert (lab.until("failed").reason, lab.hardware()) == ("no_capacity", [])


def test_an_extension_keeps_a_queued_replacement_coming(make_lab):
    lab = make_lab(world=World(queue_expiry_code="FAILED_PRECONDITION"))
    [node] = lab.ready(queued=True, provisioning_model="spot", on_preemption="recreate", ttl="1m").nodes
    lab.cloud.stock_out()
    lab.cloud.preempt(node.name)
    lab.run_until(lambda: lab.tpu().reason == "queued")
    lab.do(commands.extend, "bert", "1h")
    lab.run("70s")

    lab.cloud.restock()
    lab.until("ready")
