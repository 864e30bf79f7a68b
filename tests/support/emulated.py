"""Google's clients on an emulator whose clock the test moves."""

import grpc
from google.cloud import tpu_v1, tpu_v2, tpu_v2alpha1

from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel
from emulator.world import World

ZONE = "us-east5-b"
PARENT = f"projects/demo/locations/{ZONE}"
MODULES = {"v1": tpu_v1, "v2": tpu_v2, "v2alpha1": tpu_v2alpha1}


def client_on(channel, version="v2"):
    if isinstance(channel, str):
        channel = grpc.insecure_channel(channel, options=[("grpc.enable_http_proxy", 0)])
    client_class = MODULES[version].TpuClient
    return client_class(transport=client_class.get_transport_class("grpc")(channel=channel))


def node_spec(type="v6e-8", **fields):
    return {"accelerator_type": type, "runtime_version": "v2-alpha-tpuv6e", **fields}


def parent_in(zone):
    return f"projects/demo/locations/{zone}"


class Emulated:
    """Builds take 100 s, deletes 20 s, and everything else 10 s, unless `rules` say otherwise."""

    def __init__(self, *rules, state_file=None, now=1_800_000_000.0, **settings):
        times = dict.fromkeys(
            ("stockout_seconds", "action_seconds", "maintenance_seconds", "queue_seconds"), 10
        )
        times |= {"build_seconds": 100, "delete_seconds": 20}
        self.now = now
        self.cloud = Cloud(World(rules=[times, *rules], **settings), lambda: self.now, state_file)
        self.v1, self.v2, self.alpha = (client_on(InProcessChannel(self.cloud), each) for each in MODULES)

    def wait(self, seconds):
        self.now += seconds

    def create(self, id="n", zone=ZONE, **fields):
        return self.v2.create_node(parent=parent_in(zone), node_id=id, node=node_spec(**fields))

    def ready(self, id="n", **fields):
        name = self.create(id, **fields).metadata.target
        self.wait(100)
        return name

    def queue(self, id="q", slices=1, node=None, **fields):
        naming = {"multislice_params": {"node_count": slices}} if slices != 1 else {"node_id": f"{id}-0"}
        spec = {"parent": PARENT, "node": node or node_spec(), **naming}
        resource = {"tpu": {"node_spec": [spec]}, **fields}
        return self.v2.create_queued_resource(parent=PARENT, queued_resource_id=id, queued_resource=resource)

    def node(self, id="n"):
        return self.alpha.get_node(name=f"{PARENT}/nodes/{id}")

    def queued(self, id="q"):
        return self.v2.get_queued_resource(name=f"{PARENT}/queuedResources/{id}")

    def operation(self, started):
        return self.v2.get_operation({"name": started.operation.name})

    def states(self):
        """The state of every node and queued resource, by id."""
        return {each.id: each.state for each in (*self.cloud.queued_resources(), *self.cloud.nodes())}
