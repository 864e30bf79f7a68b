"""Somebody who uses the same project without tpuyard."""

from google.cloud import tpu_v2
from google.cloud.tpu_v2.services.tpu.transports import TpuGrpcTransport

from emulator.inprocess import InProcessChannel
from tests.support.lab import ZONE


def google_client(lab):
    return tpu_v2.TpuClient(transport=TpuGrpcTransport(channel=InProcessChannel(lab.cloud)))


def make_node(lab, name, zone=ZONE, **fields):
    """Returns its full name."""
    parent = f"projects/demo/locations/{zone}"
    node = {"accelerator_type": "v6e-8", "runtime_version": "v2-alpha-tpuv6e"} | fields
    google_client(lab).create_node(parent=parent, node_id=name, node=node)
    return f"{parent}/nodes/{name}"
