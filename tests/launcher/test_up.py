"""`tpuyard up` as a real process."""

import json
import re
import resource
import signal
import sqlite3
import stat
from contextlib import closing

import httpx
import psutil
import pytest

from emulator.cloud import Cloud
from emulator.server import serve
from emulator.world import World
from orchestrator.reconcile.engine import CALLS_PER_ROUTE
from tests.support.processes import QUICK_WORLD, REQUEST, Api, Process, Up, run, wait_for

pytestmark = pytest.mark.system

MIB = 2**20
HUNG_ZONE = "europe-west4-a"

on_linux = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux's prlimit")


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(
        tmp_path_factory.mktemp("up") / "data",
        creates_per_minute=1000,
        poll_interval="0.5s",
        call_timeout="10m",
    ) as started:
        wait_for(started.api.is_ready)
        yield started


def test_the_printed_link_carries_the_admins_token(up):
    assert up.printed(r"Sign in +(\S+)") == f"{up.url}/sign-in?token={up.token}"
    assert up.api.get("/me").json()["name"] == "admin"


def test_an_emulator_without_local_hosts_says_that_no_command_will_run(up):
    assert "--local-hosts" in up.printed(r"Hosts +(.*)")


def test_the_demo_needs_no_checkout_for_its_world_its_hosts_and_its_backstop(tmp_path):
    with Process("demo", "--port", 0, "--data-dir", tmp_path, poll_interval="0.2s") as demo:
        assert "ON THIS MACHINE" in demo.printed(r"Hosts +(.*)")
        api = Api(**json.loads((tmp_path / "server.json").read_text()))
        api.ask(zones=["europe-west4-a"])
        demo.printed("(no more capacity)")
        api.ask(name="other")
        wait_for(lambda: api.tpu("other")["ends_by"])
        assert demo.stop() == 0


def test_the_data_folder_is_private(up):
    assert stat.S_IMODE(up.data_dir.stat().st_mode) == 0o700
    assert [file.name for file in up.data_dir.iterdir() if file.stat().st_mode & 0o077] == []


def test_a_second_one_leaves_the_folder_alone(up):
    second = run("up", "--emulator", "--port", 0, "--data-dir", up.data_dir)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "is in use by another tpuyard" in second.stderr


def test_logs_name_the_tpu_and_its_job_and_hold_no_secret(up):
    secrets = {"metadata": {"key": "hush-1"}, "startup_script": "echo hush-2"}
    accepted = up.api.post("/tpus", json=REQUEST | secrets).json()
    up.api.until("ready")
    line = wait_for(lambda: next((line for line in up.logs if line["event"] == "tpu.ready"), None))
    assert (line["tpu_id"], line["job_id"]) == (accepted["tpu"]["id"], accepted["job"]["id"])
    assert not re.search(f"hush|{up.token}|celery", json.dumps(up.logs))


def test_a_hooks_secret_in_the_query_stays_out_of_the_log(up):
    hook = {"name": "events", "secret": "hush-3", "key": "run", "provision_when": "go"}
    up.api.post("/hooks", json=hook | {"template": {k: v for k, v in REQUEST.items() if k != "name"}})
    address = up.api.base_url.join("/hooks/events")
    with httpx.Client(trust_env=False) as sender:
        replies = [sender.post(address, params={"access_token": token}) for token in ("hush-3", "hush-4")]
    assert [reply.status_code for reply in replies] == [200, 401]
    up.api.delete("/hooks/events")
    wait_for(lambda: any(line["event"] == "hook.removed" for line in up.logs))
    assert "hush" not in json.dumps(up.logs)


def test_a_zone_that_hangs_with_a_hundred_requests_holds_up_no_other(up):
    up.cloud.inject(action="hang", zone=HUNG_ZONE, times=None)
    before = up.cloud.calls().get("CreateNode", 0)
    waiting = [up.api.ask(name=f"hung-{n}", zones=[HUNG_ZONE]) for n in range(100)]
    up.api.ask(name="elsewhere")
    up.api.until("ready", "elsewhere")
    up.api.delete("/tpus/elsewhere")
    up.api.until("deleted", "elsewhere")
    # The first calls still hang, so it was no time-out that made room for all this.
    assert up.cloud.calls()["CreateNode"] - before == CALLS_PER_ROUTE + 1
    for tpu in waiting:
        up.api.post(f"/tpus/{tpu['id']}/release")


@on_linux
@pytest.mark.parametrize(
    ("body", "status"),
    [
        pytest.param(lambda: b" " * (MIB + 1), 413, id="just too large"),
        pytest.param(lambda: b" " * (50 * MIB), 413, id="far too large"),
        pytest.param(lambda: iter([b" " * MIB] * 3), 413, id="too large, in chunks"),
        pytest.param(lambda: b"[" * (MIB - 1), 400, id="deep"),
        pytest.param(lambda: b'{"ttl": %s}' % (b"9" * 900_000), 400, id="a long number"),
        pytest.param(lambda: json.dumps(REQUEST | {"zones": ["x"] * 200_000}), 422, id="many faults"),
        pytest.param(lambda: json.dumps(dict.fromkeys(map(str, range(60_000)), 0)), 422, id="many fields"),
    ],
)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(up, body, status):
    """The system would kill the process past the CPU time, and refuse it memory past the size."""
    process = psutil.Process(up.pid)
    caps = {
        resource.RLIMIT_DATA: process.memory_info().data + 200 * MIB,
        resource.RLIMIT_CPU: int(sum(process.cpu_times()[:2])) + 5,
    }
    before = {kind: resource.prlimit(up.pid, kind) for kind in caps}
    try:
        for kind, cap in caps.items():
            resource.prlimit(up.pid, kind, (cap, before[kind][1]))
        reply = up.api.post("/tpus", content=body(), headers={"Content-Type": "application/json"})
    finally:
        for kind, limits in before.items():
            resource.prlimit(up.pid, kind, limits)
    assert (reply.status_code, reply.headers["Content-Type"]) == (status, "application/problem+json")
    assert len(reply.content) < 100_000


def test_a_restart_after_kill_9_finishes_every_create_and_delete(tmp_path, database_url):
    with Up(tmp_path, database_url=database_url, call_timeout="2s") as up:
        api, cloud, token = up.api, up.cloud, up.token
        for name in ("going", "unsent-delete"):
            api.ask(name=name)
            api.until("ready", name)
        cloud.configure(delete_seconds=3)
        api.delete("/tpus/going")
        cloud.hold()
        api.ask(name="building")
        wait_for(lambda: {"CREATING", "DELETING"} <= {node["state"] for node in cloud.nodes()})
        cloud.configure(delete_seconds=0.2)
        cloud.inject(action="hang", method="DeleteNode")
        cloud.inject(action="hang", method="CreateNode")
        api.delete("/tpus/unsent-delete")
        api.ask(name="unsent-create")
        wait_for(lambda: cloud.calls()["CreateNode"] >= 4 and cloud.calls()["DeleteNode"] >= 2)

        up.restart()
        up.cloud.release()
        kept = [up.api.until("ready", name)["nodes"][0]["name"] for name in ("building", "unsent-create")]
        for name in ("going", "unsent-delete"):
            up.api.until("deleted", name)
        assert [node["name"] for node in up.cloud.nodes()] == kept
        assert up.token == token


def test_sigterm_waits_for_the_answer_to_a_call_and_stores_it(tmp_path):
    with Up(tmp_path, admin_token="chosen-by-the-admin") as up:
        up.cloud.inject(action="delay", method="CreateNode", seconds=1)
        up.api.ask()
        wait_for(lambda: up.cloud.calls().get("CreateNode"))
        assert up.stop() == 0
        assert up.token == "chosen-by-the-admin"
        assert up.token not in up.output
    with closing(sqlite3.connect(tmp_path / "tpuyard.db")) as database:
        assert database.execute("SELECT verb FROM operations").fetchall() == [("create",)]


@on_linux
def test_a_full_disk_gives_503_and_does_no_damage(tmp_path):
    cloud = Cloud(World.load(QUICK_WORLD))
    with serve(cloud) as server, Up(tmp_path, world=None, TPU_EMULATOR_HOST=server.address) as up:
        full = (tmp_path / "tpuyard.db-wal").stat().st_size + MIB // 2
        usual = resource.prlimit(up.pid, resource.RLIMIT_FSIZE, (full, resource.RLIM_INFINITY))
        replies = [up.api.post("/tpus", json=REQUEST | {"name": f"n{n}"}) for n in range(30)]
        accepted = [reply.json()["tpu"]["name"] for reply in replies if reply.status_code == 202]
        assert {reply.status_code for reply in replies} == {202, 503}
        assert "full" in replies[-1].json()["detail"]
        assert up.api.tpu(accepted[0])  # reading goes on

        resource.prlimit(up.pid, resource.RLIMIT_FSIZE, usual)
        up.api.ask(name="after")
        up.api.until("ready", "after")
        assert {tpu["name"] for tpu in up.api.get("/tpus").json()["items"]} == {*accepted, "after"}
        assert up.stop(signal.SIGINT) == 0
        with pytest.raises(httpx.ConnectError):
            up.api.is_ready()
    with closing(sqlite3.connect(tmp_path / "tpuyard.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
