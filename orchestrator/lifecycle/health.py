"""Telling the owner when Google reports trouble with hardware that is still theirs."""

from typing import NamedTuple

from orchestrator.cloud.values import Resource, last_part
from orchestrator.lifecycle.snapshot import Snapshot
from tpuyard.models.tpus import Node

NAMED = 3  # nodes in one message

_UNUSABLE = ("REPAIRING", "TERMINATED", "HIDING", "HIDDEN", "UNHIDING")


class Trouble(NamedTuple):
    reason: str
    message: str


def trouble(resource: Resource) -> Trouble | None:
    found = sorted(
        filter(None, map(_trouble_of, resource.nodes)), key=lambda each: each.reason != "unhealthy"
    )
    if not found:
        return None
    more = f" So do {len(found) - NAMED} more slices." if len(found) > NAMED else ""
    return Trouble(found[0].reason, " ".join(each.message for each in found[:NAMED]) + more)


def announce(s: Snapshot) -> None:
    attempt = s.live
    if not attempt or not attempt.resource:
        return
    found = trouble(attempt.resource)
    if found and found.message != attempt.trouble:
        s.record("tpu.unhealthy", found.message)
    elif attempt.trouble and not found:
        s.record("tpu.healthy", "Google no longer reports any trouble.")
    attempt.trouble = found.message if found else None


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
