"""The kinds of resource that Google makes, and what each can do. Nothing here makes a call."""

from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.backends import shapes
from orchestrator.model import hardware
from orchestrator.model.candidate import TPU_API, Candidate
from orchestrator.model.resource import INTERRUPTIBLE, Address, Resource
from tpuyard.models.request import FLEX_START, TpuRequest

NODE, QUEUED_RESOURCE, V1_NODE = "node", "queued_resource", "v1_node"
INSTANCE, GROUP = "instance", "instance_group"
COMPUTE = "compute"


class Kind(NamedTuple):
    api: str
    collection: str
    """Where it stands in Google's full names. Kinds that share a collection share their names."""
    queued: bool
    cannot: Mapping[str, str]
    """Each action that it lacks, with the reason."""


_POD = "Google cannot stop or start a pod: a TPU with several hosts."
_INTERRUPTIBLE = "Google cannot start a {} TPU again, so delete it instead."
_ONLY_QUEUED = {"reset": "Google can reset only a queued resource."}
_ONLY_V1 = {"reimage": "Google can reimage only a v1 TPU Node, not a TPU VM."}
_NOT_QUEUED = dict.fromkeys(
    ["stop", "start"], "Google cannot stop or start a node that a queued resource made."
)
_NOT_V1 = dict.fromkeys(
    ["update", "perform-maintenance", "simulate-maintenance"], "The v1 API has no such call."
)
_NOT_COMPUTE = (
    _ONLY_V1
    | dict.fromkeys(["stop", "start"], "Compute Engine cannot stop or start a TPU.")
    | dict.fromkeys(
        ["perform-maintenance", "simulate-maintenance"], "tpuyard has no maintenance calls on Compute Engine."
    )
)
_NOT_GROUP = {
    "reset": "Compute Engine can reset only a TPU with one host.",
    "update": "On Compute Engine a slice is made from a template, which cannot be changed.",
}

KINDS = {
    NODE: Kind(TPU_API, "nodes", False, _ONLY_QUEUED | _ONLY_V1),
    QUEUED_RESOURCE: Kind(TPU_API, "queuedResources", True, _NOT_QUEUED | _ONLY_V1),
    V1_NODE: Kind(
        TPU_API,
        "nodes",
        False,
        _ONLY_QUEUED | _NOT_V1 | {"read-guest-attributes": "A v1 TPU Node has no guest attributes."},
    ),
    INSTANCE: Kind(COMPUTE, "instances", False, _NOT_COMPUTE),
    GROUP: Kind(COMPUTE, "instanceGroupManagers", True, _NOT_COMPUTE | _NOT_GROUP),
}


def api_for(request: TpuRequest) -> str:
    """The one that it names, or else the TPU API if that has the type."""
    return request.api or (COMPUTE if shapes.is_compute_only(request.accelerator_type) else TPU_API)


def api_of(path: str) -> str:
    """The API of the zone or resource with that full name."""
    return COMPUTE if path.split("/")[2] == "zones" else TPU_API


def zone_path(api: str, project: str, zone: str) -> str:
    return f"projects/{project}/{'zones' if api == COMPUTE else 'locations'}/{zone}"


def is_documented(api: str, zone: str) -> bool:
    """Whether the zone has TPUs on that API, even if the TPU API's list of zones lacks it."""
    return api == COMPUTE and zone in shapes.ZONES


def waits_at_compute(request: TpuRequest) -> bool:
    """Whether Compute Engine would let it wait for capacity, rather than refuse it."""
    return shapes.is_slice(request.accelerator_type) or request.provisioning_model == FLEX_START


def is_queued(request: TpuRequest) -> bool:
    return waits_at_compute(request) if api_for(request) == COMPUTE else bool(request.queued)


def default_runtime(request: TpuRequest) -> str:
    return runtime_for(request.accelerator_type, api_for(request))


def runtime_for(accelerator_type: str, api: str) -> str:
    """On Compute Engine, a family of images."""
    family = shapes.FAMILIES.get(hardware.family(accelerator_type))
    return family.image if family and api == COMPUTE else hardware.default_runtime(accelerator_type)


def kind_for(candidate: Candidate, request: TpuRequest) -> str:
    if candidate.api == COMPUTE:
        return GROUP if shapes.is_slice(candidate.accelerator_type) else INSTANCE
    return QUEUED_RESOURCE if candidate.queued else V1_NODE if request.tensorflow_version else NODE


def new_address(candidate: Candidate, request: TpuRequest, name: str) -> Address:
    node_names = (
        tuple(f"{name}-{index}" for index in range(request.slices)) if request.slices > 1 else (name,)
    )
    return Address(candidate.project, candidate.zone, kind_for(candidate, request), name, node_names)


def path(address: Address) -> str:
    """Google's full name for the resource."""
    api, collection, *_ = KINDS[address.kind]
    return f"{zone_path(api, address.project, address.zone)}/{collection}/{address.name}"


def node_path(address: Address, node_name: str) -> str:
    return path(address) if KINDS[address.kind].api == COMPUTE else f"{address.parent}/nodes/{node_name}"


def obstacle(action: str, kind: str, resource: Resource | None = None) -> str | None:
    """Why this hardware can never do that."""
    # What the user asked for explains more than the kind, which may have been our own choice.
    if resource and action in ("stop", "start") and any(len(node.endpoints) > 1 for node in resource.nodes):
        return _POD
    if resource and action == "stop" and resource.provisioning_model in INTERRUPTIBLE:
        return _INTERRUPTIBLE.format(resource.provisioning_model)
    return KINDS[kind].cannot.get(action)


def obstacle_to_stopping(candidate: Candidate, request: TpuRequest) -> str | None:
    """Why what the candidate would make could never be stopped and started."""
    if hardware.is_pod(candidate.accelerator_type):
        return _POD
    if candidate.provisioning_model in INTERRUPTIBLE:
        return _INTERRUPTIBLE.format(candidate.provisioning_model)
    return obstacle("stop", kind_for(candidate, request))
