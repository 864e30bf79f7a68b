"""From a request to Compute Engine's bodies, and back."""

import json
import math
from datetime import timedelta
from typing import Any

from orchestrator.backends import kinds, shapes
from orchestrator.backends.compute.calls import POLICIES, TEMPLATES, collection, first
from orchestrator.backends.flex_start import run_seconds
from orchestrator.backends.rest import Json
from orchestrator.model import hardware
from orchestrator.model.errors import Invalid
from orchestrator.model.resource import Address, Edit, last_part
from tpuyard.models.request import FLEX_START, STARTUP_SCRIPT_KEY, TpuRequest

BOOT_DISK_GB = 100  # as on the TPU API; Compute Engine's own default is 10
SHORTEST_WAIT, LONGEST_WAIT = 90, 7200  # seconds, of a flex-start instance

MODELS = {"on_demand": "STANDARD", "spot": "SPOT", FLEX_START: "FLEX_START", "reserved": "RESERVATION_BOUND"}
# Google or gcloud keeps these up to date, so a request must not hold a copy.
_NOT_THE_REQUESTS = ("ssh-keys", "sshKeys", "created-by", "instance-template")


def check(request: TpuRequest) -> None:
    """Refuses what Compute Engine cannot do, with the reason."""
    type, waits = request.accelerator_type, kinds.waits_at_compute(request)
    tpu_runtimes = {
        family.runtime for name, family in hardware.FAMILIES.items() if not shapes.is_compute_only(name)
    }
    obstacles = {
        "accelerator_type": type not in shapes.SHAPES and f"Compute Engine has no {type}. {_sizes(type)}",
        "slices": request.slices > 1 and "Compute Engine has no Multislice",
        "provisioning_model": request.provisioning_model not in MODELS
        and "Compute Engine has no preemptible TPUs: use spot",
        "reservation": request.provisioning_model == "reserved"
        and last_part(request.reservation or "-") == "-"
        and "Compute Engine needs the reservation's name",
        "runtime_version": request.runtime_version in tpu_runtimes
        and "names a runtime of the TPU API, and Compute Engine takes an image or an image family",
        "node": request.node and "is a message of the TPU API, which Compute Engine does not take",
        "tensorflow_version": request.tensorflow_version and "Compute Engine has no TPU Nodes",
    }
    if waits and request.queued is False:
        obstacles["queued"] = "on Compute Engine a slice always waits for capacity"
    elif request.queued and not (waits or request.reservation or request.slices > 1):
        obstacles["queued"] = "on Compute Engine one host waits for capacity only with flex_start"
    if found := {field: why for field, why in obstacles.items() if isinstance(why, str) and why}:
        raise Invalid(found)


def _sizes(type: str) -> str:
    same = [each for each in shapes.SHAPES if hardware.family(each) == hardware.family(type)]
    return f"It has {', '.join(same or shapes.FAMILIES)}"


def instance(address: Address, request: TpuRequest, labels: Json, wait: timedelta) -> Json:
    body = {"name": address.name, **_properties(address, request, labels)}
    body["machineType"] = f"zones/{address.zone}/machineTypes/{body['machineType']}"
    if request.provisioning_model == FLEX_START:
        seconds = min(max(math.ceil(wait.total_seconds()), SHORTEST_WAIT), LONGEST_WAIT)
        body["params"] = {"requestValidForDuration": {"seconds": str(seconds)}}
    return body


def slice_of(address: Address, request: TpuRequest, labels: Json) -> tuple[dict[str, Json], Json]:
    """The parts by their collection, and the group."""
    shape = shapes.SHAPES[request.accelerator_type]
    # None of the three takes labels, so the description says whose they are.
    mark = {
        "tpuyard": labels,
        "zone": address.zone,
        "type": request.accelerator_type,
        "model": request.provisioning_model,
    }
    named = {"name": address.name, "description": json.dumps(mark)}
    parts = {
        TEMPLATES: named | {"properties": _properties(address, request, labels)},
        POLICIES: named
        | {"workloadPolicy": {"type": "HIGH_THROUGHPUT", "acceleratorTopology": shape.topology}},
    }
    template, policy = (f"{collection(address.project, address.zone, each)}/{address.name}" for each in parts)
    return parts, named | {
        "baseInstanceName": address.name,
        "targetSize": shape.hosts,
        "targetSizePolicy": {"mode": "BULK"},
        "instanceTemplate": template,
        "resourcePolicies": {"workloadPolicy": policy},
        "instanceLifecyclePolicy": {"defaultActionOnFailure": "DO_NOTHING"},
    }


def _properties(address: Address, request: TpuRequest, our_labels: Json) -> Json:
    shape, labels = shapes.SHAPES[request.accelerator_type], request.labels | our_labels
    image = request.runtime_version or kinds.default_runtime(request)
    image = image if "/" in image else f"projects/{shapes.IMAGE_PROJECT}/global/images/family/{image}"
    disk = {"diskSizeGb": str(BOOT_DISK_GB), "labels": labels, "sourceImage": image}
    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    properties = {
        "machineType": shape.machine_type,
        "description": request.description,
        "labels": labels,
        "tags": {"items": request.tags},
        "disks": [{"boot": True, "autoDelete": True, "initializeParams": disk}],
        "networkInterfaces": [_interface(address, request)],
        "serviceAccounts": [{"email": request.service_account or "default", "scopes": scopes}],
        "metadata": {"items": _items({"enable-guest-attributes": "TRUE"} | request.metadata)},
        "scheduling": _scheduling(request, shape.hosts),
    }
    if shape.machine_type.endswith("-8t"):
        properties["advancedMachineFeatures"] = {"threadsPerCore": 1}
    if reservation := request.reservation:
        project = reservation.split("/")[1] if reservation.startswith("projects/") else address.project
        shared = "" if project == address.project else f"projects/{project}/reservations/"
        properties["reservationAffinity"] = {
            "consumeReservationType": "SPECIFIC_RESERVATION",
            "key": "compute.googleapis.com/reservation-name",
            "values": [shared + last_part(reservation)],
        }
    return properties


def _interface(address: Address, request: TpuRequest) -> Json:
    def full(name: str, scope: str) -> str:
        return name if "/" in name else f"projects/{address.project}/{scope}/{name}"

    interface: Json = {}
    if request.network or not request.subnetwork:
        interface["network"] = full(request.network or "default", "global/networks")
    if request.subnetwork:
        interface["subnetwork"] = full(
            request.subnetwork, f"regions/{hardware.region(address.zone)}/subnetworks"
        )
    if not request.internal_ips:
        interface["accessConfigs"] = [{"name": "external-nat", "type": "ONE_TO_ONE_NAT"}]
    return interface


def _scheduling(request: TpuRequest, hosts: int) -> Json:
    model = request.provisioning_model
    scheduling: Json = {"onHostMaintenance": "TERMINATE", "provisioningModel": MODELS[model]}
    if model != "on_demand":
        scheduling["instanceTerminationAction"] = "STOP" if model == "spot" and hosts > 1 else "DELETE"
    if model == "spot":
        scheduling["automaticRestart"] = False
    if model == FLEX_START:
        scheduling["maxRunDuration"] = {"seconds": str(run_seconds(request))}
    return scheduling


def _items(metadata: Json) -> list[Json]:
    return [{"key": key, "value": value} for key, value in metadata.items()]


def metadata_of(vm: Json) -> dict[str, str]:
    return {item["key"]: item.get("value", "") for item in vm.get("metadata", {}).get("items", [])}


def edits(vm: Json, edit: Edit) -> dict[str, Json]:
    """The body for each method that it takes. Each replaces a whole map, as it was when `vm` was read."""
    bodies = {}
    if "labels" in edit.after:
        labels = edit.applied("labels", vm.get("labels", {}))
        bodies["setLabels"] = {"labels": labels, "labelFingerprint": vm["labelFingerprint"]}
    if "metadata" in edit.after:
        items = _items(edit.applied("metadata", metadata_of(vm)))
        bodies["setMetadata"] = {"items": items, "fingerprint": vm["metadata"]["fingerprint"]}
    if "tags" in edit.after:
        bodies["setTags"] = vm["tags"] | {"items": edit.applied("tags", vm["tags"].get("items", []))}
    return bodies


def request_fields(vm: Json) -> dict[str, Any]:
    """Those of a request that would have made the VM."""
    metadata = {key: value for key, value in metadata_of(vm).items() if key not in _NOT_THE_REQUESTS}
    interface = first(vm, "networkInterfaces")
    fields = {
        "labels": vm.get("labels"),
        "startup_script": metadata.pop(STARTUP_SCRIPT_KEY, None),  # so that it survives a change of metadata
        "metadata": metadata,
        "tags": vm.get("tags", {}).get("items"),
        "description": vm.get("description"),
        "network": last_part(interface.get("network", "")),
        "subnetwork": last_part(interface.get("subnetwork", "")),
        "internal_ips": not interface.get("accessConfigs"),
        "service_account": first(vm, "serviceAccounts").get("email"),
    }
    return {field: value for field, value in fields.items() if value}
