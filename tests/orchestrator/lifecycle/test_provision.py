from contextlib import suppress

import pytest

from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.model.actor import Actor
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.outsider import make_node
from tpuyard.models.people import Role


class Killed(BaseException):
    pass


def test_a_request_becomes_one_ready_node(lab):
    tpu = lab.ready(labels={"team": "vision"})

    [node] = lab.cloud.nodes()
    assert [each.name for each in tpu.nodes] == [node.name]
    assert node.id.startswith("bert-") and node.labels["team"] == "vision"
    assert tpu.nodes[0].endpoints[0].external_ip
    assert (tpu.expires_at - tpu.ready_at).total_seconds() == 4 * 3600
    lab.run("2s")
    [job] = lab.jobs()
    assert (job.state, job.tries) == ("succeeded", 1)
    assert [(each.verb, each.done, each.error) for each in job.operations] == [("create", True, None)]


@pytest.mark.parametrize("reached_google", [False, True])
def test_a_worker_killed_around_the_create_leaves_one_node(lab, monkeypatch, reached_google):
    create = TpuApi.create

    def die(*args):
        if reached_google:
            create(*args)
        raise Killed

    with monkeypatch.context() as patch, suppress(Killed):
        patch.setattr(TpuApi, "create", die)
        lab.ask()
        lab.work()

    assert [node.name for node in lab.until("ready").nodes] == lab.hardware()
    assert lab.cloud.calls()["CreateNode"] == 1


def test_a_fault_of_our_own_is_explained_and_retried(lab, monkeypatch, exceptions):
    with monkeypatch.context() as patch:
        patch.setattr(TpuApi, "create", lambda *args: 1 / 0)
        lab.ask()
        lab.work()
    assert "tpuyard itself failed with ZeroDivisionError" in lab.tpu().message
    assert isinstance(exceptions.pop(), ZeroDivisionError)
    lab.until("ready", within="15s")


def test_a_create_whose_reply_is_lost_is_found_by_name(lab):
    lab.cloud.inject("drop_reply", "CreateNode")
    assert [node.name for node in lab.ready().nodes] == lab.hardware()


def test_already_exists_after_a_repeat_is_success(lab, monkeypatch):
    create = TpuApi.create

    def catch_up_at_the_repeat(*args):
        if lab.cloud.calls()["CreateNode"]:
            lab.cloud.clear_faults()
        return create(*args)

    monkeypatch.setattr(TpuApi, "create", catch_up_at_the_repeat)
    lab.cloud.inject("drop_reply", "CreateNode")
    lab.cloud.configure(build_seconds=30)
    lab.cloud.inject("fail", "GetNode", error="not_found", times=None)  # reads lag behind
    lab.ask()

    tpu = lab.until("ready")

    assert lab.cloud.calls()["CreateNode"] == 2
    assert [node.name for node in tpu.nodes] == lab.hardware()
    assert len(lab.attempts()) == 1


def test_a_restart_during_a_build_resumes_tracking(lab):
    lab.cloud.configure(build_seconds=300)
    lab.ask()
    lab.run("1m")
    lab.outage("30s")
    lab.context = lab.open()

    lab.until("ready")
    assert lab.cloud.calls()["CreateNode"] == 1


def test_a_failed_read_is_not_a_failed_create(lab):
    lab.cloud.inject("fail", "Get*", times=None, code="RESOURCE_EXHAUSTED", message="Reads per minute")
    lab.ask()
    lab.run("2m")
    assert lab.tpu().state == "provisioning"
    assert lab.cloud.calls()["GetNode"] < 12

    lab.cloud.clear_faults()
    lab.until("ready", within="1m")
    assert lab.cloud.calls()["CreateNode"] == 1


@pytest.mark.parametrize("being_deleted", [False, True])
def test_a_name_that_is_taken_is_left_alone(lab, monkeypatch, being_deleted):
    lab.cloud.configure(delete_seconds=600)
    create, theirs = TpuApi.create, []

    def squat(backend, address, *rest):
        if not theirs:
            theirs.append(make_node(lab, address.name, labels={"tpuyard-installation": "another"}))
            if being_deleted:
                lab.cloud.delete(theirs[0])
        return create(backend, address, *rest)

    monkeypatch.setattr(TpuApi, "create", squat)
    [ours] = lab.ready().nodes

    assert sorted(lab.hardware()) == sorted([ours.name, *theirs]) and ours.name != theirs[0]
    assert "DeleteNode" not in lab.cloud.calls()


def test_a_node_whose_labels_are_cleared_before_we_look_is_still_ours(lab):
    lab.ask()
    lab.work()
    lab.cloud.set_labels(lab.hardware()[0], {})

    assert [node.name for node in lab.until("ready").nodes] == lab.hardware()


def test_a_node_that_vanishes_shows_googles_reason_and_the_next_zone_is_tried(lab):
    lab.cloud.inject("fail_operation", "CreateNode", error="stockout", seconds=70)

    tpu = lab.ready(zones=[ZONE, OTHER_ZONE])

    assert tpu.zone == OTHER_ZONE
    assert "There is no more capacity" in lab.attempts()[0].message
    assert "There is no more capacity" in lab.jobs()[0].operations[0].error


def test_what_a_failed_create_leaves_behind_is_removed(lab):
    lab.cloud.inject("fail_operation", "CreateNode", leaves="PREEMPTED")
    assert [node.name for node in lab.ready().nodes] == lab.hardware()


def test_an_internal_error_is_retried_once_and_then_elsewhere(lab):
    lab.cloud.inject("fail_operation", "CreateNode", zone=ZONE, times=None)
    lab.ready(zones=[ZONE, OTHER_ZONE])
    assert [attempt.zone for attempt in lab.attempts()] == [ZONE, ZONE, OTHER_ZONE]


def test_a_permanent_error_fails_at_once_in_googles_words(lab):
    words = "Permission 'tpu.nodes.create' denied on 'projects/demo'"
    lab.cloud.inject("fail", "*", times=None, code="PERMISSION_DENIED", message=f"{words} [EID: 0x1f]")
    lab.ask(zones=[ZONE, OTHER_ZONE])
    lab.work()

    tpu = lab.tpu()
    assert (tpu.state, tpu.reason) == ("failed", "rejected")
    assert words in tpu.message and "tpuyard doctor" in tpu.message and "EID" not in tpu.message
    assert lab.cloud.calls() == {"CreateNode": 1}
    assert lab.jobs()[0].state == "failed"


def test_a_zone_that_never_answers_is_left_for_the_next(lab):
    lab.cloud.inject("hang", "*", zone=ZONE, times=None)
    assert lab.ready(zones=[ZONE, OTHER_ZONE]).zone == OTHER_ZONE


def test_every_wakeup_three_times_makes_one_create_and_one_event(lab):
    lab.context.wake = lambda wakeup: lab.queue.extend([wakeup] * 3)
    lab.ready()
    assert lab.cloud.calls()["CreateNode"] == 1
    assert len(lab.events(type="tpu.ready")) == 1


def test_a_lost_wakeup_is_sent_again(lab):
    lab.ask()
    lab.queue.clear()
    lab.run("3s")
    assert lab.cloud.calls()["CreateNode"] == 1


def test_owners_with_awkward_names_get_valid_and_distinct_labels(lab):
    owners = ["first_last", "first.last", "first-last", "x" * 80, "x" * 79 + "y", "名前"]
    for index, owner in enumerate(owners):
        lab.ready(name=f"tpu{index}", actor=Actor(owner, Role.ADMIN))

    assert len({node.labels["tpuyard-owner"] for node in lab.cloud.nodes()}) == len(owners)


def test_a_person_who_deletes_it_while_it_is_queued_is_not_overruled(lab):
    lab.cloud.stock_out()
    lab.ask(queued=True)
    lab.run("10s")
    lab.cloud.delete(lab.hardware()[0])

    assert lab.until("deleted").reason == "deleted_outside"
    assert lab.cloud.calls()["CreateQueuedResource"] == 1
