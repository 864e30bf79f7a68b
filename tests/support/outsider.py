"""Somebody who uses the lab's project without tpuyard."""

from emulator.inprocess import InProcessChannel
from orchestrator.strays import inventory, sweep
from tests.support.emulated import client_on, node_spec
from tests.support.lab import ZONE
from tpuyard.models.cleanup import StrayQuery


def make_node(lab, id, zone=ZONE, project="demo", **fields):
    parent = f"projects/{project}/locations/{zone}"
    client_on(InProcessChannel(lab.cloud)).create_node(parent=parent, node_id=id, node=node_spec(**fields))
    return f"{parent}/nodes/{id}"


def make_queued(lab, id, slices=1, fails=False, **fields):
    parent = f"projects/demo/locations/{ZONE}"
    naming = {"multislice_params": {"node_count": slices}} if slices > 1 else {"node_id": f"{id}-0"}
    spec = {"parent": parent, "node": node_spec(**fields), **naming}
    if fails:
        lab.cloud.inject("fail_operation", "CreateQueuedResource", seconds=0)
    client_on(InProcessChannel(lab.cloud)).create_queued_resource(
        parent=parent, queued_resource_id=id, queued_resource={"tpu": {"node_spec": [spec]}}
    )
    return f"{parent}/queuedResources/{id}"


def read_node(lab, name):
    return client_on(InProcessChannel(lab.cloud)).get_node(name=name)


def swept(lab):
    """Sweeps now, and returns the strays by their full names."""
    lab.do(sweep.sweep_now)
    lab.run(f"{lab.settings.poll_interval.total_seconds() * 0.9}s")
    return known_strays(lab)


def known_strays(lab):
    return {
        stray.name: stray for stray in lab.read(inventory.listed, StrayQuery(limit=500), lab.clock.now).items
    }
