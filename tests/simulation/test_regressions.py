"""Each fault that a seed or a close reading has found, as the shortest story that shows it."""

from dataclasses import replace
from datetime import timedelta

import pytest

from emulator.inprocess import InProcessChannel
from emulator.world import World
from orchestrator.backends.compute.calls import Calls
from orchestrator.backends.tpu_api import flex_start
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.backends.tpu_api.reader import Reader
from orchestrator.db.tables.core import operations
from orchestrator.model.errors import Conflict
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.reconcile.operations import zone_of
from orchestrator.scheduling.tick import tick
from orchestrator.strays.adoption import adopt
from orchestrator.tpus import commands
from tests.simulation.loop import Crash
from tests.support.emulated import client_on, node_spec, parent_in
from tests.support.lab import ADMIN, OTHER_ZONE, ZONE
from tpuyard.models.cleanup import Adoption


@pytest.fixture
def lab(make_lab):
    """An unanswered create is looked for during 300 s. A build takes 30 s."""
    world = World(history=True, rules=[{"build_seconds": 30, "delete_seconds": 5}])
    return make_lab(world=world, poll_interval="10s")


def wait(lab, seconds):
    lab.clock.now += timedelta(seconds=seconds)


def after_next(monkeypatch, target, method, meanwhile):
    """`meanwhile` happens once the next such call has had its answer, and before its caller goes on."""
    real = getattr(target, method)

    def slow(*args, **kwargs):
        monkeypatch.setattr(target, method, real)
        try:
            return real(*args, **kwargs)
        finally:
            meanwhile()

    monkeypatch.setattr(target, method, slow)


def omit_queued_resources(monkeypatch):
    whole = Reader.list_zone
    monkeypatch.setattr(Reader, "list_zone", lambda *args: replace(whole(*args), queued={}))


def test_a_heartbeat_before_ready_does_not_start_the_clock(lab):
    lab.ask(heartbeat_timeout="20s")
    lab.run("20s")
    lab.do(commands.heartbeat, "bert")
    lab.run_until(lambda: lab.events(type="tpu.ready"))
    lab.run("15s")
    assert lab.tpu().state == "ready"
    assert lab.until("deleted").reason == "abandoned"


def test_a_list_that_omits_a_queued_resource_is_not_a_deletion(lab, monkeypatch):
    lab.cloud.hold(kind="queuedResources")
    lab.ask(slices=2)
    lab.until("provisioning")
    omit_queued_resources(monkeypatch)
    lab.run("1m")
    monkeypatch.undo()
    lab.cloud.release()
    lab.until("ready")
    assert len(lab.attempts()) == 1


def test_an_action_on_the_first_of_many_slices_spares_a_stranger_in_its_place(lab, monkeypatch):
    def swap():
        lab.cloud.delete(first.name, at_once=True)
        stranger = client_on(InProcessChannel(lab.cloud))
        stranger.create_node(parent=parent_in(ZONE), node_id=first.id, node=node_spec())

    lab.ready(slices=2)
    first = lab.cloud.nodes()[0]
    lab.do(commands.act, "bert", "simulate-maintenance")
    after_next(monkeypatch, TpuApi, "get", swap)
    lab.work()
    assert not lab.cloud.calls()["SimulateMaintenanceEvent"]
    assert f"The node {first.id} is gone" in timeline(lab)


def test_a_queued_resource_that_lands_in_the_middle_of_a_get_is_kept(lab, monkeypatch):
    lab.cloud.inject("land_late", "CreateQueuedResource", seconds=25)
    lab.ask(queued=True)
    lab.work()
    monkeypatch.setattr("orchestrator.reconcile.observe._observe", lambda *_: None)
    after_next(
        monkeypatch, lab.context.backends.tpu_api.clients.alpha, "get_queued_resource", lambda: wait(lab, 30)
    )
    lab.run("20s")
    monkeypatch.undo()
    lab.until("ready")
    assert len(lab.attempts()) == 1


def test_a_get_that_began_inside_the_window_does_not_close_an_unanswered_create(lab, monkeypatch):
    lab.cloud.inject("land_late", "CreateNode", seconds=290)
    lab.ask()
    lab.work()
    lab.outage("280s")
    lab.delete()
    after_next(monkeypatch, TpuApi, "get", lambda: wait(lab, 25))
    lab.until("deleted")
    assert lab.cloud.calls()["DeleteNode"] == 1
    assert lab.hardware() == []


def test_a_slow_get_does_not_undo_what_the_observer_saw_since(lab, monkeypatch):
    lab.cloud.inject("land_late", "CreateNode", seconds=15)
    lab.ask()
    lab.work()
    lab.delete()

    def it_lands_and_is_seen():
        wait(lab, 20)
        lab.run_task("observe", "tpu", "demo", ZONE)

    after_next(monkeypatch, TpuApi, "get", it_lands_and_is_seen)
    lab.until("deleted")
    assert lab.cloud.calls()["DeleteNode"] == 1
    assert lab.hardware() == []


@pytest.mark.parametrize("deleted", ["through tpuyard", "outside"])
def test_the_twin_of_a_repeated_create_is_removed_too(lab, deleted):
    lab.cloud.inject("land_late", "CreateNode", seconds=200)
    (node,) = lab.ready().nodes
    if deleted == "outside":
        lab.cloud.delete(node.name)
    else:
        lab.delete()
        lab.work()
    lab.outage("250s")
    assert lab.hardware() == [node.name]
    assert lab.until("deleted").reason == ("deleted_outside" if deleted == "outside" else "requested")
    assert lab.hardware() == []


def test_an_old_list_does_not_pass_off_what_an_earlier_create_made(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.reconcile.observe._observe", lambda *_: None)
    lab.cloud.inject("drop_reply", "CreateNode")
    lab.ask()
    lab.work()
    lab.outage("40s")
    old = lab.context.backends.tpu_api.reader.list_zone("demo", ZONE)
    lab.cloud.delete(lab.hardware()[0], at_once=True)
    lab.outage("10m")
    lab.run_until(lab.hardware)
    monkeypatch.undo()
    monkeypatch.setattr(Reader, "list_zone", lambda *_: old)
    monkeypatch.setattr(Reader, "calls_to_list", lambda *_: 0)
    lab.run_task("observe", "tpu", "demo", ZONE)
    monkeypatch.undo()
    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == []


def test_a_failing_zone_of_a_race_is_explained_while_the_other_waits(lab):
    lab.cloud.stock_out()
    lab.cloud.configure(zone=OTHER_ZONE, access="unreachable")
    lab.ask(zones=[ZONE, OTHER_ZONE], race=2, queued=True)
    lab.work()
    assert "The service is currently unavailable." in lab.tpu().message
    assert lab.tpu().next_try_at


def test_an_answer_that_comes_after_a_release_is_dropped(lab, monkeypatch):
    lab.ask()
    lab.work()
    lab.delete()
    after_next(monkeypatch, TpuApi, "get", lambda: lab.do(commands.release, "bert"))
    lab.run("1m")
    assert lab.tpu().state == "released"
    assert len(lab.hardware()) == 1


def test_a_failure_that_comes_after_its_attempt_has_closed_is_on_the_timeline(lab, monkeypatch):
    lab.ready()
    lab.delete()
    lab.cloud.inject("fail", "GetNode", error="internal")
    after_next(monkeypatch, TpuApi, "get", lambda: lab.do(commands.release, "bert"))
    lab.work()
    assert "an internal error has occurred" in timeline(lab)


def test_adoption_does_not_take_a_lists_word_that_a_queued_resource_is_gone(lab, monkeypatch):
    (node,) = lab.ready(queued=True).nodes
    lab.do(commands.release, "bert")
    omit_queued_resources(monkeypatch)
    adopted = adopt(lab.context, ADMIN, Adoption(name=node.name, ttl="1h"))
    monkeypatch.undo()
    lab.run("1m")
    assert lab.tpu(adopted.id).state == "ready"


def test_a_queued_resource_is_not_adopted_while_an_attempt_holds_the_name_of_its_node(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=250)
    tpu = lab.ask(accelerator_type="v2-8", tensorflow_version="2.12.0")
    lab.work()
    name = lab.attempts()[0].name
    spec = {"parent": parent_in(ZONE), "node_id": name, "node": node_spec()}
    client_on(InProcessChannel(lab.cloud)).create_queued_resource(
        parent=parent_in(ZONE), queued_resource_id="theirs", queued_resource={"tpu": {"node_spec": [spec]}}
    )
    wait(lab, 60)
    with pytest.raises(Conflict, match=f"The name {name} already belongs to TPU {tpu.id}"):
        adopt(lab.context, ADMIN, Adoption(name=f"{parent_in(ZONE)}/queuedResources/theirs", ttl="1h"))


def test_a_job_that_waits_on_failing_reads_says_why_and_then_forgets_it(lab):
    lab.ready()
    lab.cloud.inject("fail", "GetNode", times=None)
    lab.do(commands.act, "bert", "stop")
    lab.work()
    assert "The service is currently unavailable." in lab.tpu().message
    assert lab.tpu().next_try_at
    lab.cloud.clear_faults()
    assert "unavailable" not in lab.until("stopped").message


def timeline(lab):
    return " ".join(event.message for event in lab.events())


def test_a_copy_of_our_node_does_not_end_the_wait_for_its_twin(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=250)
    lab.ready()
    (node,) = lab.cloud.nodes()
    lab.cloud.delete(node.name, at_once=True)
    stranger = client_on(InProcessChannel(lab.cloud))
    stranger.create_node(parent=parent_in(ZONE), node_id=node.id, node=node_spec(labels=node.labels))
    lab.until("deleted")
    lab.run("5m")
    assert lab.hardware() == []


@pytest.mark.parametrize("fault", ["fail_operation", "drop_reply"])
def test_a_queued_resource_is_known_although_its_reply_has_no_labels(make_lab, fault):
    lab = make_lab(world=World(queued_labels=False, rules=[{"capacity": 0}]), poll_interval="10s")
    lab.cloud.inject(fault, "CreateQueuedResource")
    lab.ask(queued=True)
    lab.work()
    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == []


@pytest.mark.parametrize("fails_after", [0, 20])
def test_a_create_that_fails_while_its_tpu_is_deleted_is_on_the_timeline(lab, fails_after):
    lab.cloud.inject("fail_operation", "CreateNode", error="stockout", seconds=fails_after)
    lab.ask()
    lab.work()
    lab.delete()
    lab.until("deleted")
    lab.run("2m")
    assert timeline(lab).count("There is no more capacity") == 1


def test_a_read_that_fails_once_while_a_zone_is_in_doubt_is_on_the_timeline(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.reconcile.observe._observe", lambda *_: None)
    lab.cloud.inject("fail", "CreateNode", times=2)
    lab.cloud.inject("fail", "GetNode", error="internal", skip=1)
    lab.ask(zones=[ZONE, OTHER_ZONE])
    lab.run("3m")
    assert "an internal error has occurred" in timeline(lab)
    assert [attempt.zone for attempt in lab.attempts()] == [ZONE]


def test_a_failure_that_the_rules_read_while_its_row_is_being_closed_is_on_the_timeline(lab, monkeypatch):
    def unreadable(*_):
        monkeypatch.undo()
        wait(lab, 30)
        lab.delete()
        lab.work()
        raise CloudError(Failure(Cause.UNAVAILABLE, "Away."))

    lab.cloud.inject("fail_operation", "CreateNode", error="stockout", seconds=20)
    lab.ask()
    lab.work()
    with lab.context.database.read() as connection:
        operation = connection.execute(operations.select()).one()
    monkeypatch.setattr(TpuApi, "operations", unreadable)
    lab.run_task("close_operations", operation.api, zone_of(operation.name), operation.id)
    lab.run("2m")
    assert timeline(lab).count("There is no more capacity") == 1


def test_a_worker_that_starts_before_the_first_tick_does_not_count_downtime_against_max_wait(lab):
    lab.cloud.stock_out()
    lab.ask(max_wait="10m")
    lab.run("1m")
    lab.outage("1h")
    lab.run_task("advance", lab.tpu().id)
    lab.cloud.restock()
    lab.until("ready")


def test_downtime_just_after_a_small_step_back_of_the_clock_is_given_back_whole(lab):
    lab.cloud.stock_out()
    lab.run("1m")
    wait(lab, -45)
    lab.step()
    lab.ask(max_wait="30s")
    lab.work()
    lab.outage("1h")
    lab.run("15s")
    assert lab.tpu().state not in ("deleting", "failed")


def test_a_worker_that_dies_before_its_create_does_not_use_up_max_wait(lab, monkeypatch):
    lab.ask(max_wait="30s")
    monkeypatch.setattr(lab.context.background, "spawn", lambda work: work == lab.engine._run and work())
    lab.work()
    monkeypatch.undo()
    assert len(lab.attempts()) == 1 and not lab.cloud.calls()["CreateNode"]
    lab.until("ready")


def test_nor_does_one_that_dies_between_the_parts_of_a_slice(lab, monkeypatch):
    def die():
        raise Crash

    after_next(monkeypatch, Calls, "insert", die)
    lab.ask(api="compute", accelerator_type="v6e-16", max_wait="30s")
    with pytest.raises(Crash):
        lab.work()
    lab.until("ready")


def test_a_part_of_a_slice_that_fails_is_on_the_timeline_whatever_the_next_would_meet(lab):
    lab.cloud.inject("fail_operation", "CreateTemplate", error="internal")
    lab.cloud.inject("land_late", "CreatePolicy", seconds=1)
    lab.ready(api="compute", accelerator_type="v6e-16")
    assert "Internal error" in timeline(lab)


def test_a_strangers_node_in_the_middle_of_a_get_is_no_preemption(lab, monkeypatch):
    lab.ready(queued=True, on_preemption="recreate")
    (queued,) = lab.cloud.queued_resources()

    def swap():
        lab.cloud.delete(queued.name, at_once=True)
        stranger = client_on(InProcessChannel(lab.cloud))
        stranger.create_node(parent=parent_in(ZONE), node_id=lab.attempts()[0].name, node=node_spec())

    monkeypatch.setattr("orchestrator.reconcile.observe._observe", lambda *_: None)
    after_next(monkeypatch, lab.context.backends.tpu_api.clients.alpha, "get_queued_resource", swap)
    lab.do(commands.act, "bert", "reset")
    assert lab.until("deleted").reason == "deleted_outside"


def test_the_node_of_a_strangers_queued_resource_is_not_our_plain_node(lab):
    lab.ask()
    lab.work()
    (node,) = lab.cloud.nodes()
    lab.cloud.delete(node.name, at_once=True)
    spec = {"parent": parent_in(ZONE), "node_id": node.id, "node": node_spec(labels=node.labels)}
    client_on(InProcessChannel(lab.cloud)).create_queued_resource(
        parent=parent_in(ZONE), queued_resource_id=node.id, queued_resource={"tpu": {"node_spec": [spec]}}
    )
    lab.run("2m")
    lab.delete()
    lab.until("deleted")
    assert [each.state for each in lab.cloud.nodes()] == ["READY"]


def test_a_read_that_finds_nothing_also_shows_that_google_is_back(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.reconcile.observe._observe", lambda *_: None)
    lab.cloud.inject("fail", "GetNode")
    lab.ask(max_wait="30s")
    lab.work()
    lab.cloud.delete(lab.hardware()[0], at_once=True)
    lab.run("2m")
    assert lab.tpu().state == "failed"
    assert lab.cloud.calls()["GetNode"] < 10


def test_a_slow_read_of_a_flex_start_run_keeps_its_lease(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.reconcile.leases.monotonic", lab.clock.timestamp)
    lab.ready(provisioning_model="flex_start")
    receive, delays = lab.cloud.receive, [25] * 20
    monkeypatch.setattr(
        lab.cloud, "receive", lambda *call: wait(lab, delays.pop() if delays else 0) or receive(*call)
    )
    lab.delete()
    lab.work()
    assert lab.cloud.calls()["DeleteQueuedResource"] == 1
    assert len(delays) >= 14, "One read of five calls is enough."


def test_a_flex_start_run_that_ends_during_a_slow_read_was_not_preempted(lab, monkeypatch):
    lab.ready(provisioning_model="flex_start", ttl="10m")
    lab.cloud._now = lambda: lab.clock.timestamp() + 500  # Google's clock is ahead of ours
    lab.do(commands.act, "bert", "reset")

    def its_end_comes():
        lab.cloud._now = lambda: lab.clock.timestamp() + 601

    after_next(monkeypatch, flex_start, "read_run", its_end_comes)
    assert lab.until("deleted").reason == "expired"


def test_a_lease_that_has_ended_stays_ended_when_the_clock_steps_back(lab, monkeypatch):
    (node,) = lab.ready().nodes
    monkeypatch.setattr("orchestrator.reconcile.leases.monotonic", lab.clock.timestamp)

    def a_long_stall():
        lab.cloud.delete(node.name, at_once=True)
        stranger = client_on(InProcessChannel(lab.cloud))
        stranger.create_node(parent=parent_in(ZONE), node_id=lab.attempts()[0].name, node=node_spec())
        wait(lab, 200)
        lab.context.clock = lambda: lab.clock() - timedelta(seconds=180)

    after_next(monkeypatch, TpuApi, "get", a_long_stall)
    lab.delete()
    lab.until("deleted")
    assert lab.hardware() == [node.name]


def test_a_zone_is_still_watched_if_the_clock_steps_back_during_its_read(lab, monkeypatch):
    def step_back():
        lab.context.clock = lambda: lab.clock() - timedelta(hours=1)
        tick(lab.context, {})

    lab.ready()
    lab.outage("1m")
    tick(lab.context, {})
    after_next(monkeypatch, TpuApi, "observe", step_back)
    lab.work()
    lab.cloud.delete(lab.hardware()[0], at_once=True)
    assert lab.until("deleted", within="5m").reason == "deleted_outside"


def test_a_create_that_lands_after_the_clock_has_stepped_back_is_swept(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=400)
    lab.ask()
    lab.work()
    lab.delete()
    lab.until("deleted")
    lab.context.clock = lambda: lab.clock() - timedelta(hours=1)
    lab.run_until(lab.hardware)
    lab.run_until(lambda: not lab.hardware(), within="15m")
