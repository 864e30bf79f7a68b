"""What Google can do to a TPU that exists. Each call queues a job."""

from typing import Any

from flask import Blueprint

from orchestrator.tpus import commands
from tpuyard.models.people import Role
from tpuyard.models.request import Reimage
from tpuyard.models.tpus import Accepted
from web.access import allow
from web.api.endpoint import endpoint
from web.context import API, actor, writing

blueprint = Blueprint("actions", __name__, url_prefix=f"{API}/tpus/<ref>")


@blueprint.post("/stop")
@allow(Role.MEMBER)
@endpoint(202)
def stop_tpu(ref: str) -> Accepted:
    """Stop a TPU of one host"""
    return _act(ref, "stop")


@blueprint.post("/start")
@allow(Role.MEMBER)
@endpoint(202)
def start_tpu(ref: str) -> Accepted:
    """Start a stopped TPU"""
    return _act(ref, "start")


@blueprint.post("/reset")
@allow(Role.MEMBER)
@endpoint(202)
def reset_tpu(ref: str) -> Accepted:
    """Reboot the hosts of a queued TPU"""
    return _act(ref, "reset")


@blueprint.post("/reimage")
@allow(Role.MEMBER)
@endpoint(202)
def reimage_tpu(ref: str, body: Reimage) -> Accepted:
    """Give a v1 TPU Node another version of TensorFlow"""
    return _act(ref, "reimage", body.model_dump())


@blueprint.post("/perform-maintenance")
@allow(Role.MEMBER)
@endpoint(202)
def perform_maintenance(ref: str) -> Accepted:
    """Start upcoming maintenance now"""
    return _act(ref, "perform-maintenance")


@blueprint.post("/simulate-maintenance")
@allow(Role.MEMBER)
@endpoint(202)
def simulate_maintenance(ref: str) -> Accepted:
    """Simulate a maintenance event"""
    return _act(ref, "simulate-maintenance")


def _act(ref: str, action: str, arguments: dict[str, Any] | None = None) -> Accepted:
    with writing() as tx:
        return commands.act(tx, actor(), ref, action, arguments)
