"""A change of labels, metadata or tags: what is shown is what Google has, and others' keys survive."""

import pytest

from emulator.inprocess import InProcessChannel
from orchestrator.billing.spend import spend
from orchestrator.model.errors import Conflict
from orchestrator.tpus import commands, queries
from tests.support.emulated import client_on
from tests.support.lab import ADMIN, OTHER_ZONE, ZONE
from tests.support.outsider import read_node
from tpuyard.models.queries import TpuQuery
from tpuyard.models.request import TpuChange
from tpuyard.models.spend import SpendQuery


def change(lab, **fields):
    lab.do(commands.change, "bert", TpuChange(**fields))
    lab.run_until(lambda: lab.jobs()[-1].state.ended)
    return lab.jobs()[-1]


def add_as_a_stranger(lab, name):
    node = read_node(lab, name)
    node.labels["theirs"], node.metadata["ssh-keys"] = "1", f"ada:{name}"
    node.tags.append("theirs")
    mask = {"paths": ["labels", "metadata", "tags"]}
    client_on(InProcessChannel(lab.cloud)).update_node(node=node, update_mask=mask)


def labelled(lab, label):
    found = lab.read(queries.tpus, ADMIN, TpuQuery(label=[label]), lab.clock.now)
    return [tpu.name for tpu in found.items]


@pytest.mark.parametrize("slices", [1, 2])
def test_what_others_set_survives_and_what_we_dropped_goes(lab, slices):
    tpu = lab.ready(slices=slices, labels={"old": "1"}, metadata={"old": "1"}, tags=["old"])
    for node in tpu.nodes:
        add_as_a_stranger(lab, node.name)
    lab.run("3s")

    assert change(lab, labels={"new": "2"}, metadata={"new": "2"}, tags=["new"]).state == "succeeded"
    for name in (node.name for node in tpu.nodes):
        node = read_node(lab, name)
        assert {key for key in node.labels if not key.startswith("tpuyard-")} == {"new", "theirs"}
        metadata = {key: value for key, value in node.metadata.items() if not key.startswith("tpuyard-")}
        assert metadata == {"new": "2", "ssh-keys": f"ada:{name}"}
        assert sorted(node.tags) == ["new", "theirs"]


def test_of_two_changes_in_a_row_only_the_last_remains(lab):
    [node] = lab.ready(metadata={"first": "1"}).nodes
    lab.do(commands.change, "bert", TpuChange(metadata={"second": "2"}))
    change(lab, metadata={"third": "3"})
    assert dict(read_node(lab, node.name).metadata) == {"third": "3"}


@pytest.mark.parametrize("first, got", [("compute", "tpu"), ("tpu", "compute")])
def test_whether_it_can_be_changed_depends_on_the_hardware_that_it_got(lab, first, got):
    lab.cloud.stock_out(ZONE)
    alternative = {"api": got, "zones": [OTHER_ZONE]}
    assert lab.ready(accelerator_type="v6e-16", api=first, alternatives=[alternative]).zone == OTHER_ZONE
    if got == "tpu":
        assert change(lab, labels={"new": "1"}).state == "succeeded"
    else:
        with pytest.raises(Conflict, match="made from a template"):
            change(lab, labels={"new": "1"})


def test_a_change_during_the_build_of_hardware_that_cannot_take_it_is_taken_back(lab):
    lab.cloud.stock_out(ZONE)
    lab.ask(accelerator_type="v6e-16", alternatives=[{"api": "compute", "zones": [OTHER_ZONE]}])
    lab.run_until(lambda: lab.hardware() and lab.tpu().state == "provisioning")
    assert "made from a template" in change(lab, labels={"new": "1"}).error
    assert lab.tpu().request.labels == {}


def test_a_label_dropped_during_the_build_goes(lab):
    lab.ask(labels={"old": "1"})
    lab.work()
    change(lab, labels={})
    assert "old" not in lab.cloud.nodes()[0].labels


@pytest.mark.parametrize("route", ["fail", "fail_operation"])
def test_a_refused_change_is_taken_back_with_the_reason_and_can_be_repeated(lab, route):
    before = {"labels": {"team": "nlp"}, "metadata": {"a": "1"}, "tags": ["a"], "description": "old"}
    after = {"labels": {"team": "vision"}, "metadata": {"b": "2"}, "tags": ["b"], "description": "new"}
    lab.ready(**before)
    lab.cloud.inject(route, "UpdateNode", code=7, message="Hands off")

    assert change(lab, **after, protected=True).state == "failed"
    tpu = lab.tpu()
    assert tpu.request.model_dump(include=set(before)) == before and tpu.request.protected
    assert "Hands off" in lab.events(type="job.failed")[0].message
    assert (labelled(lab, "team=nlp"), labelled(lab, "team=vision")) == (["bert"], [])

    assert change(lab, **after).state == "succeeded"
    assert lab.tpu().request.labels["team"] == lab.cloud.nodes()[0].labels["team"] == "vision"


@pytest.mark.parametrize("refused", [(0,), (1,), (0, 1)])
def test_after_two_changes_what_is_shown_is_what_google_has(lab, refused):
    lab.ready(labels={"a": "1"})
    lab.cloud.inject("fail", "UpdateNode", code=7, skip=refused[0], times=len(refused))
    lab.do(commands.change, "bert", TpuChange(labels={"b": "2"}))
    change(lab, labels={"c": "3"})

    at_google = lab.cloud.nodes()[0].labels
    assert lab.tpu().request.labels == {key: at_google[key] for key in "abc" if key in at_google}


def test_a_change_that_one_slice_refuses_is_taken_back_from_the_others(lab):
    lab.ready(slices=3, labels={"a": "1"})
    lab.cloud.inject("fail", "UpdateNode", code=7, skip=2)
    assert change(lab, labels={"b": "2"}).state == "failed"
    assert lab.tpu().request.labels == {"a": "1"} and "Permission denied" in lab.tpu().message
    assert [node.labels.keys() & set("ab") for node in lab.cloud.nodes()] == [{"a"}] * 3


def test_a_change_that_cannot_be_taken_back_says_so(lab):
    lab.ready(slices=3)
    lab.cloud.inject("fail", "UpdateNode", code=7, skip=2, times=None)
    assert "taken back from 2 of the slices" in change(lab, labels={"b": "2"}).error


def test_a_new_label_leaves_past_spend_where_it_was(make_lab):
    lab = make_lab(poll_interval="10s")
    lab.ready(ttl="never", labels={"team": "nlp"})
    lab.outage("10h")
    change(lab, labels={"team": "vision"})
    lab.outage("1h")

    def by_team():
        rows = spend(lab.context, SpendQuery(by="label", label="team")).items
        return {row.key: row.estimated_cost / (8 * 2.70) for row in rows}

    assert by_team() == pytest.approx({"nlp": 10, "vision": 1}, abs=0.05)
    lab.until("deleted", lab.delete().tpu.id)
    assert by_team() == pytest.approx({"nlp": 10, "vision": 1}, abs=0.05)
