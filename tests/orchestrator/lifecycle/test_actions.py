import pytest

from orchestrator.model.errors import Conflict
from orchestrator.tpus import commands
from tpuyard.models.request import TpuChange

V1 = {"accelerator_type": "v2-8", "tensorflow_version": "2.12.0"}


def outcome(lab):
    lab.run_until(lambda: lab.jobs()[-1].state.ended)
    return lab.jobs()[-1]


@pytest.mark.parametrize(
    ("fields", "action", "method", "state"),
    [
        ({}, "stop", "StopNode", "stopped"),
        (V1, "stop", "StopNode", "stopped"),
        ({"slices": 2}, "reset", "ResetQueuedResource", "ready"),
        ({}, "simulate-maintenance", "SimulateMaintenanceEvent", "ready"),
        ({}, "perform-maintenance", "PerformMaintenance", "ready"),
        ({"slices": 2}, "perform-maintenance", "PerformMaintenanceQueuedResource", "ready"),
    ],
)
def test_an_action_is_one_call_with_a_tracked_operation(lab, fields, action, method, state):
    tpu = lab.ready(**fields)
    if action == "perform-maintenance":
        lab.cloud.schedule_maintenance(tpu.nodes[-1].name)

    assert lab.do(commands.act, "bert", action).tpu.state == "changing"
    job = outcome(lab)

    assert (job.state, [each.done for each in job.operations]) == ("succeeded", [True])
    assert lab.cloud.calls()[method] == 1
    lab.until(state)


def test_reimage_changes_the_request(lab):
    lab.ready(**V1)
    lab.do(commands.act, "bert", "reimage", {"tensorflow_version": "2.11.0"})
    assert outcome(lab).state == "succeeded"
    assert lab.tpu().request.tensorflow_version == "2.11.0"


def test_actions_run_one_at_a_time_in_order(lab):
    lab.ready()
    for action in ("stop", "start", "stop"):
        lab.do(commands.act, "bert", action)
    outcome(lab)
    assert [job.state for job in lab.jobs()] == ["succeeded"] * 4
    assert lab.tpu().state == "stopped"


@pytest.mark.parametrize(
    ("fields", "action", "reason"),
    [
        ({"accelerator_type": "v6e-32"}, "stop", "a pod"),
        ({"queued": True}, "stop", "queued resource"),
        ({"provisioning_model": "spot"}, "stop", "spot"),
        ({}, "reimage", "TPU VM"),
        ({}, "reset", "only a queued resource"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_reason(lab, fields, action, reason):
    lab.ready(**fields)
    with pytest.raises(Conflict, match=reason):
        lab.do(commands.act, "bert", action)


def test_a_start_that_meets_a_stockout_fails_in_place_after_max_wait(lab):
    [node] = lab.ready(max_wait="2m").nodes
    lab.do(commands.act, "bert", "stop")
    outcome(lab)
    lab.cloud.stock_out()
    lab.do(commands.act, "bert", "start")

    job = outcome(lab)
    assert job.state == "failed" and "no more capacity" in job.error
    assert (lab.tpu().state, lab.hardware()) == ("stopped", [node.name])


@pytest.mark.parametrize("fault", ["fail", "drop_reply", "fail_operation"])
def test_a_stop_is_repeated_until_it_has_happened(lab, fault):
    lab.ready()
    lab.cloud.inject(fault, "StopNode")
    lab.do(commands.act, "bert", "stop")
    assert (outcome(lab).state, lab.tpu().state) == ("succeeded", "stopped")


def test_a_reset_with_an_unknown_outcome_is_not_sent_again(lab):
    lab.ready(queued=True)
    lab.cloud.inject("drop_reply", "ResetQueuedResource")
    lab.do(commands.act, "bert", "reset")

    job = outcome(lab)
    lab.run("30s")
    assert job.state == "failed" and "not sent again" in job.error
    assert (lab.cloud.calls()["ResetQueuedResource"], lab.tpu().state) == (1, "ready")


def test_a_change_reaches_every_slice_and_our_labels_and_script_survive(lab):
    lab.ready(slices=2, labels={"old": "1"}, metadata={"old": "1"}, startup_script="echo hello")
    lab.do(commands.change, "bert", TpuChange(labels={"new": "2"}, metadata={"new": "2"}))

    assert outcome(lab).state == "succeeded"
    assert lab.tpu().request.labels == {"new": "2"}
    for node in lab.cloud.nodes():
        assert set(node.labels) == {"new", "tpuyard-attempt", "tpuyard-installation", "tpuyard-owner"}
        ours = {key: node.labels[key] for key in ("tpuyard-attempt", "tpuyard-installation")}
        assert node.metadata == {"new": "2", "startup-script": "echo hello", **ours}


def test_a_change_during_the_build_is_applied_when_it_is_ready(lab):
    lab.ask()
    lab.work()
    lab.do(commands.change, "bert", TpuChange(labels={"late": "yes"}))
    assert outcome(lab).state == "succeeded"
    assert lab.cloud.nodes()[0].labels["late"] == "yes"


def test_a_delete_cancels_the_other_jobs(lab):
    lab.ready()
    lab.do(commands.act, "bert", "stop")
    lab.delete()
    assert [job.state for job in lab.jobs()] == ["succeeded", "cancelled", "queued"]


@pytest.mark.parametrize("node", [{"autocheckpointEnabled": True}, {"bootDiskConfig": {}}])
def test_a_tpu_with_fields_that_only_v2alpha1_has_can_be_changed(lab, node):
    lab.ready(node=node)
    lab.do(commands.change, "bert", TpuChange(labels={"new": "2"}))
    assert (outcome(lab).state, lab.cloud.nodes()[0].labels["new"]) == ("succeeded", "2")
