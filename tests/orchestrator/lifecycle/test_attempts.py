"""What counts as ours when creates go unanswered, and when an attempt may close."""

import pytest

from emulator.world import World
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.outsider import make_node, make_queued, swept


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="4s")


def copy_by_a_stranger(lab):
    """Somebody deletes our node, and makes one of the same name with its labels."""
    [ours] = lab.cloud.nodes()
    lab.cloud.delete(ours.name, at_once=True)
    return make_node(lab, ours.id, labels=ours.labels)


def assert_nothing_outlives_the_end(lab):
    lab.until("deleted", within="15m")
    ended = lab.clock.timestamp()
    assert lab.hardware() == []
    lab.run("6m")
    assert not [event for event in lab.cloud.history() if event.what == "CREATING" and event.time > ended]


def test_the_sweep_leaves_a_strangers_copy_alone(lab):
    lab.ready()
    theirs = copy_by_a_stranger(lab)
    lab.delete()
    lab.until("deleted")

    assert list(swept(lab)) == [theirs]
    lab.run("1m")
    assert lab.hardware() == [theirs]


def test_the_sweep_leaves_a_strangers_copy_of_a_queued_resource_alone(lab):
    lab.ready(queued=True)
    [ours] = lab.cloud.queued_resources()
    lab.delete()
    lab.until("deleted")
    theirs = make_queued(lab, ours.id, labels=ours.labels)

    swept(lab)
    lab.run("1m")
    assert theirs in lab.hardware()


@pytest.mark.parametrize("after", ["0s", "20m"])
def test_a_lost_reply_whose_node_we_saw_explains_no_other_node(lab, after):
    lab.cloud.inject("drop_reply", "CreateNode")
    lab.ready()
    lab.run(after)
    theirs = copy_by_a_stranger(lab)
    lab.delete()
    lab.until("deleted")
    swept(lab)
    lab.run("1m")
    assert lab.hardware() == [theirs]


def test_a_create_that_never_landed_explains_no_node_long_afterwards(lab):
    lab.cloud.inject("hang", "CreateNode")
    lab.ready()
    lab.run("20m")
    theirs = copy_by_a_stranger(lab)
    lab.delete()
    lab.until("deleted")
    swept(lab)
    lab.run("1m")
    assert lab.hardware() == [theirs]


def test_a_lost_reply_whose_node_we_saw_does_not_delay_the_end(lab):
    lab.cloud.inject("drop_reply", "CreateNode")
    lab.ready()
    lab.delete()
    lab.until("deleted", within="30s")


@pytest.mark.parametrize("seconds", [60, 120, 290])
@pytest.mark.parametrize("queued", [False, True])
def test_no_twin_outlives_the_end(make_lab, seconds, queued):
    lab = make_lab(world=World(history=True, request_ids=False), poll_interval="4s")
    lab.cloud.inject("land_late", "Create*", seconds=seconds)
    lab.ready(queued=queued)
    lab.delete()
    assert_nothing_outlives_the_end(lab)


def test_what_a_twin_cost_is_recorded(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=120)
    lab.ready()
    lab.delete()
    lab.run_until(lambda: not lab.hardware())
    lab.cloud.inject("fail", "DeleteNode", times=6)
    lab.run("10s")
    before = lab.tpu().estimated_cost

    assert lab.until("deleted", within="30m").estimated_cost > before
    assert lab.hardware() == []


def test_failed_deletes_do_not_lengthen_the_wait_for_a_late_create(lab):
    lab.cloud.inject("hang", "CreateNode")
    lab.ready()
    lab.run("6m")
    lab.cloud.inject("hang", "DeleteNode")
    lab.delete()
    lab.until("deleted", within="2m")


def test_the_twin_of_a_race_s_loser_does_not_outlive_the_end(lab):
    lab.cloud.configure(zone=OTHER_ZONE, build_seconds=40)
    lab.cloud.configure(zone=ZONE, build_seconds=100)
    lab.cloud.inject("land_late", "CreateNode", zone=ZONE, seconds=200)
    lab.ready(zones=[ZONE, OTHER_ZONE], race=2)
    lab.delete()
    assert_nothing_outlives_the_end(lab)


def test_a_late_create_is_waited_for_although_its_repeat_was_refused(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=200)
    lab.cloud.inject("fail", "CreateNode", zone=ZONE, error="stockout", times=None)
    lab.ready(zones=[ZONE, OTHER_ZONE])
    lab.delete()
    assert_nothing_outlives_the_end(lab)


def test_a_request_id_keeps_a_late_queued_resource_from_being_made(lab):
    lab.cloud.inject("land_late", "CreateQueuedResource", seconds=120)
    lab.ready(queued=True)
    lab.delete()
    lab.until("deleted")
    lab.run("2m")
    made = [event for event in lab.cloud.history() if event.what == "CREATING" and "/queued" in event.name]
    assert len(made) == 1


def test_a_delete_whose_operation_failed_is_not_replayed_by_its_request_id(lab):
    lab.ready(queued=True)
    lab.cloud.inject("fail_operation", "DeleteQueuedResource")
    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == []


@pytest.mark.parametrize("fields", [{}, {"queued": True}, {"slices": 2}])
def test_a_node_that_has_no_id_while_it_is_built_is_ours(make_lab, fields):
    lab = make_lab(world=World(creating_ids=False))
    lab.cloud.configure(build_seconds=20)
    lab.ready(**fields)
    lab.run("30s")
    assert lab.tpu().state == "ready"
    lab.delete()
    assert (lab.until("deleted").reason, lab.hardware()) == ("requested", [])


def test_a_strangers_node_that_has_no_id_either_is_not_ours(make_lab):
    lab = make_lab(world=World(creating_ids=False))
    lab.cloud.configure(build_seconds=600)
    lab.ask()
    lab.run("30s")
    theirs = copy_by_a_stranger(lab)
    lab.delete()
    lab.until("deleted", within="15m")
    assert lab.hardware() == [theirs]


def test_a_node_that_has_no_id_yet_can_be_deleted(make_lab):
    lab = make_lab(world=World(creating_ids=False))
    lab.cloud.configure(build_seconds=20, delete_while_creating=False)
    lab.ask()
    lab.run("10s")
    lab.delete()
    assert (lab.until("deleted").reason, lab.hardware()) == ("requested", [])


@pytest.mark.parametrize("fault", [None, "drop_reply"])
@pytest.mark.parametrize("slices", [1, 2])
def test_a_queued_resource_whose_reply_lacks_its_labels_is_ours(make_lab, fault, slices):
    lab = make_lab(world=World(queued_labels=False))
    if fault:
        lab.cloud.inject(fault, "CreateQueuedResource")
    lab.cloud.stock_out()
    lab.ask(queued=True, slices=slices)
    lab.run("1m")
    lab.cloud.restock()
    lab.until("ready")
    assert len(lab.cloud.queued_resources()) == 1

    lab.delete()
    assert (lab.until("deleted").reason, lab.hardware()) == ("requested", [])
