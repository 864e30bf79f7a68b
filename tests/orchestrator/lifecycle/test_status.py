"""What the service knows to be wrong with a TPU, it says."""

import pytest

from tests.support.receiver import Receiver


@pytest.fixture
def lab(make_lab):
    return make_lab(callback_allow="127.0.0.1/32")


def until_reason(lab, reason):
    lab.run_until(lambda: lab.tpu().reason == reason, within="2m")
    return lab.tpu()


def sick(lab, node):
    lab.cloud.set_health(node.name, "UNHEALTHY_MAINTENANCE", "A host is being moved")
    return "ready", "unhealthy", "UNHEALTHY_MAINTENANCE"


def announced(lab, node):
    lab.cloud.schedule_maintenance(node.name)
    return "ready", "maintenance", "2030-01-07"


def in_repair(lab, node):
    lab.cloud.set_state(node.name, "REPAIRING")
    return "changing", "repairing", "REPAIRING"


@pytest.mark.parametrize("trouble", [sick, announced, in_repair])
def test_trouble_with_one_slice_is_in_the_message_the_timeline_and_one_callback(lab, trouble):
    with Receiver() as receiver:
        node = lab.ready(slices=2, callback_url=receiver.url).nodes[1]
        state, reason, words = trouble(lab, node)
        tpu = until_reason(lab, reason)
        lab.run("1m")

    [event] = lab.events(type="tpu.unhealthy")
    assert tpu.state == state and words in tpu.message and words in event.message
    assert node.name.rpartition("/")[2] in tpu.message
    assert [seen.json["type"] for seen in receiver.seen] == ["tpu.ready", "tpu.unhealthy"]


def test_trouble_that_passes_is_no_longer_shown_and_is_told_again_when_it_returns(lab):
    [node] = lab.ready().nodes
    for _ in range(2):
        sick(lab, node)
        until_reason(lab, "unhealthy")
        lab.cloud.set_health(node.name, "HEALTHY")
        assert "UNHEALTHY" not in until_reason(lab, None).message
    assert len(lab.events(type="tpu.unhealthy")) == 2


def test_unknown_health_is_no_trouble(lab):
    lab.cloud.set_health(lab.ready().nodes[0].name, "HEALTH_UNSPECIFIED")
    lab.run("30s")
    assert (lab.tpu().reason, lab.events(type="tpu.unhealthy")) == (None, [])


@pytest.mark.parametrize("fields", [{"command": "train"}, {"idle_timeout": "10m"}])
def test_reports_that_cannot_be_read_are_told_in_googles_words(lab, fields):
    lab.cloud.inject("fail", "GetGuestAttributes", times=None, code=7, message="No guests here")
    lab.ready(**fields)
    tpu = until_reason(lab, "reports_unreadable")
    lab.run("2m")

    assert tpu.state == "ready" and "No guests here" in tpu.message
    assert ["No guests here" in event.message for event in lab.events(type="call.failed")] == [True]
    lab.cloud.clear_faults()
    assert "No guests here" not in until_reason(lab, None).message


def test_a_failed_call_is_in_the_timeline_once_for_each_change_of_words(lab):
    lab.ready()
    for words in ("Not today", "Nor tomorrow"):
        lab.cloud.inject("fail", "DeleteNode", times=3, code=7, message=words)
    lab.delete()
    lab.until("deleted")

    first, second = lab.events(type="call.failed")
    assert "Not today" in first.message and "Nor tomorrow" in second.message


@pytest.mark.parametrize("method", ["CreateNode", "GetOperation"])
def test_a_call_that_fails_on_the_way_to_ready_is_in_the_timeline(lab, method):
    lab.cloud.inject("fail_operation", "CreateNode", error="stockout", skip=method == "CreateNode")
    lab.cloud.inject("fail", method, message="Hiccup")
    lab.ready()
    assert [event for event in lab.events(type="call.failed") if "Hiccup" in event.message]


def test_a_tpu_whose_zone_cannot_be_read_says_so(lab):
    lab.ready()
    lab.cloud.inject("fail", times=None, code=7, message="Locked out")
    lab.run("2m")
    assert "Locked out" in lab.tpu().message
    lab.cloud.clear_faults()
    lab.run("1m")
    assert "Locked out" not in lab.tpu().message
