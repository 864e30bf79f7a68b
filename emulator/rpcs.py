"""Every RPC of the API. The gRPC handlers and the REST routes are both made from this table."""

from google.cloud.location import locations_pb2
from google.longrunning import operations_pb2

from emulator import lookups, node_calls, operations, protos, queued_calls
from emulator.call import Endpoint, Rpc

ALL, NEW, V1, ALPHA = "v1 v2 v2alpha1", "v2 v2alpha1", "v1", "v2alpha1"
_NODE, _QUEUED = "/<zone>/nodes/<id>", "/<zone>/queuedResources/<id>"

# fmt: off
RPCS = [
    Rpc("ListNodes", ALL, "GET", "/<zone>/nodes", node_calls.list_all),
    Rpc("GetNode", ALL, "GET", _NODE, node_calls.get),
    Rpc("CreateNode", ALL, "POST", "/<zone>/nodes", node_calls.create, "node", "create"),
    Rpc("DeleteNode", ALL, "DELETE", _NODE, node_calls.delete, "", "delete"),
    Rpc("StopNode", ALL, "POST", _NODE + ":stop", node_calls.stop, "*", "stop"),
    Rpc("StartNode", ALL, "POST", _NODE + ":start", node_calls.start, "*", "start"),
    Rpc("UpdateNode", NEW, "PATCH", _NODE, node_calls.update, "node", "update"),
    Rpc("ReimageNode", V1, "POST", _NODE + ":reimage", node_calls.reimage, "*", "reimage"),
    Rpc("GetGuestAttributes", NEW, "POST", _NODE + ":getGuestAttributes", node_calls.guest_attributes, "*"),
    Rpc("SimulateMaintenanceEvent", ALPHA, "POST", _NODE + ":simulateMaintenanceEvent",
        node_calls.simulate_maintenance, "*", "simulateMaintenanceEvent"),
    Rpc("PerformMaintenance", ALPHA, "POST", _NODE + ":performMaintenance",
        node_calls.perform_maintenance, "*", "performMaintenance"),

    Rpc("ListQueuedResources", NEW, "GET", "/<zone>/queuedResources", queued_calls.list_all),
    Rpc("GetQueuedResource", NEW, "GET", _QUEUED, queued_calls.get),
    Rpc("CreateQueuedResource", NEW, "POST", "/<zone>/queuedResources",
        queued_calls.create, "queued_resource", "create"),
    Rpc("DeleteQueuedResource", NEW, "DELETE", _QUEUED, queued_calls.delete, "", "delete"),
    Rpc("ResetQueuedResource", NEW, "POST", _QUEUED + ":reset", queued_calls.reset, "*", "reset"),
    Rpc("PerformMaintenanceQueuedResource", ALPHA, "POST", _QUEUED + ":performMaintenanceQueuedResource",
        queued_calls.perform_maintenance, "*", "performMaintenance"),

    Rpc("ListAcceleratorTypes", ALL, "GET", "/<zone>/acceleratorTypes", lookups.ACCELERATORS.list_all),
    Rpc("GetAcceleratorType", ALL, "GET", "/<zone>/acceleratorTypes/<id>", lookups.ACCELERATORS.get),
    Rpc("ListRuntimeVersions", NEW, "GET", "/<zone>/runtimeVersions", lookups.RUNTIMES.list_all),
    Rpc("GetRuntimeVersion", NEW, "GET", "/<zone>/runtimeVersions/<id>", lookups.RUNTIMES.get),
    Rpc("ListTensorFlowVersions", V1, "GET", "/<zone>/tensorflowVersions", lookups.TENSORFLOWS.list_all),
    Rpc("GetTensorFlowVersion", V1, "GET", "/<zone>/tensorflowVersions/<id>", lookups.TENSORFLOWS.get),
    Rpc("ListReservations", ALPHA, "GET", "/<zone>/reservations", lookups.list_reservations),
    Rpc("GenerateServiceIdentity", NEW, "POST", "/<zone>:generateServiceIdentity",
        lookups.service_identity, "*"),

    Rpc("ListOperations", ALL, "GET", "/<zone>/operations", operations.list_all),
    Rpc("GetOperation", ALL, "GET", "/<zone>/operations/<id>", operations.get),
    Rpc("DeleteOperation", ALL, "DELETE", "/<zone>/operations/<id>", operations.delete),
    Rpc("CancelOperation", ALL, "POST", "/<zone>/operations/<id>:cancel", operations.cancel),

    Rpc("ListLocations", ALL, "GET", "", lookups.list_locations),
    Rpc("GetLocation", ALL, "GET", "/<zone>", lookups.get_location),
]
# fmt: on

_SHARED_SERVICES = {
    "google.longrunning.Operations": operations_pb2,
    "google.cloud.location.Locations": locations_pb2,
}


def _endpoint(rpc: Rpc, version: str) -> Endpoint:
    request = f"{rpc.method}Request"
    for service, module in _SHARED_SERVICES.items():
        if hasattr(module, request):
            return Endpoint(rpc, version, f"/{service}/{rpc.method}", getattr(module, request), "name")
    request_class = protos.message_class(version, request)
    name_field = next((field for field in ("parent", "name") if hasattr(request_class(), field)), "node.name")
    return Endpoint(rpc, version, f"/google.cloud.tpu.{version}.Tpu/{rpc.method}", request_class, name_field)


ENDPOINTS = [_endpoint(rpc, version) for rpc in RPCS for version in rpc.versions.split()]
BY_PATH = {endpoint.path: endpoint for endpoint in ENDPOINTS}
