"""From a node that exists to the fields of a request that would have made it."""

from typing import Any

from orchestrator.backends.tpu_api.listing import Listing
from orchestrator.model.resource import MAKER_KEYS, Address
from tpuyard.models.request import STARTUP_SCRIPT_KEY

# gcloud keeps these up to date. A copy in the request would put old keys back at each change of metadata.
_SSH_KEYS = ("ssh-keys", "sshKeys")


def request_fields(listing: Listing, address: Address) -> dict[str, Any]:
    """Reads them from the first node or, while there is none, from the queued resource's specification."""
    nodes = listing.nodes_of(address) or [spec.node for spec in listing.queued[address.name].tpu.node_spec]
    node = nodes[0]
    metadata = {key: value for key, value in node.metadata.items() if key not in _SSH_KEYS + MAKER_KEYS}
    networks = node.network_configs or [node.network_config]
    fields = {
        "runtime_version": node.runtime_version,
        "labels": dict(node.labels),
        "startup_script": metadata.pop(STARTUP_SCRIPT_KEY, None),  # so that it survives a change of metadata
        "metadata": metadata,
        "tags": list(node.tags),
        "description": node.description,
        "network": networks[0].network,
        "subnetwork": networks[0].subnetwork,
        "internal_ips": not any(network.enable_external_ips for network in networks),
        "service_account": node.service_account.email,
    }
    return {field: value for field, value in fields.items() if value}
