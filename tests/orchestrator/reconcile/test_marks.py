import pytest

from orchestrator.tpus import commands
from tests.support.lab import THIRD_ZONE
from tests.support.outsider import make_node, read_node


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="10s", sweep_interval="1d")


def marked(lab):
    return ["tpuyard-released" in node.labels for node in lab.cloud.nodes()]


def troubles(lab):
    return [event.message for event in lab.events(type="attempt.not_marked")]


def test_release_answers_at_once_and_then_adds_a_label_to_the_others(lab):
    name = lab.ready().nodes[0].name
    labels = dict(read_node(lab, name).labels) | {"added": "at-google"}
    lab.cloud.set_labels(name, labels)
    assert (lab.do(commands.release, "bert").state, marked(lab)) == ("released", [False])
    lab.outage("1m")  # the wake-up is lost
    lab.run("1m")
    assert dict(read_node(lab, name).labels) == labels | {"tpuyard-released": lab.attempts()[0].id}
    calls = lab.cloud.calls()["GetNode"]
    lab.run("10m")
    assert (lab.cloud.calls()["GetNode"], troubles(lab)) == (calls, [])


def test_every_slice_is_marked_once_its_queued_resource_is_built(lab):
    lab.cloud.stock_out()
    lab.ask(slices=2)
    lab.run("1m")
    lab.do(commands.release, "bert")
    lab.run("10m")
    lab.cloud.restock()
    lab.run_until(lambda: marked(lab) == [True, True])


def test_a_create_that_lands_after_the_release_is_marked(lab):
    lab.cloud.inject("land_late", "CreateNode", seconds=90)
    lab.ask()
    lab.work()
    lab.do(commands.release, "bert")
    lab.run_until(lambda: marked(lab) == [True])


@pytest.mark.parametrize("fault", ["fail", "fail_operation"])
def test_a_failure_is_on_the_timeline_once_and_is_retried(lab, fault):
    lab.ready()
    lab.cloud.inject(fault, "UpdateNode", times=3, code="PERMISSION_DENIED", message="Not you.")
    lab.do(commands.release, "bert")
    lab.run_until(lambda: marked(lab) == [True])
    (message,) = troubles(lab)
    assert "Not you." in message


def test_giving_up_is_on_the_timeline(lab, monkeypatch):
    monkeypatch.setattr("orchestrator.reconcile.marks.MOST_FAILURES", 3)
    lab.ready()
    lab.cloud.inject("fail", "UpdateNode", times=None)
    lab.do(commands.release, "bert")
    lab.run("10m")
    assert lab.cloud.calls()["UpdateNode"] == 3
    assert troubles(lab)[-1].startswith("Gave up")


def test_another_node_under_the_name_is_not_marked(lab):
    name = lab.ready().nodes[0].name
    labels = dict(read_node(lab, name).labels)
    lab.do(commands.release, "bert")
    lab.cloud.delete(name, at_once=True)
    make_node(lab, name.rpartition("/")[2], labels=labels)
    lab.outage("1m")
    lab.run("5m")
    assert marked(lab) == [False]


def test_a_v1_node_says_that_it_cannot_be_marked(lab):
    lab.ready(accelerator_type="v3-8", zones=[THIRD_ZONE], tensorflow_version="2.15.0")
    lab.do(commands.release, "bert")
    assert "cannot be labelled. The v1 API has no such call." in troubles(lab)[0]
