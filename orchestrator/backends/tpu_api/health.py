"""What a node's state, health and maintenance notice mean for its owner."""

from collections.abc import Sequence

from orchestrator.model.resource import Trouble, last_part
from tpuyard.models.tpus import Node

NAMED = 3  # nodes in one message

_UNUSABLE = ("REPAIRING", "TERMINATED", "HIDING", "HIDDEN", "UNHIDING")


def trouble(nodes: Sequence[Node]) -> Trouble | None:
    found = sorted(filter(None, map(_trouble_of, nodes)), key=lambda each: each.reason != "unhealthy")
    if not found:
        return None
    more = f" So do {len(found) - NAMED} more slices." if len(found) > NAMED else ""
    return Trouble(found[0].reason, " ".join(each.message for each in found[:NAMED]) + more)


def _trouble_of(node: Node) -> Trouble | None:
    name, planned = last_part(node.name), node.upcoming_maintenance
    if node.state in _UNUSABLE:
        return Trouble("unhealthy", f"Google reports {name} as {node.state}.")
    if node.state == "READY" and node.health not in (None, "HEALTHY"):
        why = f" {node.health_description.rstrip('.')}." if node.health_description else ""
        return Trouble("unhealthy", f"Google reports {name} as {node.health}.{why}")
    if planned:
        when = f" from {planned.window_start_time}" if planned.window_start_time else ""
        return Trouble("maintenance", f"Google announces maintenance of {name}{when} ({planned.status}).")
    return None
