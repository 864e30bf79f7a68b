from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest

from orchestrator.model.errors import Conflict, Invalid, NotFound, Unavailable
from orchestrator.strays import adoption
from orchestrator.tpus import commands
from tests.support.lab import ADMIN, ZONE
from tests.support.outsider import known_strays, make_node, make_queued, read_node, swept
from tpuyard.models.cleanup import Adoption
from tpuyard.models.request import TpuChange


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", sweep_interval="1d")


def adopt(lab, name, ttl="4h", **fields):
    return adoption.adopt(lab.context, ADMIN, Adoption(name=name, ttl=ttl, **fields))


def test_an_adopted_node_keeps_its_cloud_name_and_expires_from_now(lab):
    name = make_node(lab, "old", scheduling_config={"spot": True})
    lab.outage("3d")
    swept(lab)
    tpu = adopt(lab, name, ttl="5m")

    assert (tpu.name, tpu.owner, tpu.state, tpu.nodes[0].name) == ("old", "admin", "ready", name)
    assert tpu.expires_at - tpu.ready_at == timedelta(minutes=5)
    assert (tpu.request.provisioning_model, tpu.estimated_hourly_cost) == ("spot", 11.2)
    assert [(job.kind, job.state) for job in lab.jobs("old")] == [("provision", "succeeded")]
    assert not known_strays(lab) and not swept(lab)
    assert lab.until("deleted", "old").reason == "expired"
    assert not lab.hardware()


def test_a_change_keeps_whatever_it_does_not_name(lab):
    metadata = {"startup-script": "echo hi", "a": "b"}
    labels = {"team": "nlp", "tpuyard-owner": "somebody"}
    name = make_node(lab, "old", labels=labels, metadata=metadata, tags=["ssh"], description="Mine")
    lab.outage("1m")
    request = adopt(lab, name).request
    assert (request.labels, request.metadata, request.tags) == ({"team": "nlp"}, {"a": "b"}, ["ssh"])

    lab.do(commands.change, "old", TpuChange(metadata={"c": "d"}))
    lab.run_until(lambda: lab.jobs("old")[-1].state == "succeeded")
    node = read_node(lab, name)
    assert dict(node.metadata) == {"startup-script": "echo hi", "c": "d"}
    assert (dict(node.labels), list(node.tags), node.description) == (labels, ["ssh"], "Mine")


def test_ssh_keys_stay_out_of_the_request(lab):
    name = make_node(lab, "old", metadata={"ssh-keys": "ada:ssh-ed25519 AAAA", "a": "b"})
    assert adopt(lab, name).request.metadata == {"a": "b"}


def test_names_are_made_valid_and_unique(lab):
    long = "x" * 45
    names = [make_node(lab, f"{long}-{n}") for n in range(2)]
    first, second = (adopt(lab, name).name for name in names)
    assert first == "x" * 40 and second != first and len(second) == 40


def test_a_node_of_a_queued_resource_brings_the_whole_of_it(lab):
    group = make_queued(lab, "group", slices=2)
    lab.outage("1m")
    tpu = adopt(lab, group.replace("queuedResources/group", "nodes/group-1"))
    assert (tpu.name, tpu.request.slices, tpu.request.queued, len(tpu.nodes)) == ("group", 2, True, 2)
    with pytest.raises(Conflict, match=tpu.id):
        adopt(lab, group)
    lab.until("deleted", lab.delete("group").tpu.id)
    assert not lab.hardware()


def test_an_adopted_group_that_is_partly_dead_is_kept_while_a_slice_runs(lab, monkeypatch):
    monkeypatch.setattr("emulator.nodes.DEAD", ())  # or the emulator would take the other slice down too
    group = make_queued(lab, "group", slices=2)
    lab.outage("1m")
    lab.cloud.set_state("group-0", "UNKNOWN")
    adopt(lab, group)
    lab.run("5m")
    assert len(lab.hardware()) == 3

    lab.cloud.set_state("group-1", "UNKNOWN")
    assert (lab.until("deleted", "group").reason, lab.hardware()) == ("preempted", [])


def test_adoptions_at_the_same_moment_give_one_tpu(lab):
    name = make_node(lab, "old")
    with ThreadPoolExecutor(4) as pool:
        errors = [future.exception() for future in [pool.submit(adopt, lab, name) for _ in range(4)]]
    assert sorted(type(error).__name__ for error in errors) == ["Conflict"] * 3 + ["NoneType"]


def test_a_new_node_under_an_adopted_name_is_a_stray_and_is_left_alone(lab):
    name = make_node(lab, "old")
    lab.outage("1m")
    adopt(lab, name, ttl="3m")
    lab.cloud.delete(name, at_once=True)
    make_node(lab, "old")
    assert lab.until("deleted", "old").reason == "deleted_outside"
    lab.run("4m")
    assert list(swept(lab)) == lab.hardware() == [name]


def test_release_is_the_way_back_even_for_a_node_with_the_labels_of_a_closed_attempt(lab):
    name = lab.ready().nodes[0].name
    labels = lab.cloud.nodes()[0].labels
    lab.until("deleted", lab.delete().tpu.id)
    make_node(lab, name.rpartition("/")[2], labels=labels)
    lab.do(commands.release, adopt(lab, name).id)
    assert list(swept(lab)) == [name]
    lab.run("1m")
    assert lab.hardware() == [name]


@pytest.mark.parametrize(
    "remove", [partial(adopt, confirm=True), lambda lab, name: adoption.remove_dead(lab.context, ADMIN, name)]
)
def test_a_dead_queued_resource_goes_away(lab, remove):
    name = make_queued(lab, "dead", fails=True)
    lab.outage("1m")
    lab.until("deleted", remove(lab, name).id)
    assert not lab.hardware()


def test_what_was_dead_at_the_sweep_and_lives_now_is_not_removed(lab):
    name = make_queued(lab, "again", fails=True)
    assert swept(lab)[name].dead
    lab.cloud.delete(name, at_once=True)
    make_queued(lab, "again")
    with pytest.raises(Conflict, match="Only a failed or suspended"):
        adoption.remove_dead(lab.context, ADMIN, name)
    lab.run("1m")
    assert name in lab.hardware()


def test_refusals_name_their_cause(lab):
    name = make_node(lab, "old")
    with pytest.raises(NotFound, match="Google has no"):
        adopt(lab, name + "er")
    with pytest.raises(NotFound, match="not one of this installation's projects"):
        adopt(lab, make_node(lab, "old", project="foreign"))
    with pytest.raises(Invalid, match="no user nobody"):
        adopt(lab, name, owner="nobody")
    lab.cloud.configure(zone=ZONE, access="unreachable")
    with pytest.raises(Unavailable, match="nothing was changed"):
        adopt(lab, name)


def test_a_queued_resource_that_still_waits_is_pending_until_it_is_built(lab):
    lab.cloud.stock_out()
    assert adopt(lab, make_queued(lab, "waiting")).state == "pending"
    lab.cloud.restock()
    assert len(lab.until("ready", "waiting").nodes) == 1


@pytest.mark.parametrize("named_at_once", [True, False])
def test_the_type_and_price_come_as_soon_as_google_reports_them(lab, api, monkeypatch, named_at_once):
    api.post("/offers", {"accelerator_type": "v6e-*", "price": 2})
    lab.cloud.stock_out()
    name = make_queued(
        lab, "old", accelerator_type="", accelerator_config={"type_": "V6E", "topology": "2x4"}
    )
    with monkeypatch.context() as patch:
        if not named_at_once:  # as for a generation that is newer than our client library
            patch.setattr("orchestrator.backends.tpu_api.listing._accelerator_type", lambda _: "")
        assert adopt(lab, name).request.accelerator_type == ("v6e-8" if named_at_once else "unknown")
    lab.cloud.restock()
    lab.until("ready", "old")
    lab.run("1m")
    tpu = lab.tpu("old")
    assert (tpu.request.accelerator_type, tpu.estimated_hourly_cost) == ("v6e-8", 16)
    assert tpu.estimated_cost > 0
    assert api.items("/offers")[0]["chips_held"] == 8


def test_what_is_released_shows_as_a_stray_at_once(lab):
    name = lab.ready().nodes[0].name
    lab.do(commands.release, "bert")
    lab.work()
    assert list(known_strays(lab)) == [name]
