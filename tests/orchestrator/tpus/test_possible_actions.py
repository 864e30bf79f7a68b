import pytest

from orchestrator.model.errors import Conflict
from orchestrator.tpus import commands


@pytest.mark.parametrize(
    ("fields", "actions"),
    [
        ({}, ["stop", "simulate-maintenance"]),
        ({"queued": True}, ["reset", "simulate-maintenance"]),
        ({"provisioning_model": "spot"}, ["reset", "simulate-maintenance"]),
        ({"provisioning_model": "spot", "queued": False}, ["simulate-maintenance"]),
        ({"accelerator_type": "v2-8", "tensorflow_version": "2.12.0"}, ["stop", "reimage"]),
    ],
)
def test_a_tpu_lists_what_its_hardware_can_do_and_refuses_the_rest(lab, fields, actions):
    assert lab.ready(**fields).actions == actions
    for action in {"stop", "reset", "reimage", "simulate-maintenance"} - set(actions):
        with pytest.raises(Conflict):
            lab.do(commands.act, "bert", action)


def test_the_actions_follow_the_state(lab):
    assert lab.ask().actions == []
    lab.until("ready")
    lab.do(commands.act, "bert", "stop")
    assert lab.until("stopped").actions == ["start"]
    lab.delete()
    assert lab.tpu().actions == []
