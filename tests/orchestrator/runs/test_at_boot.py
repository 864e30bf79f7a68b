import base64

import pytest

from orchestrator.model.reports import HostReport, NodeReport
from orchestrator.model.resource import last_part
from orchestrator.tpus import commands
from orchestrator.tpus.unit_of_work import unit_of_work
from tests.support.fake_hosts import HOST_URL
from tests.support.runs import Runs
from tpuyard.models.request import TpuChange


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="4s")  # guest attributes are read once a minute


def write(lab, key, value, workers=None, nodes=slice(None)):
    for node in lab.tpu().nodes[nodes]:
        for worker in workers or range(len(node.endpoints)):
            lab.cloud.set_guest_attribute(node.name, f"tpuyard/{key}", str(value), worker)


def report_idle(lab, seconds, ago=0, **where):
    write(lab, "idle", f"{seconds} {int(lab.clock.timestamp()) - ago}", **where)


def test_the_tpu_goes_when_every_host_of_every_slice_has_succeeded(lab):
    lab.ready(command="train", accelerator_type="v6e-16", slices=2)
    write(lab, "output", base64.b64encode("損失 0.1\n".encode()).decode())
    write(lab, "exit", 0, nodes=slice(1))
    write(lab, "exit", 0, workers=[0, 1, 2])
    lab.run("90s")
    assert lab.tpu().state == "ready"

    write(lab, "exit", 0)

    tpu = lab.until("deleted")
    assert (tpu.reason, lab.hardware()) == ("finished", [])
    assert [(result.exit_status, result.output) for result in tpu.results] == [(0, "損失 0.1\n")] * 8


@pytest.mark.parametrize(("keep", "seconds"), [("2m", 120), ("0s", 0)])
def test_a_failure_on_one_host_keeps_the_tpu_for_a_while(lab, keep, seconds):
    lab.ready(command="train", accelerator_type="v6e-16", keep_on_failure=keep)
    write(lab, "exit", 3, workers=[2])

    tpu = lab.until("failed")

    (failed,), (deleting,) = lab.events(type="command.failed"), lab.events(type="tpu.deleting")
    assert seconds <= (deleting.at - failed.at).total_seconds() < seconds + 5
    assert (tpu.reason, lab.hardware()) == ("command_failed", [])
    assert "status 3 on worker 2" in tpu.message


def test_a_kept_tpu_names_no_time_that_an_extension_has_outdated(lab, api):
    lab.ready(command="train", keep_on_failure="15m")
    write(lab, "exit", 3, workers=[0])
    lab.run_until(lambda: lab.tpu().reason == "command_failed")

    message = api.post("/tpus/bert/extend", {"by": "2h"}).json["message"]

    assert "to debug" in message and "15m" not in message


def test_a_failure_that_a_preemption_caused_gets_a_replacement_and_a_new_run(lab):
    first = lab.ready(command="train", provisioning_model="spot", on_preemption="recreate").nodes[0].name
    write(lab, "exit", 143)
    lab.run_until(lambda: lab.events(type="command.failed"))
    lab.cloud.preempt(first)

    lab.run_until(lambda: len(lab.events(type="tpu.ready")) == 2)
    assert lab.tpu().results == []
    write(lab, "exit", 0)
    assert lab.until("deleted").reason == "finished"


def test_a_command_that_failed_is_not_hidden_by_the_expiry(lab):
    lab.ready(command="train", ttl="2m")
    write(lab, "exit", 1)
    assert lab.until("failed").reason == "command_failed"


def test_a_malformed_status_is_no_status(lab):
    lab.ready(command="train")
    write(lab, "exit", "0 or so")
    lab.run("70s")
    assert (lab.tpu().state, lab.tpu().results) == ("ready", [])


def test_the_tpu_is_idle_only_when_every_host_has_lately_said_so(lab):
    lab.ready(idle_timeout="1h", accelerator_type="v6e-16")
    for last_host in ({}, {"seconds": 3599}, {"seconds": 9999, "ago": 600}):
        report_idle(lab, 9999, workers=[0, 1, 2])
        if last_host:
            report_idle(lab, workers=[3], **last_host)
        lab.run("65s")
        assert lab.tpu().state == "ready"

    report_idle(lab, 3600)
    assert lab.until("deleted").reason == "idle"


def test_a_slice_that_cannot_be_read_is_not_idle_on_its_earlier_word(lab):
    lab.ready(idle_timeout="1h", slices=2)
    report_idle(lab, 9999, nodes=slice(1))
    lab.run("65s")

    lab.cloud.inject("fail", "GetGuestAttributes")
    report_idle(lab, 0, nodes=slice(1))
    report_idle(lab, 9999, nodes=slice(1, 2))
    lab.run("65s")

    assert lab.tpu().state == "ready"


def test_a_slice_is_read_again_before_its_earlier_idleness_counts(lab):
    lab.ready(idle_timeout="1h", slices=2)
    report_idle(lab, 9999, nodes=slice(1, 2))
    lab.run("65s")

    report_idle(lab, 9999, nodes=slice(1))
    report_idle(lab, 0, nodes=slice(1, 2))  # somebody has logged in there
    lab.run("65s")

    assert lab.tpu().state == "ready"


def test_a_result_is_found_after_an_outage_and_failed_reads(lab):
    lab.ready(command="train")
    write(lab, "exit", 0)
    lab.outage("1h")
    lab.cloud.inject("fail", "GetGuestAttributes", times=2)
    assert lab.until("deleted").reason == "finished"


def test_hosts_are_not_asked_when_nothing_depends_on_them(lab):
    lab.ready()
    lab.run("70s")
    assert lab.cloud.calls()["GetGuestAttributes"] == 0


def test_a_command_gets_our_script_and_keeps_it_when_metadata_is_replaced(lab):
    request = {"startup_script": "pip install jax", "command": "python3 train.py --resume"}
    node = lab.ready(**request).nodes[0].name

    lab.do(commands.change, "bert", TpuChange(metadata={"a": "b"}))
    lab.run_until(lambda: lab.jobs()[-1].state == "succeeded")

    metadata = lab.context.backends.tpu_api.clients.v2.get_node(name=node).metadata
    assert (metadata["a"], metadata["enable-guest-attributes"]) == ("b", "TRUE")
    assert request["command"] in metadata["startup-script"]


def test_an_owner_is_warned_of_idleness_and_can_keep_the_tpu_by_using_it(lab):
    lab.ready(idle_timeout="1h")
    report_idle(lab, 3000)
    lab.run_until(lambda: lab.events(type="tpu.idle"))
    report_idle(lab, 0)
    lab.run("65s")

    report_idle(lab, 3600)
    assert lab.until("deleted").reason == "idle"
    assert len(lab.events(type="tpu.idle")) == 2


def test_the_output_that_was_last_read_outlives_a_preemption(make_lab):
    runs = Runs(make_lab(poll_interval="20s"), reached=False)
    node = runs.lab.ready(command="train", provisioning_model="spot", on_preemption="recreate").nodes[0].name
    write(runs.lab, "output", base64.b64encode(b"step 9\n").decode())
    runs.lab.run("6m")
    runs.lab.cloud.preempt(node)
    runs.lab.run_until(lambda: runs.get().tries == 2)
    assert runs.log()[0] == "step 9\n"


def test_hosts_that_never_report_are_named_and_given_up_on(make_lab):
    runs = Runs(make_lab(poll_interval="1m"), reached=False)
    runs.lab.ready(command="train", accelerator_type="v6e-16")
    write(runs.lab, "exit", 0, workers=[0])
    assert runs.until("failed", within="50m").message == "Nothing was heard from workers 1, 2 and 3 for 30m."


def test_a_slice_that_has_not_been_read_again_yet_is_not_silent(make_lab):
    runs = Runs(make_lab(poll_interval="4m"), reached=False)  # guest attributes are read once an hour
    tpu = runs.lab.ready(command="train", slices=2)
    runs.lab.run("40m")
    write(runs.lab, "exit", 0)
    first = NodeReport(runs.lab.clock(), {0: HostReport(exit_status=0)})
    with unit_of_work(runs.lab.context) as tx:
        record = tx.lock(tpu.id).tpu
        record.reports = record.reports | {last_part(tpu.nodes[0].name): first}

    assert runs.until("succeeded", within="90m").tries == 1


def test_a_command_starts_at_boot_until_a_host_has_reached_the_address(make_lab):
    runs = Runs(make_lab(poll_interval="20s", host_url=HOST_URL), reached=False)
    runs.ask()
    runs.lab.run_until(runs.hosts.of)
    (host,) = runs.hosts.of()
    host.begin("boot-1")
    host.output = b"live\n"
    runs.lab.run_until(runs.log)
    host.exit(0)
    assert (runs.until("succeeded").tries, runs.log(), host.started) == (1, ["live\n"], [])

    assert runs.start(name="next")[0].started


@pytest.mark.parametrize("seen_late", [False, True])
@pytest.mark.parametrize(("status", "state"), [(0, "succeeded"), (1, "failed")])
def test_hosts_that_a_repair_did_not_reboot_are_reset_once(make_lab, seen_late, status, state):
    runs = Runs(lab := make_lab(poll_interval="20s"), reached=False)
    nodes = lab.ready(command="train", slices=2).nodes
    write(lab, "exit", 1, nodes=slice(1))
    if seen_late:
        runs.until("failed")
    lab.cloud.set_state(nodes[1].name, "REPAIRING", 200)

    lab.run_until(lambda: lab.events(type="job.succeeded"), within="20m")

    write(lab, "exit", status)
    runs.until(state)
    assert [job.kind for job in lab.jobs()].count("reset") == 1


def test_a_late_report_of_an_earlier_boot_changes_nothing(make_lab):
    runs = Runs(make_lab(poll_interval="20s", host_url=HOST_URL), reached=False)
    runs.ask()
    runs.lab.run_until(runs.hosts.of)
    (host,) = runs.hosts.of()
    host.begin("boot-2")
    runs.lab.run_until(lambda: runs.get().tries == 2)
    host.send({"id": "boot-1", "state": "ended", "exit_status": 1})
    runs.lab.run("1m")
    assert runs.get().state == "running"
