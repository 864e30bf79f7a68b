"""Google's own types read every body that we send, and every reply that the emulator gives."""

import json
import subprocess
import sys

from emulator.inprocess import InProcessAdapter
from emulator.world import World
from orchestrator.limits import defaults
from orchestrator.tpus import commands
from tests.support.lab import ZONE
from tpuyard.models.people import Defaults
from tpuyard.models.request import TpuChange

SENT = {
    "instances": "Instance",
    "instanceTemplates": "InstanceTemplate",
    "resourcePolicies": "ResourcePolicy",
    "instanceGroupManagers": "InstanceGroupManager",
    "setLabels": "InstancesSetLabelsRequest",
    "setMetadata": "Metadata",
    "setTags": "Tags",
}
# In a process of its own, because the library takes 150 MiB.
READ = """
import json, sys
from google.cloud.compute_v1.types import compute
for type, body in json.load(sys.stdin):
    getattr(compute, type).from_json(json.dumps(body))
"""


def test_googles_types_read_our_bodies_and_the_emulators_replies(make_lab, monkeypatch):
    bodies, exchange = [], InProcessAdapter.exchange

    def record(adapter, call, timeout):
        status, reply = exchange(adapter, call, timeout)
        if call.body:
            bodies.append((SENT[call.path.rpartition("/")[2]], call.body))
        for item in reply.get("items", [reply]):
            if kind := item.get("kind", "").removeprefix("compute#"):
                bodies.append((kind[0].upper() + kind[1:], item))
        return status, reply

    monkeypatch.setattr(InProcessAdapter, "exchange", record)
    world = World(reservations=[{"name": "ours", "zone": ZONE, "type": "v6e-*", "chips": 24}])
    lab = make_lab(world=world, poll_interval="20s")
    models = [{"provisioning_model": model} for model in ("on_demand", "spot", "flex_start")]
    models.append(
        {"provisioning_model": "reserved", "reservation": "ours", "subnetwork": "s", "internal_ips": True}
    )
    lab.do(defaults.change, Defaults(max_chips=None))
    lab.cloud.stock_out(type="v6e-16")
    for number, model in enumerate(models):
        for type in ("v6e-8", "v6e-16"):
            lab.ask(name=f"{type}-{number}", api="compute", accelerator_type=type, **model)
    lab.run("1m")
    lab.cloud.restock()
    lab.do(commands.change, "v6e-8-0", TpuChange(labels={"a": "b"}, metadata={"c": "d"}, tags=["e"]))
    lab.run("3m")

    assert [node.state for node in lab.cloud.nodes()] == ["READY"] * 8
    assert {type for type, _ in bodies} == {*SENT.values(), "Operation"}
    disks = [disk for _, body in bodies for disk in body.get("properties", body).get("disks", [])]
    assert {disk["autoDelete"] for disk in disks} == {True}
    done = subprocess.run(
        [sys.executable, "-c", READ], input=json.dumps(bodies), text=True, capture_output=True
    )
    assert done.returncode == 0, done.stderr
