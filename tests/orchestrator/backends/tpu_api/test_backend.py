"""The lifecycle against a Google that is slow, or that serves only part of its API."""

import pytest
from structlog.testing import capture_logs

from emulator.inprocess import InProcessChannel
from orchestrator.backends.registry import Backends
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.tpus import commands
from tests.support.outsider import make_node, swept
from tpuyard.models.fields import parse_duration

TWO_NETWORKS = {"networkConfigs": [{"network": "a"}, {"network": "b"}]}


def slow_down(lab, seconds):
    """From now on every call takes that long on the lab's clock."""

    def wait(seconds):
        lab.clock.now += parse_duration(f"{seconds}s")

    lab.context.backends = Backends(lab.settings, InProcessChannel(lab.cloud, wait))
    lab.cloud.inject("delay", times=None, seconds=seconds)


@pytest.mark.parametrize("seconds", [7, 25])
def test_eight_slices_are_deleted_however_slow_the_calls(make_lab, seconds):
    lab = make_lab(sweep_interval="1d")
    lab.ready(slices=8)
    slow_down(lab, seconds)
    lab.delete()
    lab.until("deleted", within="1h")
    assert lab.hardware() == []


def test_an_answer_that_comes_after_its_lease_is_logged(lab, monkeypatch):
    lab.ready()
    get = TpuApi.get

    def overtaken(*args):
        monkeypatch.undo()
        answer = get(*args)
        lab.context = lab.open()  # another worker takes over when the lease ends
        lab.outage("1m")
        lab.until("deleted", within="30s")
        return answer

    lab.delete()
    monkeypatch.setattr(TpuApi, "get", overtaken)
    with capture_logs() as logged:
        lab.work()
    assert [line["log_level"] for line in logged if "dropped" in line["event"]] == ["warning"]


@pytest.mark.parametrize("code", ["PERMISSION_DENIED", "UNIMPLEMENTED"])
@pytest.mark.parametrize("fields", [{}, {"queued": True}, {"slices": 9}])
def test_v2_is_enough_to_provision_watch_sweep_and_delete(lab, code, fields):
    lab.cloud.inject("fail", version="v2alpha1", times=None, code=code)
    lab.ready(**fields)
    theirs = make_node(lab, "theirs")
    assert list(swept(lab)) == [theirs]
    lab.delete()
    lab.until("deleted", within="1m")
    assert lab.hardware() == [theirs]


@pytest.mark.parametrize(("type", "hosts"), [("v6e-8", 1), ("v6e-16", 4)])
def test_a_command_finishes_on_hosts_with_two_networks(lab, type, hosts):
    [node] = lab.ready(accelerator_type=type, command="train", node=TWO_NETWORKS).nodes
    for worker in range(hosts):
        lab.cloud.set_guest_attribute(node.name, "tpuyard/exit", "0", worker)
    assert lab.until("deleted", within="2m").reason == "finished"
    assert len(node.endpoints) == hosts


def test_one_host_with_two_networks_is_no_pod(lab):
    lab.ready(node=TWO_NETWORKS)
    lab.do(commands.act, "bert", "stop")
    lab.until("stopped")
