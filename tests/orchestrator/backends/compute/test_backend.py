"""The service on Compute Engine, from a request to nothing left."""

from datetime import timedelta

import pytest

from emulator.world import World
from orchestrator.backends.compute import specs
from orchestrator.backends.compute.calls import Calls
from orchestrator.backends.compute.listing import Listing
from orchestrator.model.errors import Conflict, Invalid
from orchestrator.model.resource import Address, last_part
from orchestrator.placement.overview import overview
from orchestrator.strays import adoption
from orchestrator.tpus import commands
from tests.support.lab import ADMIN, OTHER_ZONE, ZONE
from tests.support.outsider import swept
from tpuyard.gcloud_ssh import ssh_command
from tpuyard.models.capacity import CapacityQuery
from tpuyard.models.cleanup import Adoption
from tpuyard.models.request import TpuChange

HOST = {"api": "compute"}
SLICE = {"api": "compute", "accelerator_type": "v6e-16"}
TPU7X = {"accelerator_type": "tpu7x-32", "zones": ["us-central1-c"]}
SPOT = {"provisioning_model": "spot", "on_preemption": "recreate"}
both = pytest.mark.parametrize("shape", [HOST, SLICE], ids=["host", "slice"])


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", sweep_interval="1d")


def ends_cleanly(lab, reason, state="deleted", within="15m"):
    assert lab.until(state, within=within).reason == reason
    assert lab.hardware() == []


def told(lab):
    return " ".join(f"{event.type}: {event.message}" for event in lab.events())


def test_a_tpu7x_needs_no_api_and_runs_its_command_on_four_hosts(lab):
    tpu = lab.ready(**TPU7X | {"zones": ["us-central1"], "alternatives": []}, command="train")
    [node] = tpu.nodes
    assert (len(node.endpoints), tpu.estimated_hourly_cost) == (4, 16 * 12.00)
    assert tpu.request.runtime_version == "ubuntu-accel-2404-amd64-tpu-tpu7x"
    assert ssh_command(tpu)[:4] == ["gcloud", "compute", "ssh", node.endpoints[0].instance]
    for worker in range(4):
        lab.run("6m")
        assert lab.tpu().state == "ready"
        lab.cloud.set_guest_attribute(node.name, "tpuyard/exit", "0", worker)
    ends_cleanly(lab, "finished")
    assert not {"CreateNode", "CreateQueuedResource"} & set(lab.cloud.calls())


@both
def test_flex_start_waits_then_runs_for_its_time(lab, shape):
    lab.cloud.stock_out()
    lab.ask(**shape, provisioning_model="flex_start", ttl="10m", on_preemption="recreate")
    lab.run("3m")
    assert [node.state for node in lab.cloud.nodes()] == ["PENDING"]
    lab.cloud.restock()
    tpu = lab.until("ready")
    assert tpu.expires_at == tpu.ends_by
    lab.outage("1h")
    ends_cleanly(lab, "expired")
    assert len(lab.attempts()) == 1


@both
def test_a_reservation_is_drawn_on(make_lab, shape):
    reservation = {"name": "ours", "zone": ZONE, "type": "v6e-*", "chips": 16}
    lab = make_lab(world=World(reservations=[reservation]), poll_interval="20s")
    lab.cloud.stock_out()
    lab.ready(**shape, provisioning_model="reserved", reservation="ours")
    assert [node.tier for node in lab.cloud.nodes()] == ["reserved"]


@pytest.mark.parametrize(
    "unverified", [{}, {"slice_states": False, "pending_hosts": False, "request_ids": False}]
)
def test_a_slice_that_waits_is_timed_out_and_one_that_is_preempted_is_replaced(make_lab, unverified):
    lab = make_lab(world=World(**unverified), poll_interval="20s", sweep_interval="1d")
    lab.cloud.stock_out()
    lab.ask(**SLICE, max_wait="5m")
    ends_cleanly(lab, "no_capacity", "failed")
    lab.cloud.restock()
    lab.cloud.preempt(lab.ready(**SLICE, **SPOT).nodes[0].name)
    lab.run_until(
        lambda: len(lab.attempts()) == 2 and lab.tpu().state == "ready" and len(lab.hardware()) == 3
    )


def test_slices_at_rest_are_watched_without_their_vms(lab):
    paths = [lab.ready(name=name, **SLICE, provisioning_model="spot").nodes[0].name for name in ("a", "bert")]
    before = lab.cloud.calls()
    lab.run("5m")
    assert "ListInstances" not in lab.cloud.calls() - before
    lab.cloud.preempt(paths[1])
    assert lab.until("deleted").reason == "preempted"


def test_a_preempted_host_leaves_no_instance_and_is_replaced(lab):
    lab.cloud.preempt(lab.ready(**HOST, **SPOT).nodes[0].name)
    lab.run_until(lambda: "tpu.preempted" in told(lab) and lab.tpu().state == "ready")
    assert len(lab.hardware()) == 1


@both
def test_a_persons_delete_is_no_preemption(lab, shape):
    lab.cloud.delete(lab.ready(**shape, **SPOT).nodes[0].name, at_once=True)
    ends_cleanly(lab, "deleted_outside")


@both
def test_a_region_without_quota_is_left_for_another(lab, shape):
    lab.cloud.configure(zone=ZONE, region_quota=0)
    assert lab.ready(**shape, zones=[ZONE, OTHER_ZONE], race=1).zone == OTHER_ZONE
    assert "TPUS_PER_TPU_FAMILY" in told(lab)
    lab.delete()
    ends_cleanly(lab, "requested")


@pytest.mark.parametrize("first, then", [("tpu", "compute"), ("compute", "tpu")])
def test_one_request_falls_back_from_either_api_to_the_other(lab, first, then):
    lab.cloud.inject(
        "fail", {"tpu": "CreateNode", "compute": "CreateInstance"}[first], error="type_not_in_zone"
    )
    [node] = lab.ready(api=first, alternatives=[{"api": then}]).nodes
    assert ("/instances/" in node.name) == (then == "compute")


@pytest.mark.parametrize("method", ["CreateTemplate", "CreatePolicy", "WaitOperation", "CreateGroup"])
@pytest.mark.parametrize(
    "fault",
    [
        {"action": "drop_reply"},
        {"action": "fail", "error": "rate_limit"},
        {"action": "land_late", "seconds": 45},
    ],
    ids=lambda fault: fault["action"],
)
def test_a_fault_at_any_step_of_a_slices_create_leaves_nothing(lab, method, fault):
    lab.cloud.inject(method=method, **fault)
    lab.ready(**SLICE)
    lab.delete()
    ends_cleanly(lab, "requested")


@pytest.mark.parametrize("method", ["CreatePolicy", "CreateGroup"])
@pytest.mark.parametrize("action", ["fail", "fail_operation"])
def test_a_refusal_after_the_template_was_made_is_final_and_leaves_nothing(lab, method, action):
    lab.cloud.inject(action, method, code="INVALID_ARGUMENT", message="Not like that")
    lab.ask(**SLICE)
    ends_cleanly(lab, "rejected", "failed")
    assert "Not like that" in lab.tpu().message


@pytest.mark.parametrize("method", ["DeleteGroup", "DeleteTemplate", "DeletePolicy"])
@pytest.mark.parametrize("action", ["fail", "fail_operation"])
def test_a_delete_that_fails_is_sent_again(lab, method, action):
    lab.ready(**SLICE)
    lab.cloud.inject(action, method)
    lab.delete()
    ends_cleanly(lab, "requested")


def test_a_host_is_changed_and_reset_but_never_stopped(lab):
    lab.ready(**HOST, metadata={"old": "1"}, startup_script="true")
    lab.do(commands.change, "bert", TpuChange(labels={"team": "a"}, metadata={"new": "2"}, tags=["ssh"]))
    lab.do(commands.act, "bert", "reset")
    lab.run_until(lambda: [job.state for job in lab.jobs()] == ["succeeded"] * 3)
    [node] = lab.cloud.nodes()
    assert {"team", "tpuyard-attempt"} < set(node.labels)
    assert set(node.metadata) == {"new", "startup-script", "enable-guest-attributes"}
    with pytest.raises(Conflict, match="cannot stop"):
        lab.do(commands.act, "bert", "stop")


@pytest.mark.parametrize(
    "fields, words",
    [
        ({"accelerator_type": "v5litepod-8"}, "has no v5litepod-8"),
        ({"accelerator_type": "tpu7x-12"}, "It has tpu7x-8, tpu7x-16"),
        ({"slices": 2}, "no Multislice"),
        ({"provisioning_model": "preemptible"}, "use spot"),
        ({"provisioning_model": "reserved"}, "reservation's name"),
        ({"runtime_version": "v2-alpha-tpuv6e"}, "takes an image"),
        ({"node": {"cidr_block": "10.0.0.0/29"}}, "message of the TPU API"),
        ({"queued": True}, "only with flex_start"),
        (SLICE | {"queued": False}, "always waits"),
        (TPU7X | {"api": "tpu"}, "only through Compute Engine"),
        ({"api": "tpu", "slices": 2, "alternatives": [{"api": "compute"}]}, r"alternatives\.0\.slices"),
    ],
)
def test_what_it_cannot_do_is_refused_with_the_reason(lab, fields, words):
    with pytest.raises(Invalid, match=words):
        lab.ask(**HOST | fields)


def test_an_installation_that_never_asks_for_it_never_calls_it(lab):
    lab.ready()
    swept(lab)
    assert not {"ListInstances", "ListGroups", "ListTemplates"} & set(lab.cloud.calls())


@both
def test_a_released_tpu_is_a_stray_that_can_be_adopted(lab, shape):
    swept(lab)  # by the TPU API alone, so far
    path = lab.ready(**shape, labels={"team": "a"}).nodes[0].name
    assert not swept(lab)
    lab.do(commands.release, "bert")
    lab.run("2m")
    [stray] = swept(lab).values()
    assert (stray.name, stray.dead) == (path, False) and stray.estimated_hourly_cost

    tpu = adoption.adopt(lab.context, ADMIN, Adoption(name=path, ttl="5m"))
    assert (tpu.request.api, tpu.request.labels) == ("compute", {"team": "a"})
    assert lab.until("deleted", tpu.id).reason == "expired"
    assert lab.hardware() == []


def test_parts_without_their_group_are_a_dead_stray(lab):
    path = lab.ready(**SLICE).nodes[0].name
    lab.do(commands.release, "bert")
    lab.cloud.delete(path, at_once=True)
    assert [(stray.name, stray.dead) for stray in swept(lab).values()] == [(path, True)]
    lab.until("deleted", adoption.remove_dead(lab.context, ADMIN, path).id)
    assert lab.hardware() == []


@both
def test_removal_takes_one_get_for_each_resource(lab, shape):
    for name in ("a", "b"):
        lab.ready(name=name, **shape)
    before, made = lab.cloud.calls(), len(lab.hardware())
    for name in ("a", "b"):
        lab.delete(name)
    lab.run_until(lambda: lab.tpu("a").state == lab.tpu("b").state == "deleted")
    calls = lab.cloud.calls() - before
    assert sum(calls[f"Get{each}"] for each in ("Instance", "Group", "Template", "Policy")) == made
    assert lab.hardware() == []


def test_a_delete_spares_a_namesake_that_we_have_not_seen(lab):
    path = lab.ready(**HOST).nodes[0].name
    body = specs.instance(
        Address("demo", ZONE, "instance", last_part(path), ()), lab.tpu().request, {}, timedelta(0)
    )
    lab.cloud.delete(path, at_once=True)
    Calls(lab.context.backends.rest, lambda: None).send("insert", "POST", path.rpartition("/")[0], body)
    lab.delete()
    lab.until("deleted")
    lab.run("5m")
    assert lab.hardware() == [path]


@pytest.mark.parametrize("code", ["NOT_FOUND", "INVALID_ARGUMENT"])
def test_if_google_takes_no_id_the_delete_goes_by_name(lab, code):
    path = lab.ready(**SLICE).nodes[0].name
    lab.cloud.inject("fail", "DeleteGroup", code=code, message="No")
    lab.delete()
    ends_cleanly(lab, "requested")
    first, second = (event.name for event in lab.cloud.history() if event.what == "DeleteGroup")
    assert last_part(first).isdecimal() and second == path


@pytest.mark.parametrize(
    "name, size, state, shown",
    [
        ("theirs", 4, "ACTIVATING", True),
        ("theirs", 0, "INCOMPLETE", False),
        ("gke-lab-pool-1a2b3c4d-grp", 4, "ACTIVATING", False),
    ],
)
def test_a_parked_group_and_a_clusters_node_pool_are_no_strays(name, size, state, shown):
    group = {"id": "1", "creationTimestamp": "2027-01-01T00:00:00Z", "targetSize": size}
    group["status"] = {"appliedAcceleratorTopologies": [{"state": state}]}
    assert bool(Listing("demo", ZONE, groups={name: group}).everything()) == shown


@pytest.mark.parametrize("out, other", [("tpu", "compute"), ("compute", "tpu")])
def test_one_apis_refusal_does_not_delay_the_other(lab, out, other):
    method = {"tpu": "CreateNode", "compute": "CreateInstance"}[out]
    lab.cloud.inject("fail_operation", method, error="stockout", times=None)
    for name in ("a", "b", "c"):
        lab.ask(name=name, api=out)
    lab.run("3m")
    lab.ask(api=other)
    lab.work()
    assert len(lab.attempts()) == 1
    lab.until("ready")
    seen = lab.read(overview, CapacityQuery(), lab.clock.now, lab.settings).items
    assert {each.api: each.avoided for each in seen} == {out: True, other: False}


def test_a_change_is_judged_by_the_hardware_that_it_got(lab):
    lab.cloud.inject("fail", "Create[NQ]*", error="type_not_in_zone", times=None)
    lab.ready(accelerator_type="v6e-16", alternatives=[{"api": "compute"}])
    with pytest.raises(Conflict, match="made from a template"):
        lab.do(commands.change, "bert", TpuChange(labels={"team": "a"}))
