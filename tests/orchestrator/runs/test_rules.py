"""The rules of a run by themselves: a scene goes in, and the run's state and its hosts' orders come out."""

from dataclasses import replace
from datetime import timedelta

import pytest

from orchestrator.db.tables.records import Phase
from orchestrator.db.tables.runs import HostRecord, RunRecord
from orchestrator.model.resource import Condition
from orchestrator.model.runs import Halt
from orchestrator.runs.rules import ordered, suitability
from orchestrator.runs.rules.scene import Scene
from tests.support.lab import REQUEST
from tests.support.snapshots import CANDIDATES, NOW, SPOT, at, attempt, resource, snapshot
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Node

NODE = Node.model_construct(name="bert-1", state="READY", endpoints=[None, None])


def hardware(phase=Phase.LIVE, condition=Condition.READY, billed=1, **fields):
    return attempt(phase, resource(condition, nodes=(NODE,), billed_nodes=billed), id="att", **fields)


def host(step=None, progress=None, exit_status=None, **fields):
    usual = {"address": "10.0.0.1", "set_up": True, "heard_at": NOW, "try_number": int(bool(step))}
    return usual | fields | {"step": step, "progress": progress, "exit_status": exit_status}


FREE, RUNNING, LOST = host(), host("start", "running"), host("start", "lost")
DONE, FAILED, READY = host("start", "ended", 0), host("start", "ended", 1), host("prepare", "ready")
SILENT = host("start", "running", heard_at=at(-31))
TRYING = {"state": "running", "tries": 1, "hosts": 2, "attempt_id": "att", "since": at(-40)}
FAILING = TRYING | {"halt": Halt(at(-1), "It failed.", failed=True, exit_status=1)}
UP, READ = hardware(), hardware(read_at=NOW)

# fmt: off
CASES = {  # the hardware, the run, its hosts; then its state, tries, spent retries, and the orders
    "all have joined": (UP, {}, [FREE, FREE], "running 1 0: start start"),
    "an upload is unpacked first": (UP, {"workdir": "d"}, [FREE, FREE], "running 1 0: prepare prepare"),
    "by all": (UP, TRYING, [READY, host("prepare", "preparing")], "running 1 0: prepare prepare"),
    "and then all start": (UP, TRYING, [READY, READY], "running 1 0: start start"),
    "one has not joined": (UP, {"since": at(-9)}, [FREE], "waiting 0 0: -"),
    "for too long": (UP, {"since": at(-10)}, [FREE], "failed 0 0: -"),
    "one has the run before": (UP, {}, [FREE, host("stop", "running")], "waiting 0 0: - stop"),
    "under repair": (hardware(condition=Condition.BUSY), {}, [FREE, FREE], "waiting 0 0: - -"),
    "one is done": (UP, TRYING, [DONE, RUNNING], "running 1 0: start start"),
    "all are done": (UP, TRYING, [DONE, DONE], "succeeded 1 0: start start"),
    "one fails": (UP, TRYING, [FAILED, RUNNING], "running 1 0: start stop"),
    "Google is asked before it counts": (UP, FAILING, [FAILED, DONE], "running 1 0: start start"),
    "and then it counts": (READ, FAILING, [FAILED, DONE], "failed 1 1: start start"),
    "a retry": (READ, FAILING | {"retries": 1}, [FAILED, DONE], "running 2 1: start start"),
    "a peer had rebooted": (READ, FAILING, [FAILED, LOST], "running 2 0: start start"),
    "a recent repair": (hardware(disturbed_at=at(-5)), FAILING, [FAILED, DONE], "running 2 0: start start"),
    "an old repair": (hardware(disturbed_at=at(-35), read_at=NOW), FAILING, [FAILED, DONE],
        "failed 1 1: start start"),
    "a stop is never confirmed": (UP, FAILING | {"retries": 1, "halt": Halt(at(-10), "")}, [FAILED, RUNNING],
        "failed 1 0: start stop"),
    "a slice outlives a preemption": (hardware(Phase.REMOVING), TRYING, [LOST, RUNNING],
        "running 1 0: start stop"),
    "until Google has removed it": (hardware(Phase.REMOVING, billed=0), TRYING, [LOST, RUNNING],
        "waiting 1 0: start stop"),
    "one is silent": (UP, TRYING, [RUNNING, SILENT], "failed 1 0: stop stop"),
    "all are silent": (UP, TRYING, [SILENT, SILENT], "running 1 0: start start"),
    "a guest's ttl": (UP, TRYING | {"ttl": "40m", "started_at": at(-40)}, [RUNNING, DONE],
        "failed 1 0: stop start"),
}
# fmt: on


@pytest.mark.parametrize(("hardware", "fields", "hosts", "wanted"), CASES.values(), ids=CASES)
def test_what_becomes_of_a_run(hardware, fields, hosts, wanted):
    run = RunRecord(id="run", name="bert", owner="ada", kind="free", command="x", created_at=NOW, **fields)
    place = {"attempt_id": "att", "tpu_id": "tpu_1", "node": "bert-1", "digest": "", "pinned_at": at(-50)}
    records = [HostRecord(rank=rank, worker=rank, **place, **each) for rank, each in enumerate(hosts)]

    list(ordered.advance(Scene(snapshot(hardware), records, read_asked_at=at(-1)), run))

    orders = " ".join(each.step or "-" for each in records)
    assert f"{run.state} {run.tries} {run.failures}: {orders}" == wanted


@pytest.mark.parametrize(
    ("fields", "candidates", "suits"),
    [
        ({"ttl": "1h", "labels": {"a": "b"}, "command": "other"}, CANDIDATES, True),
        ({}, CANDIDATES[1:], False),
        ({}, [SPOT], False),
        ({}, [replace(CANDIDATES[0], after_seconds=61)], False),
        ({}, [replace(CANDIDATES[0], after_seconds=60)], True),
        ({}, [replace(CANDIDATES[0], runtime_version="other")], False),
        ({}, [replace(CANDIDATES[0], overrides={"network": "other"})], False),
        ({"queued": True}, CANDIDATES, False),
        ({"service_account": "a@b.c"}, CANDIDATES, False),
        ({"internal_ips": True}, CANDIDATES, False),
        ({"node": {"dataDisks": [{"sourceDisk": "d"}]}}, CANDIDATES, False),
        ({"metadata": {"a": "b"}}, CANDIDATES, False),
        ({"startup_script": "other"}, CANDIDATES, False),
    ],
)
def test_which_runs_a_tpu_suits(fields, candidates, suits):
    made, wanted = TpuRequest(**REQUEST), TpuRequest(**REQUEST | fields)
    assert bool(suitability.match(made, CANDIDATES[0], wanted, candidates, timedelta(minutes=1))) == suits


def test_a_new_field_of_a_request_must_match_unless_it_is_named_as_harmless():
    class Later(TpuRequest):
        disk_size: int = 100

    made = Later(**REQUEST)
    for size, suits in (100, True), (500, False):
        wanted = Later(**REQUEST, disk_size=size)
        assert bool(suitability.match(made, CANDIDATES[0], wanted, CANDIDATES, timedelta())) == suits
