import pytest

from emulator.world import World
from orchestrator.model.errors import Invalid
from tests.support.lab import ZONE
from tests.support.outsider import read_node


def node_at_google(lab, **fields):
    return read_node(lab, lab.ready(**fields).nodes[0].name)


def test_defaults_match_gclouds(lab):
    node = node_at_google(lab)
    assert node.network_config.enable_external_ips
    assert (node.runtime_version, list(node.service_account.scope)) == ("v2-alpha-tpuv6e", [])


def test_every_field_reaches_google(lab):
    node = node_at_google(
        lab,
        runtime_version="custom",
        metadata={"seed": "7"},
        startup_script="echo one\r\necho two\r\n",
        tags=["ssh"],
        description="A test",
        network="lab",
        subnetwork="lab-east",
        internal_ips=True,
        service_account="runner@demo.iam.gserviceaccount.com",
        node={
            "dataDisks": [{"sourceDisk": f"projects/demo/zones/{ZONE}/disks/data", "mode": "READ_ONLY"}],
            "accelerator_config": {"type": "V6E", "topology": "2x4"},
            "networkConfig": {"canIpForward": True},
        },
    )
    network = node.network_config
    assert (node.runtime_version, list(node.tags), node.description) == ("custom", ["ssh"], "A test")
    assert dict(node.metadata) == {"seed": "7", "startup-script": "echo one\necho two\n"}
    assert network.network.endswith("lab") and network.subnetwork.endswith("lab-east")
    assert network.can_ip_forward and not network.enable_external_ips
    assert node.service_account.email == "runner@demo.iam.gserviceaccount.com"
    assert (node.data_disks[0].mode.name, node.accelerator_config.topology) == ("READ_ONLY", "2x4")


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize("model", ["on_demand", "spot", "preemptible"])
def test_the_provisioning_model_reaches_google(lab, model, queued):
    lab.ready(provisioning_model=model, queued=queued)
    assert lab.cloud.nodes()[0].tier == model


@pytest.mark.parametrize("fields", [{}, {"queued": True}, {"reservation": "grant"}])
def test_a_reservation_is_drawn_on(make_lab, fields):
    lab = make_lab(world=World(reservations=[{"name": "grant", "zone": ZONE, "type": "v6e-*", "chips": 8}]))
    tpu = lab.ready(provisioning_model="reserved", **fields)
    assert (lab.cloud.nodes()[0].tier, tpu.estimated_hourly_cost) == ("reserved", None)


def test_fields_that_only_v2alpha1_has_go_through_it(lab):
    assert len(lab.ready(slices=2, node={"autocheckpointEnabled": True}).nodes) == 2


@pytest.mark.parametrize(
    "node",
    [
        {"acceleratorType": "v6e-256"},
        {"acceleratorConfig": {"type": "V6E", "topology": "16x16"}},
        {"acceleratorConfig": {"type": "V5P", "topology": "2x4"}},
        {"schedulingConfig": {"reserved": True}},
        {"serviceAccount": {"email": "owner@demo.iam.gserviceaccount.com"}},
        {"network_config": {"enable_external_ips": True}},
        {"labels": {"tpuyard-attempt": "x"}},
        {"state": "READY"},
        {"nonsense": 1},
        {"dataDisks": 7},
    ],
)
def test_node_is_no_way_round_the_other_fields(lab, node):
    with pytest.raises(Invalid, match=r"^node"):
        lab.ask(node=node)
