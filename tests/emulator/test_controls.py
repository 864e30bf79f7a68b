import pytest
from google.api_core import exceptions as google
from google.cloud.tpu_v2 import OperationMetadata

from emulator.errors import ApiError
from emulator.inprocess import InProcessChannel
from tests.support.emulated import PARENT, ZONE, Emulated, client_on, node_spec


def test_a_fault_skips_then_strikes_matching_calls_so_many_times(api):
    api.cloud.inject("fail", "List*", zone=ZONE, skip=1, times=2, code=13, message="oops")
    api.v2.list_nodes(parent=PARENT)
    api.v2.list_nodes(parent="projects/demo/locations/us-east5-a")
    api.create()
    for _ in range(2):
        with pytest.raises(google.InternalServerError, match="oops"):
            api.v2.list_nodes(parent=PARENT)
    api.v2.list_nodes(parent=PARENT)
    assert api.cloud.calls() == {"ListNodes": 5, "CreateNode": 1}


def test_a_fault_can_last_until_it_is_cleared(api):
    api.cloud.inject("fail", times=None, error="not_admitted")
    for _ in range(3):
        with pytest.raises(google.PermissionDenied, match=f'type "v6e-8" in location {ZONE}'):
            api.create()
    api.cloud.clear_faults()
    api.create()


def test_a_dropped_reply_leaves_the_effect(api):
    api.cloud.inject("drop_reply", "CreateNode")
    with pytest.raises(google.ServiceUnavailable):
        api.create()
    assert api.states() == {"n": "CREATING"}


def test_a_call_can_land_after_it_has_timed_out(api):
    api.cloud.inject("land_late", "CreateNode", seconds=30)
    with pytest.raises(google.DeadlineExceeded):
        api.create()
    api.wait(29)
    assert api.states() == {}
    api.wait(101)
    assert api.states() == {"n": "READY"}


@pytest.mark.parametrize(("leaves", "states"), [(None, {}), ("PREEMPTED", {"n": "PREEMPTED"})])
def test_a_failed_create_may_leave_a_node(api, leaves, states):
    api.cloud.inject("fail_operation", "CreateNode", error="stockout", seconds=70, leaves=leaves)
    created = api.create()
    api.wait(69)
    assert not api.operation(created).HasField("error")
    api.wait(1)
    assert (api.operation(created).error.code, api.states()) == (8, states)


def test_a_failed_delete_leaves_the_node_ready(api):
    name = api.ready()
    api.cloud.inject("fail_operation")
    api.node()
    deleting = api.v2.delete_node(name=name)
    api.wait(100)
    assert (api.operation(deleting).error.code, api.states()) == (13, {"n": "READY"})


def test_a_queued_resource_whose_create_fails_remains(api):
    api.cloud.inject("fail_operation", error="not_admitted")
    created = api.queue()
    api.wait(10)
    assert (api.operation(created).error.code, api.states()) == (7, {"q": "FAILED"})


@pytest.mark.parametrize(
    ("fault", "waited", "made"),
    [
        ({"action": "delay", "seconds": 4}, 4, True),
        ({"action": "delay", "seconds": 60}, 5, False),
        ({"action": "hang"}, 5, False),
    ],
)
def test_a_slow_call_in_process_takes_only_virtual_time(api, fault, waited, made):
    client, start = client_on(InProcessChannel(api.cloud, api.wait)), api.now
    api.cloud.inject(**fault)
    try:
        answered = bool(
            client.create_node(parent=PARENT, node_id="n", node=node_spec(), timeout=5).operation.name
        )
    except google.DeadlineExceeded:
        answered = False
    assert api.now - start == pytest.approx(waited, abs=0.1)
    assert answered == bool(api.states()) == made


def test_a_node_can_be_forced_into_a_state_for_a_while(api):
    api.ready()
    api.cloud.set_state("n", "REPAIRING", seconds=30)
    assert api.node().state.name == "REPAIRING"
    api.wait(30)
    api.cloud.set_health("n", "TIMEOUT", "no answer", symptom="OUT_OF_MEMORY")
    api.cloud.set_labels("n", {"whose": "mine"})
    node = api.node()
    assert (node.state.name, node.health.name, node.labels) == ("READY", "TIMEOUT", {"whose": "mine"})
    assert node.symptoms[0].symptom_type.name == "OUT_OF_MEMORY"


def test_an_outsider_can_delete_a_queued_resource_in_any_state(api):
    api.queue()
    api.wait(10)
    api.cloud.delete("q")
    assert api.states() == {"q": "DELETING", "q-0": "DELETING"}
    api.wait(20)
    assert api.states() == {}


def test_the_latest_rule_wins_for_what_it_states_and_matches(api):
    api.cloud.configure(zone=ZONE, capacity=0, build_seconds=1)
    api.cloud.restock()
    api.cloud.stock_out(type="v6e-4")
    api.create()
    api.create("small", type="v6e-4")
    api.wait(10)
    assert api.states() == {"n": "READY"}


def test_history_has_the_times_from_which_the_bill_follows():
    api = Emulated(history=True)
    start, name = api.now, api.ready()
    api.wait(1800)
    assert api.cloud.chip_hours() == {name: 4}
    api.v2.delete_node(name=name)
    api.wait(5000)
    assert [(event.time - start, event.what) for event in api.cloud.history() if event.name == name] == [
        (0, "CreateNode"),
        (0, "CREATING"),
        (100, "READY"),
        (1900, "DeleteNode"),
        (1900, "DELETING"),
        (1920, "GONE"),
    ]
    assert api.cloud.chip_hours() == {name: 4}


def test_a_mistaken_control_says_what_is_wrong(api):
    api.create()
    api.create(zone="us-east5-a")
    for mistake, words in [
        (lambda: api.cloud.inject("fail", "MakeNode"), "MakeNode"),
        (lambda: api.cloud.inject("fail_operation", "GetNode"), "GetNode"),
        (lambda: api.cloud.inject("delay"), "needs seconds"),
        (lambda: api.cloud.inject("fail", code="OK"), "code"),
        (lambda: api.cloud.configure(capacty=1), "capacty"),
        (lambda: api.cloud.set_state("n", "ASLEEP"), "ASLEEP"),
        (lambda: api.cloud.preempt("n"), "full name"),
        (api.cloud.history, "history = true"),
    ]:
        with pytest.raises(ValueError, match=words):
            mistake()
    with pytest.raises(ApiError, match="not found"):
        api.cloud.preempt("nobody")


def deletes(api):
    listed = api.v2.list_operations({"name": PARENT}).operations
    described = [(OperationMetadata.deserialize(each.metadata.value), each.done) for each in listed]
    return [(each.target, done) for each, done in described if each.verb == "delete"]


def test_a_persons_delete_leaves_an_operation_and_a_reclaim_leaves_none():
    api = Emulated(history=True)
    for id in ("mine", "spot", "sudden"):
        api.ready(id)
    api.cloud.delete("mine")
    api.cloud.reclaim("spot")
    api.cloud.reclaim("sudden", at_once=True)
    assert api.states() == {"mine": "DELETING", "spot": "DELETING"}
    api.wait(20)
    assert api.states() == {}
    assert deletes(api) == [(f"{PARENT}/nodes/mine", True)]
    life = [event.what for event in api.cloud.history() if event.name.endswith("/spot")]
    assert life[-3:] == ["PREEMPTED", "DELETING", "GONE"]


def test_a_fault_can_strike_one_version(api):
    api.cloud.inject("fail", version="v2alpha1", times=None, code="UNIMPLEMENTED")
    created = api.create()
    api.v2.get_operation({"name": created.operation.name})
    with pytest.raises(google.MethodNotImplemented):
        client_on(InProcessChannel(api.cloud), "v2alpha1").list_nodes(parent=PARENT)


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [
        ({"error": "bad_subnetwork"}, google.InvalidArgument, '"Subnetwork" cannot be "default"'),
        ({"error": "no_reservation"}, google.NotFound, f"Reservation not found in zone {ZONE}"),
        ({"error": "unauthenticated"}, google.Unauthenticated, "invalid authentication credentials"),
        ({"error": "token_refresh"}, google.ServiceUnavailable, "metadata from plugin failed"),
        ({"error": "quota", "limit": 4}, google.ResourceExhausted, f"Limit: 4 in zone {ZONE}"),
    ],
)
def test_errors_by_name(api, fault, kind, words):
    api.cloud.inject("fail", "CreateNode", **fault)
    with pytest.raises(kind, match=words):
        api.create()
