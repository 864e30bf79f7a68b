import pytest
from google.api_core import exceptions as google

from tests.support.emulated import PARENT, Emulated, node_spec

QUEUED = f"{PARENT}/queuedResources/q"


def course(api, id="q"):
    return [
        event.what for event in api.cloud.history() if event.name.endswith(f"/{id}") and event.what.isupper()
    ]


@pytest.fixture
def api():
    return Emulated(history=True)


def test_the_create_operation_ends_once_the_request_is_queued(api):
    api.cloud.stock_out()
    created = api.queue(slices=2)
    api.wait(10)
    assert (api.operation(created).done, api.states()) == (True, {"q": "WAITING_FOR_RESOURCES"})
    api.cloud.restock()
    api.wait(100)
    assert api.states() == {"q": "ACTIVE", "q-0": "READY", "q-1": "READY"}
    assert [spec.node_id for spec in api.queued().tpu.node_spec] == ["q-0", "q-1"]


def test_a_node_names_its_queued_resource_by_a_project_number_that_works(api):
    api.queue()
    api.wait(10)
    by_number = api.node("q-0").queued_resource
    assert by_number.split("/")[1].isdigit()
    assert api.v2.get_queued_resource(name=by_number).name == QUEUED


def test_freed_capacity_goes_to_the_oldest_request_at_the_moment_it_is_freed(api):
    api.cloud.restock(capacity=1)
    api.ready()
    api.queue("z")
    api.queue("a")
    api.v2.delete_node(name=f"{PARENT}/nodes/n")
    freed_at = api.now + 20
    api.wait(5000)
    assert api.states() == {"a": "WAITING_FOR_RESOURCES", "z": "ACTIVE", "z-0": "READY"}
    assert api.cloud.nodes()[0].ready_at == freed_at + 100


@pytest.mark.parametrize(
    ("seconds", "force", "state"), [(0, True, "CREATING"), (10, True, "PROVISIONING"), (110, False, "ACTIVE")]
)
def test_delete_is_refused_in_googles_words(api, seconds, force, state):
    api.queue()
    api.wait(seconds)
    with pytest.raises(
        google.FailedPrecondition, match=rf"when state is {state} \(must be one of \[ACCEPTED"
    ):
        api.v2.delete_queued_resource({"name": QUEUED, "force": force})


def test_a_forced_delete_takes_the_nodes_with_it(api):
    api.queue(slices=2)
    api.wait(110)
    deleting = api.v2.delete_queued_resource({"name": QUEUED, "force": True})
    assert set(api.states().values()) == {"DELETING"}
    api.wait(20)
    assert (api.states(), api.operation(deleting).done) == ({}, True)


@pytest.mark.parametrize("initiator", ["USER", "SERVICE"])
def test_losing_one_slice_suspends_all_and_says_who_did_it(api, initiator):
    api.queue(slices=2, spot={})
    api.wait(110)
    if initiator == "USER":
        api.v2.delete_node(name=f"{PARENT}/nodes/q-1")
    else:
        api.cloud.preempt("q-1")
    for state in ("SUSPENDING", "SUSPENDED"):
        status = api.queued().state
        assert (status.state.name, status.state_initiator.name) == (state, initiator)
        api.wait(20)
    assert api.states() == {"q": "SUSPENDED"}
    with pytest.raises(google.AlreadyExists):
        api.queue()


def test_a_dead_queued_resource_holds_quota_until_it_is_deleted(api):
    api.cloud.configure(queued_quota=1)
    api.cloud.stock_out()
    api.queue(queueing_policy={"valid_until_duration": {"seconds": 60}})
    api.wait(60)
    assert api.queued().state.failed_data.error.code == 4
    with pytest.raises(google.ResourceExhausted, match="QueuedResourcePerProjectPerZone"):
        api.queue("next")
    api.v2.delete_queued_resource(name=QUEUED)
    api.wait(10)
    api.queue("next")


def test_the_queueing_policy_bounds_the_wait_and_not_the_run(api):
    start, end = ({"seconds": int(api.now) + seconds} for seconds in (50, 60))
    api.queue(queueing_policy={"valid_interval": {"start_time": start, "end_time": end}})
    api.wait(1000)
    assert course(api) == ["CREATING", "ACCEPTED", "WAITING_FOR_RESOURCES", "PROVISIONING", "ACTIVE"]


def test_a_stockout_can_come_as_failed_data(api):
    api.cloud.configure(capacity=0, queued_stockout="fail")
    api.queue()
    api.wait(10)
    assert "no more capacity" in api.queued().state.failed_data.error.message


def test_a_failed_build_passes_through_suspending(api):
    api.cloud.inject("fail_build", error="compute_quota")
    api.queue()
    api.wait(1000)
    assert course(api)[-3:] == ["PROVISIONING", "SUSPENDING", "FAILED"]
    assert "IN_USE_ADDRESSES" in api.queued().state.failed_data.error.message
    assert api.states() == {"q": "FAILED"}


def test_a_held_slice_stays_creating_in_an_active_resource(api):
    api.cloud.hold("*-1")
    api.queue(slices=2)
    api.wait(10_000)
    assert api.states() == {"q": "ACTIVE", "q-0": "READY", "q-1": "CREATING"}
    api.cloud.release()
    assert api.states()["q-1"] == "READY"


def test_a_held_resource_stays_provisioning(api):
    api.cloud.hold(kind="queuedResources")
    api.queue()
    api.wait(10_000)
    assert api.states() == {"q": "PROVISIONING", "q-0": "CREATING"}
    api.cloud.release()
    assert api.states() == {"q": "ACTIVE", "q-0": "READY"}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"node_id": "a b"}, "NodeId"),
        ({"node_id": "a", "multi_node_params": {"node_count": 2}}, "cannot both"),
        ({"multi_node_params": {"node_count": 1}}, "node_count"),
        ({"multi_node_params": {"node_count": 10**9}}, "node_count"),
        ({"multi_node_params": {"node_count": 2}, "node": node_spec("v3-32")}, "Multislice"),
        ({"parent": "projects/other/locations/us-east5-b"}, "parent"),
    ],
)
def test_a_bad_node_spec_is_refused(api, spec, words):
    resource = {"tpu": {"node_spec": [{"parent": PARENT, "node": node_spec(), **spec}]}}
    with pytest.raises(google.InvalidArgument, match=words):
        api.alpha.create_queued_resource(parent=PARENT, queued_resource_id="q", queued_resource=resource)
    assert api.states() == {}


def test_a_node_can_vanish_from_an_active_queued_resource(api):
    api.queue(slices=2)
    api.wait(110)
    api.cloud.lose_node("q-1")
    api.wait(1000)
    assert api.states() == {"q": "ACTIVE", "q-0": "READY"}


def test_a_reclaim_suspends_the_queued_resource_in_the_name_of_the_service(api):
    api.queue(slices=2, spot={})
    api.wait(110)
    api.cloud.reclaim("q-1", at_once=True)
    assert api.states() == {"q": "SUSPENDING", "q-0": "DELETING"}
    assert api.queued().state.state_initiator.name == "SERVICE"


def test_a_world_can_leave_the_labels_out_of_a_queued_resource():
    api = Emulated(queued_labels=False)
    api.queue(node=node_spec(labels={"team": "nlp"}))
    api.wait(110)
    assert not api.queued().tpu.node_spec[0].node.labels
    assert api.node("q-0").labels == {"team": "nlp"}


def test_a_world_can_ignore_request_ids():
    api = Emulated(request_ids=False)
    resource = {"tpu": {"node_spec": [{"parent": PARENT, "node": node_spec()}]}}
    request = {"parent": PARENT, "queued_resource_id": "q", "queued_resource": resource, "request_id": "once"}
    api.v2.create_queued_resource(request)
    with pytest.raises(google.AlreadyExists):
        api.v2.create_queued_resource(request)
