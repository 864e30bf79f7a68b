"""Telling a preemption from a person's delete, and from trouble that passes."""

import pytest

from tests.support.lab import OTHER_ZONE, ZONE

SPOT = {"provisioning_model": "spot"}
PLAIN = SPOT | {"queued": False}


def replaced(lab):
    lab.run_until(lambda: len(lab.events(type="tpu.ready")) == 2)
    return lab.tpu()


@pytest.mark.parametrize("model", ["spot", "preemptible"])
@pytest.mark.parametrize("at_once", [False, True])
def test_a_reclaim_between_two_reads_is_a_presumed_preemption(lab, model, at_once):
    lab.cloud.configure(delete_seconds=30)
    [node] = lab.ready(provisioning_model=model, queued=False, on_preemption="recreate").nodes
    lab.cloud.reclaim(node.name, at_once)

    assert [each.name for each in replaced(lab).nodes] == lab.hardware()
    [event] = lab.events(type="tpu.preempted")
    assert "presumed" in event.message


def test_without_recreate_a_reclaim_ends_it_as_preempted(lab):
    lab.cloud.reclaim(lab.ready(**PLAIN).nodes[0].name, at_once=True)
    tpu = lab.until("deleted")
    assert tpu.reason == "preempted" and "presumed" in tpu.message


@pytest.mark.parametrize("fields", [{}, {"queued": True}, {"slices": 2}])
def test_the_reclaim_of_a_queued_resource_needs_no_presuming(lab, fields):
    lab.cloud.reclaim(lab.ready(**SPOT, **fields).nodes[0].name, at_once=True)
    tpu = lab.until("deleted")
    assert (tpu.reason, lab.hardware()) == ("preempted", []) and "presumed" not in tpu.message


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("fields", [SPOT, PLAIN])
def test_a_reclaim_during_the_build_does_not_end_the_search(lab, fields, at_once):
    lab.cloud.configure(build_seconds=30, delete_seconds=10)
    lab.ask(**fields)
    lab.run("10s")
    lab.cloud.reclaim(lab.hardware()[0], at_once)
    assert [node.name for node in lab.until("ready").nodes] == [node.name for node in lab.cloud.nodes()]
    assert len(lab.cloud.queued_resources()) == (fields == SPOT)


@pytest.mark.parametrize("model", ["spot", "on_demand"])
def test_a_person_who_deletes_a_node_during_its_build_is_not_overruled(lab, model):
    lab.cloud.configure(build_seconds=30, delete_seconds=10)
    lab.ask(provisioning_model=model, queued=False)
    lab.run("10s")
    lab.cloud.delete(lab.hardware()[0])
    assert (lab.until("deleted").reason, lab.cloud.calls()["CreateNode"]) == ("deleted_outside", 1)


def test_a_person_who_deletes_our_waiting_queued_resource_is_not_overruled(lab):
    lab.cloud.stock_out()
    lab.ask(**SPOT)
    lab.run("10s")
    lab.cloud.delete(lab.hardware()[0])
    assert (lab.until("deleted").reason, len(lab.attempts())) == ("deleted_outside", 1)


@pytest.mark.parametrize("which", [0, 1], ids=["node", "queued resource"])
def test_a_person_who_deletes_a_spot_tpu_is_not_overruled(lab, which):
    lab.ready(on_preemption="recreate", **SPOT)
    lab.cloud.delete(lab.hardware()[which], at_once=True)
    assert (lab.until("deleted").reason, lab.hardware()) == ("deleted_outside", [])


def test_an_on_demand_node_that_vanishes_was_not_preempted(lab):
    lab.cloud.reclaim(lab.ready(on_preemption="recreate").nodes[0].name, at_once=True)
    assert lab.until("deleted").reason == "deleted_outside"


@pytest.mark.parametrize("fields", [SPOT, PLAIN])
def test_a_persons_delete_of_another_node_is_no_evidence(lab, fields):
    [other] = lab.ready(name="other", **fields).nodes
    [node] = lab.ready(**fields).nodes
    lab.cloud.delete(other.name, at_once=True)
    lab.cloud.reclaim(node.name, at_once=True)
    assert [lab.until("deleted", name).reason for name in ("other", "bert")] == [
        "deleted_outside",
        "preempted",
    ]


@pytest.mark.parametrize("error", ["iam", "unavailable"])
def test_when_operations_cannot_be_listed_a_preemption_is_presumed(lab, error):
    [node] = lab.ready(**PLAIN).nodes
    lab.cloud.inject("fail", "ListOperations", times=None, error=error)
    lab.cloud.reclaim(node.name, at_once=True)
    tpu = lab.until("deleted", within="1m")
    assert tpu.reason == "preempted" and "presumed" in tpu.message


def test_one_failed_list_of_operations_does_not_overrule_a_person(lab):
    [node] = lab.ready(on_preemption="recreate", **PLAIN).nodes
    lab.cloud.inject("fail", "ListOperations")
    lab.cloud.delete(node.name, at_once=True)
    assert lab.until("deleted").reason == "deleted_outside"


@pytest.mark.parametrize("model", ["spot", "on_demand"])
@pytest.mark.parametrize("slices", [1, 2])
def test_a_node_that_an_active_queued_resource_has_lost_is_replaced(lab, model, slices):
    first = lab.ready(queued=True, slices=slices, provisioning_model=model, on_preemption="recreate")
    remains = set(lab.hardware())
    lab.cloud.lose_node(first.nodes[-1].name)

    assert len(replaced(lab).nodes) == slices
    assert not remains & set(lab.hardware())


def test_without_recreate_the_slice_that_is_left_goes(lab):
    lab.cloud.lose_node(lab.ready(slices=2).nodes[0].name)
    assert (lab.until("deleted", within="2m").reason, lab.hardware()) == ("preempted", [])


@pytest.mark.parametrize("model", ["on_demand", "reserved"])
def test_a_terminated_node_that_google_brings_back_is_kept(make_lab, model):
    lab = make_lab(poll_interval="20s")
    [node] = lab.ready(provisioning_model=model).nodes
    lab.cloud.set_state(node.name, "TERMINATED", seconds=25 * 60)

    assert "TERMINATED" in lab.until("changing").message
    assert lab.until("ready", within="30m").nodes[0].name == node.name
    lab.cloud.set_state(node.name, "TERMINATED", seconds=25 * 60)
    lab.until("changing")
    assert lab.until("ready", within="30m").nodes[0].name == node.name


def test_a_node_that_stays_terminated_is_lost_after_half_an_hour(make_lab):
    lab = make_lab(poll_interval="20s")
    lab.cloud.set_state(lab.ready().nodes[0].name, "TERMINATED")
    lab.run("29m")
    assert lab.tpu().state == "changing"
    assert (lab.until("deleted", within="5m").reason, lab.hardware()) == ("preempted", [])


def test_a_zone_that_keeps_taking_nodes_back_goes_last(lab):
    lab.ask(zones=[ZONE, OTHER_ZONE], on_preemption="recreate", **SPOT)
    for _ in range(2):
        tpu = lab.until("ready")
        assert tpu.zone == ZONE
        lab.cloud.preempt(tpu.nodes[0].name)
        lab.run_until(lambda: lab.tpu().state != "ready")
    assert lab.until("ready").zone == OTHER_ZONE
