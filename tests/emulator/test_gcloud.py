from contextlib import closing

import pytest

from emulator.server import serve
from tests.support.emulated import ZONE, Emulated
from tests.support.gcloud import gcloud_on
from tests.support.lab import Lab

pytestmark = pytest.mark.system

INSTANT = dict.fromkeys(("build_seconds", "delete_seconds", "action_seconds", "queue_seconds"), 0)


@pytest.fixture
def api():
    return Emulated(INSTANT)


@pytest.fixture
def tpus(api, tmp_path):
    with serve(api.cloud) as server:
        gcloud = gcloud_on(server.rest_url, tmp_path)
        yield lambda words: gcloud(f"compute tpus {words} --zone={ZONE}")


def test_gcloud_manages_a_node(api, tpus):
    api.create("by-grpc")
    tpus("tpu-vm create n --accelerator-type=v6e-8 --version=v2-alpha-tpuv6e --labels=team=a")
    assert sorted(node["name"].split("/")[-1] for node in tpus("tpu-vm list")) == ["by-grpc", "n"]
    tpus("tpu-vm stop n")
    assert api.states()["n"] == "STOPPED"
    tpus("tpu-vm start n")
    tpus("tpu-vm update n --update-labels=run=7")
    node = tpus("tpu-vm describe n")
    assert (node["state"], node["labels"]) == ("READY", {"team": "a", "run": "7"})
    assert node["networkEndpoints"][0]["accessConfig"]["externalIp"]
    tpus("tpu-vm delete n")
    assert api.states() == {"by-grpc": "READY"}


def test_gcloud_reads_every_page_of_the_catalogue(tpus):
    assert "v2-alpha-tpuv6e" in [each["version"] for each in tpus("tpu-vm versions list")]
    assert {"v2-8", "v6e-256"} < {each["type"] for each in tpus("tpu-vm accelerator-types list")}


def test_gcloud_manages_queued_resources(api, tpus):
    what = "--accelerator-type=v6e-16 --runtime-version=v2-alpha-tpuv6e"
    tpus(f"queued-resources create one --node-id=only --spot --valid-until-duration=1h {what}")
    tpus(f"queued-resources create many --node-count=2 --node-prefix=slice {what}")
    assert {node.id: node.tier for node in api.cloud.nodes()} == {
        "only": "spot",
        "slice-0": "on_demand",
        "slice-1": "on_demand",
    }
    assert [each["state"]["state"] for each in tpus("queued-resources list")] == ["ACTIVE", "ACTIVE"]
    tpus("queued-resources reset many")
    assert api.cloud.calls()["ResetQueuedResource"] == 1
    tpus("queued-resources delete many --force")
    assert api.states() == {"one": "ACTIVE", "only": "READY"}


def test_what_tpuyard_made_on_compute_engine_shows_in_gcloud(lab, tmp_path):
    host = lab.ready(name="host", api="compute", zones=[ZONE]).nodes[0].endpoints[0].instance
    pod = lab.ready(name="pod", accelerator_type="tpu7x-32", zones=["us-central1-c"]).nodes[0]
    group = f"{pod.name.rpartition('/')[2]} --zone=us-central1-c"
    with serve(lab.cloud) as server:
        gcloud = gcloud_on(server.rest_url, tmp_path)
        listed = {each["name"]: each["status"] for each in gcloud("compute instances list")}
        assert listed == dict.fromkeys([host, *(each.instance for each in pod.endpoints)], "RUNNING")
        assert (
            gcloud(f"compute instances describe {host} --zone={ZONE}")["labels"]["tpuyard-owner"] == "admin"
        )
        assert [each["size"] for each in gcloud("compute instance-groups managed list")] == ["4"]
        assert gcloud(f"compute instance-groups managed describe {group}")["targetSize"] == 4


def test_a_node_that_tpuyard_made_shows_in_gcloud(tmp_path):
    with closing(Lab(f"sqlite:///{tmp_path}/yard.db")) as lab, serve(lab.cloud) as server:
        lab.ready(name="bert", zones=[ZONE])
        (node,) = gcloud_on(server.rest_url, tmp_path)(f"compute tpus tpu-vm list --zone={ZONE}")
    assert "/nodes/bert-" in node["name"]
    assert node["state"] == "READY"
