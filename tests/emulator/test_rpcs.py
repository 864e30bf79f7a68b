"""Every RPC of every version, through Google's client over each transport that it has."""

import pytest
from google.api_core.exceptions import NotFound
from google.auth.credentials import AnonymousCredentials
from google.cloud import tpu_v2
from google.protobuf.empty_pb2 import Empty

from emulator import protos
from emulator.rpcs import ENDPOINTS
from emulator.server import serve
from tests.support.emulated import MODULES, PARENT, ZONE, Emulated, client_on, node_spec

NODE, QUEUED = f"{PARENT}/nodes/n", f"{PARENT}/queuedResources/q"


def methods_of(version):
    """The RPCs of the installed client, which has a property on its transport for each."""
    transport = MODULES[version].TpuClient.get_transport_class("grpc")
    properties = {name for name, value in vars(transport).items() if isinstance(value, property)}
    return {name.replace("_", "") for name in properties - {"grpc_channel", "operations_client", "kind"}}


def drive_nodes(api, client, version, done):
    node = {"accelerator_type": "v3-8", "tensorflow_version": "2.11.0"} if version == "v1" else node_spec()
    created = client.create_node(parent=PARENT, node_id="n", node=node)
    assert done(created).state.name == "READY"
    assert client.get_node(name=NODE).api_version.name.replace("_", "") == version.upper()
    assert [each.name for each in client.list_nodes(parent=PARENT)] == [NODE]
    assert done(client.stop_node({"name": NODE})).state.name == "STOPPED"
    assert done(client.start_node({"name": NODE})).state.name == "READY"
    if version == "v1":
        reimaged = done(client.reimage_node({"name": NODE, "tensorflow_version": "2.12.0"}))
        assert reimaged.tensorflow_version == "2.12.0"
    else:
        update = client.update_node(
            node={"name": NODE, "labels": {"a": "b"}}, update_mask={"paths": ["labels"]}
        )
        assert done(update).labels == {"a": "b"}
        api.cloud.set_guest_attribute("n", "job/step", "7")
        (worker,) = client.get_guest_attributes({"name": NODE, "query_path": "job/"}).guest_attributes
        assert [(item.key, item.value) for item in worker.query_value.items] == [("step", "7")]
    if version == "v2alpha1":
        assert (
            "maintenance event" in done(client.simulate_maintenance_event({"name": NODE})).health_description
        )
        api.cloud.schedule_maintenance("n")
        assert done(client.perform_maintenance({"name": NODE})).state.name == "REPAIRING"
    deleting = client.delete_node(name=NODE)
    api.wait(100)
    assert client.get_operation({"name": deleting.operation.name}).response.Is(Empty.DESCRIPTOR)
    assert api.states() == {}


def drive_queued_resources(api, client, version, done):
    resource = {"tpu": {"node_spec": [{"parent": PARENT, "node_id": "qn", "node": node_spec()}]}, "spot": {}}
    assert done(
        client.create_queued_resource(parent=PARENT, queued_resource_id="q", queued_resource=resource)
    )
    api.wait(100)
    assert "spot" in client.get_queued_resource(name=QUEUED)
    assert [each.state.state.name for each in client.list_queued_resources(parent=PARENT)] == ["ACTIVE"]
    assert done(client.reset_queued_resource(name=QUEUED)).name == QUEUED
    if version == "v2alpha1":
        api.cloud.schedule_maintenance("qn")
        assert done(client.perform_maintenance_queued_resource({"name": QUEUED})).name == QUEUED
        assert "maintenance event" in api.node("qn").health_description
    client.delete_queued_resource({"name": QUEUED, "force": True})
    api.wait(100)
    assert api.states() == {}


def drive_lookups(client, version):
    assert "v6e-256" in [each.type_ for each in client.list_accelerator_types(parent=PARENT)]
    assert client.get_accelerator_type(name=f"{PARENT}/acceleratorTypes/v4-8").type_ == "v4-8"
    if version == "v1":
        first = next(iter(client.list_tensor_flow_versions(parent=PARENT)))
        assert client.get_tensor_flow_version(name=first.name).version == "2.10.0"
    else:
        first = next(iter(client.list_runtime_versions(parent=PARENT)))
        assert client.get_runtime_version(name=first.name).version == "tpu-ubuntu2204-base"
        assert client.generate_service_identity({"parent": PARENT}).identity.email.startswith("service-")
    if version == "v2alpha1":
        assert [each.standard.size for each in client.list_reservations({"parent": PARENT})] == [16]
    assert ZONE in [each.location_id for each in client.list_locations({"name": "projects/demo"}).locations]
    assert client.get_location({"name": PARENT}).location_id == ZONE


def drive_operations(api, client):
    running = {"name": api.create("slow").operation.name}
    assert running["name"] in [each.name for each in client.list_operations({"name": PARENT}).operations]
    client.cancel_operation(running)
    assert tpu_v2.OperationMetadata.deserialize(client.get_operation(running).metadata.value).cancel_requested
    client.delete_operation(running)
    with pytest.raises(NotFound):
        client.get_operation(running)


@pytest.mark.parametrize(("version", "transport"), [*((each, "grpc") for each in MODULES), ("v2", "rest")])
def test_every_method_of_the_client_works(version, transport):
    api = Emulated(reservations=[{"name": "r", "zone": ZONE, "type": "v6e-*", "chips": 16}])

    def done(operation):
        api.wait(100)
        return operation.result(timeout=10)

    with serve(api.cloud) as server:
        if transport == "grpc":
            client = client_on(server.address, version)
        else:
            options = {"api_endpoint": server.rest_url}
            client = tpu_v2.TpuClient(
                transport="rest", credentials=AnonymousCredentials(), client_options=options
            )
        drive_nodes(api, client, version, done)
        if version != "v1":
            drive_queued_resources(api, client, version, done)
        drive_lookups(client, version)
        drive_operations(api, client)

    assert {method.lower() for method in api.cloud.calls()} == methods_of(version)


def test_the_table_has_just_the_methods_of_each_version():
    for version in MODULES:
        assert {each.rpc.method.lower() for each in ENDPOINTS if each.version == version} == methods_of(
            version
        )


def test_versions_share_one_state_although_their_fields_are_numbered_differently(api):
    api.queue(slices=2, spot={}, node=node_spec(network_configs=[{"network": "a"}, {"network": "b"}]))
    api.wait(110)
    assert "spot" in api.alpha.get_queued_resource(name=QUEUED)
    for client in (api.v2, api.alpha):
        node = client.get_node(name=f"{PARENT}/nodes/q-1")
        assert node.multislice_node
        assert node.accelerator_config.topology == "2x4"
        assert [config.network for config in node.network_configs] == ["a", "b"]
    assert api.v1.get_node(name=f"{PARENT}/nodes/q-1").state.name == "READY"


def test_conversion_drops_only_what_the_other_version_lacks():
    alpha = protos.Node(
        autocheckpoint_enabled=True, tags=["t"], metadata={"k": "v"}, shielded_instance_config={}
    )
    back = protos.convert(protos.convert(alpha, "v2"), "v2alpha1")
    alpha.ClearField("autocheckpoint_enabled")
    assert back == alpha


def test_alpha_operations_carry_the_metadata_type_that_google_sends(api):
    started = api.alpha.create_node(parent=PARENT, node_id="n", node=node_spec())
    assert started.operation.metadata.type_url.endswith("/google.cloud.common.OperationMetadata")
