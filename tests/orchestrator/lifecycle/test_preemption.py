import pytest

from tests.support.lab import OTHER_ZONE, ZONE

SPOT = {"provisioning_model": "spot"}


@pytest.mark.parametrize("state", ["PREEMPTED", "TERMINATED", "UNKNOWN"])
@pytest.mark.parametrize("queued", [None, False])
def test_death_is_noticed_within_a_resting_poll_and_the_remains_go(lab, state, queued):
    lab.cloud.set_state(lab.ready(queued=queued, **SPOT).nodes[0].name, state)

    lab.until("deleting", within="11s")
    tpu = lab.until("deleted")
    assert tpu.reason == "preempted"
    assert state in tpu.message or (queued is None and "SUSPENDED" in tpu.message)
    assert lab.hardware() == []


@pytest.mark.parametrize("fields", [{}, {"queued": False}, {"slices": 2}])
def test_recreate_removes_the_remains_first_and_keeps_the_expiry(lab, fields):
    first = lab.ready(on_preemption="recreate", zones=[ZONE, OTHER_ZONE], **SPOT, **fields)
    remains = set(lab.hardware())
    lab.cloud.preempt(first.nodes[0].name)

    def replaced():
        hardware = set(lab.hardware())
        assert hardware <= remains or not hardware & remains
        return len(lab.events(type="tpu.ready")) == 2

    lab.run_until(replaced)
    second = lab.tpu()
    assert (second.state, second.expires_at, second.ready_at) == ("ready", first.expires_at, first.ready_at)
    assert len(lab.hardware()) == len(remains) and len(second.nodes) == len(first.nodes)
    assert len(lab.events(type="tpu.preempted")) == 1


def test_recreate_in_region_waits_next_to_its_data_until_it_expires(lab):
    zones = [ZONE, OTHER_ZONE, "us-east5-a"]
    tpu = lab.ready(on_preemption="recreate_in_region", zones=zones, ttl="2m", max_wait="10s", **SPOT)
    lab.cloud.stock_out("us-east5-*")
    lab.cloud.preempt(tpu.nodes[0].name)

    assert lab.until("deleted").reason == "expired"
    assert {attempt.zone for attempt in lab.attempts()} == {ZONE, "us-east5-a"}


def test_a_tpu_that_keeps_dying_is_replaced_ever_more_slowly(lab):
    lab.ask(on_preemption="recreate", **SPOT)
    gaps = []
    for _ in range(7):
        lab.cloud.preempt(lab.until("ready").nodes[0].name)
        lab.until("pending")
        began = lab.clock.now
        lab.until("provisioning")
        gaps.append((lab.clock.now - began).total_seconds())
    assert gaps[0] < 10 and gaps[-1] > 100


@pytest.mark.parametrize("fields", [{}, {"queued": True}])
@pytest.mark.parametrize("at_once", [False, True])
def test_what_a_person_deleted_stays_deleted(lab, fields, at_once):
    lab.cloud.delete(lab.ready(on_preemption="recreate", **SPOT, **fields).nodes[0].name, at_once)
    assert (lab.until("deleted").reason, lab.hardware()) == ("deleted_outside", [])


def test_repair_is_waited_out(lab):
    [node] = lab.ready().nodes
    lab.cloud.set_state(node.name, "REPAIRING", seconds=60)
    assert lab.until("changing").reason == "repairing"
    assert lab.until("ready").nodes[0].name == node.name


def test_health_symptoms_and_upcoming_maintenance_show(lab):
    [node] = lab.ready().nodes
    lab.cloud.set_health(node.name, "TIMEOUT", "It is slow", symptom="OUT_OF_MEMORY")
    lab.cloud.schedule_maintenance(node.name)
    lab.run("11s")

    tpu = lab.tpu()
    [node] = tpu.nodes
    assert (tpu.state, node.health, node.health_description) == ("ready", "TIMEOUT", "It is slow")
    assert (node.symptoms[0].type, node.upcoming_maintenance.status) == ("OUT_OF_MEMORY", "PENDING")
