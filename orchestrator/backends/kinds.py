"""The kinds of resource that Google makes, and what each can do. Nothing here makes a call."""

from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.model.candidate import TPU_API, Candidate
from orchestrator.model.resource import INTERRUPTIBLE, Address, Resource
from tpuyard.models.request import TpuRequest

NODE, QUEUED_RESOURCE, V1_NODE = "node", "queued_resource", "v1_node"


class Kind(NamedTuple):
    api: str
    collection: str
    """Where it stands in Google's full names. Kinds that share a collection share their names."""
    queued: bool
    cannot: Mapping[str, str]
    """Each action that it lacks, with the reason."""


_ONLY_QUEUED = {"reset": "Google can reset only a queued resource."}
_ONLY_V1 = {"reimage": "Google can reimage only a v1 TPU Node, not a TPU VM."}
_NOT_QUEUED = dict.fromkeys(
    ["stop", "start"], "Google cannot stop or start a node that a queued resource made."
)
_NOT_V1 = dict.fromkeys(
    ["update", "perform-maintenance", "simulate-maintenance"], "The v1 API has no such call."
)

KINDS = {
    NODE: Kind(TPU_API, "nodes", False, _ONLY_QUEUED | _ONLY_V1),
    QUEUED_RESOURCE: Kind(TPU_API, "queuedResources", True, _NOT_QUEUED | _ONLY_V1),
    V1_NODE: Kind(
        TPU_API,
        "nodes",
        False,
        _ONLY_QUEUED | _NOT_V1 | {"read-guest-attributes": "A v1 TPU Node has no guest attributes."},
    ),
}


def kind_for(candidate: Candidate, request: TpuRequest) -> str:
    return QUEUED_RESOURCE if candidate.queued else V1_NODE if request.tensorflow_version else NODE


def new_address(candidate: Candidate, request: TpuRequest, name: str) -> Address:
    node_names = (
        tuple(f"{name}-{index}" for index in range(request.slices)) if request.slices > 1 else (name,)
    )
    return Address(candidate.project, candidate.zone, kind_for(candidate, request), name, node_names)


def path(address: Address) -> str:
    """Google's full name for the resource."""
    return f"{address.parent}/{KINDS[address.kind].collection}/{address.name}"


def node_path(address: Address, node_name: str) -> str:
    return f"{address.parent}/nodes/{node_name}"


def obstacle(action: str, kind: str, resource: Resource | None = None) -> str | None:
    """Why this hardware can never do that."""
    if reason := KINDS[kind].cannot.get(action):
        return reason
    if not resource or action not in ("stop", "start"):
        return None
    if any(len(node.endpoints) > 1 for node in resource.nodes):
        return "Google cannot stop or start a pod: a TPU with several hosts."
    if action == "stop" and resource.provisioning_model in INTERRUPTIBLE:
        return f"Google cannot start a {resource.provisioning_model} TPU again, so delete it instead."
    return None
