import pytest
from google.api_core import exceptions as google

from tests.support.emulated import PARENT, ZONE, Emulated, node_spec

NODE = f"{PARENT}/nodes/n"


def test_a_node_is_built_and_then_deleted_in_the_worlds_time(api):
    created = api.create(type="v5p-32")
    api.wait(99)
    assert (api.states(), api.operation(created).done) == ({"n": "CREATING"}, False)
    api.wait(1)
    assert api.operation(created).done
    assert len({endpoint.ip_address for endpoint in api.node().network_endpoints}) == 4

    api.v2.delete_node(name=NODE)
    api.wait(19)
    with pytest.raises(google.AlreadyExists):
        api.create()
    with pytest.raises(google.Aborted):
        api.v2.delete_node(name=NODE)
    api.wait(1)
    with pytest.raises(google.NotFound):
        api.node()


def test_a_later_node_of_the_same_name_has_another_id(api):
    api.create()
    first = api.node().id
    api.cloud.delete("n", at_once=True)
    api.create()
    assert api.node().id != first


def test_deleting_a_node_under_construction_aborts_its_create(api):
    created = api.create()
    api.v2.delete_node(name=NODE)
    api.wait(200)
    assert (api.states(), api.operation(created).error.code) == ({}, 10)


def test_a_world_can_refuse_to_delete_a_node_under_construction():
    api = Emulated({"delete_while_creating": False})
    api.create()
    with pytest.raises(google.Aborted):
        api.v2.delete_node(name=NODE)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"id": "Upper"}, '"NodeId" cannot be "Upper"'),
        ({"zone": "mars"}, 'zone "mars" is not supported'),
        ({"zone": "-"}, 'zone "-" is not supported'),
        ({"type": "v5e-8"}, "the accelerator v5e-8 was not found in zone"),
        ({"runtime_version": ""}, "RuntimeVersion"),
        ({"labels": {"user": "first.last"}}, "first.last"),
        ({"description": "x" * 513}, "512"),
        ({"scheduling_config": {"spot": True, "reserved": True}}, "both spot and reserved"),
        ({"network_config": {"network": "a"}, "network_configs": [{}]}, "cannot both"),
        ({"type": "", "accelerator_config": {"type_": "V4", "topology": "3x1"}}, "3x1"),
    ],
)
def test_a_bad_create_is_refused_and_makes_nothing(api, fields, words):
    with pytest.raises(google.InvalidArgument, match=words):
        api.create(**fields)
    assert api.states() == {}


def test_a_topology_stands_for_its_type(api):
    api.create(type="", accelerator_config={"type_": "V5P", "topology": "4x4x8"})
    assert api.node().accelerator_type == "v5p-256"


def test_pods_and_queued_nodes_cannot_stop_and_vms_cannot_be_reimaged(api):
    api.queue()
    api.ready(type="v6e-16")
    api.wait(10)
    for name in (NODE, f"{PARENT}/nodes/q-0"):
        with pytest.raises(google.InvalidArgument, match="not supported"):
            api.v2.stop_node({"name": name})
    with pytest.raises(google.InvalidArgument, match="TPU VM"):
        api.v1.reimage_node({"name": NODE, "tensorflow_version": "2.12.0"})


def test_a_world_can_refuse_v1_creates_as_google_does():
    node = {"accelerator_type": "v3-8", "tensorflow_version": "2.12.0"}
    with pytest.raises(google.FailedPrecondition, match="has been denied"):
        Emulated(v1_creates=False).v1.create_node(parent=PARENT, node_id="n", node=node)


def test_an_update_replaces_the_masked_fields_only(api):
    api.ready(
        labels={"a": "1"}, tags=["old"], description="kept", network_config={"enable_external_ips": True}
    )
    paths = ["labels", "tags", "network_config.enable_external_ips"]
    api.v2.update_node(node={"name": NODE, "labels": {"b": "2"}}, update_mask={"paths": paths})
    node = api.node()
    assert (node.labels, node.tags, node.description) == ({"b": "2"}, [], "kept")
    assert node.network_config.network == "default"
    assert not node.network_endpoints[0].access_config.external_ip
    with pytest.raises(google.Aborted):
        api.v2.stop_node({"name": NODE})


@pytest.mark.parametrize(("path", "labels"), [("accelerator_type", {}), ("labels", {"A": "b"})])
def test_a_bad_update_changes_nothing(api, path, labels):
    api.ready(labels={"a": "1"})
    with pytest.raises(google.InvalidArgument):
        api.v2.update_node(node={"name": NODE, "labels": labels}, update_mask={"paths": [path]})
    assert api.node().labels == {"a": "1"}


def test_a_preempted_node_stays_listed_and_can_only_be_deleted(api):
    created = api.create()
    api.cloud.preempt("n")
    api.wait(1000)
    assert "while in state PREEMPTED" in api.operation(created).error.message
    with pytest.raises(google.FailedPrecondition):
        api.v2.start_node({"name": NODE})
    api.v2.delete_node(name=NODE)
    api.wait(20)
    assert api.states() == {}


def test_a_preemptible_node_ends_after_a_day_and_a_spot_node_does_not(api):
    api.create("spot", scheduling_config={"spot": True})
    api.ready("old", scheduling_config={"preemptible": True})
    api.wait(24 * 3600)
    assert api.states() == {"old": "TERMINATED", "spot": "READY"}


def test_scheduled_maintenance_is_announced_happens_and_passes(api):
    api.ready()
    api.cloud.schedule_maintenance("n", 600, can_reschedule=False)
    assert api.node().upcoming_maintenance.window_start_time == "2027-01-15T08:11:40Z"
    with pytest.raises(google.FailedPrecondition):
        api.alpha.perform_maintenance({"name": NODE})
    api.wait(600)
    node = api.node()
    assert node.upcoming_maintenance.maintenance_status.name == "ONGOING"
    assert node.health.name == "UNHEALTHY_MAINTENANCE"
    api.wait(10)
    node = api.node()
    assert (node.state.name, node.health.name, "upcoming_maintenance" in node) == ("READY", "HEALTHY", False)


def test_guest_attributes_come_in_the_order_of_the_workers_asked_for(api):
    api.ready(type="v6e-16")
    api.cloud.set_guest_attribute("n", "job/done", "yes", worker=2)
    reply = api.v2.get_guest_attributes({"name": NODE, "query_path": "job/done", "worker_ids": ["2", "0"]})
    assert [[item.value for item in each.query_value.items] for each in reply.guest_attributes] == [
        ["yes"],
        [],
    ]
    with pytest.raises(google.InvalidArgument):
        api.v2.get_guest_attributes({"name": NODE, "worker_ids": ["4"]})


def test_a_request_id_gets_the_first_operation_again(api):
    request = {"parent": PARENT, "node_id": "n", "node": node_spec(), "request_id": "same"}
    assert api.alpha.create_node(request).operation.name == api.alpha.create_node(request).operation.name


def test_old_operations_are_forgotten():
    api = Emulated(operation_retention_seconds=60)
    created = api.create()
    api.wait(159)
    assert api.operation(created).done
    api.wait(1)
    with pytest.raises(google.NotFound):
        api.operation(created)


def test_a_strict_world_has_each_type_only_where_google_does():
    api = Emulated({"zone": "us-west9-z", "type": "v4-8", "offered": True}, strict=True)
    api.create()
    api.create(zone="us-west9-z", type="v4-8")
    assert {each.type_[:3] for each in api.v2.list_accelerator_types(parent=PARENT)} == {"v6e"}
    with pytest.raises(google.InvalidArgument, match=f"v4-8 was not found in zone {ZONE}"):
        api.create("other", type="v4-8")
    with pytest.raises(google.InvalidArgument, match="is not supported"):
        api.create("other", zone="us-west9-a")


def test_a_world_can_withhold_the_id_of_a_node_that_is_being_created():
    api = Emulated(creating_ids=False)
    api.create()
    assert api.node().id == 0
    api.wait(100)
    assert api.node().id == api.cloud.nodes()[0].uid != 0


def test_each_host_has_an_endpoint_in_each_network(api):
    networks = [{"network": "a", "enable_external_ips": True}, {"network": "b"}]
    api.ready(type="v6e-16", network_configs=networks)
    assert [bool(each.access_config.external_ip) for each in api.node().network_endpoints] == [
        True,
        False,
    ] * 4


def test_a_stopped_spot_node_cannot_start(api):
    api.v2.stop_node({"name": api.ready(scheduling_config={"spot": True})})
    api.wait(10)
    with pytest.raises(google.InvalidArgument, match="spot"):
        api.v2.start_node({"name": NODE})
