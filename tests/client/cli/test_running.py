"""Runs from the command line and the client, against a real `up` whose hosts are real agents."""

import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.examples import DOCS, examples
from tests.support.processes import TPUYARD, Up
from tests.support.servers import wait_for
from tpuyard.errors import RunFailed

pytestmark = pytest.mark.system

ONE_HOST = "--accelerator-type v6e-8 --zone us-east5-b --ttl 1h"


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with Up(tmp_path_factory.mktemp("data"), "--local-hosts") as up:
        yield up


@pytest.fixture
def url(up, monkeypatch):
    monkeypatch.setenv("TPUYARD_URL", up.url)
    monkeypatch.setenv("TPUYARD_TOKEN", up.token)
    return up.url


@pytest.fixture
def hello():
    """The example's folder, with quicker steps."""
    shutil.copytree(DOCS.parent / "examples/hello", "examples/hello")
    script = Path("examples/hello/train.py")
    script.write_text(script.read_text().replace("sleep(0.5)", "sleep(0.03)"))
    return script.parent.resolve()


def started(line):
    return subprocess.Popen([TPUYARD, *shlex.split(line)], stdout=subprocess.PIPE, text=True)


def test_the_readmes_example_streams_four_hosts_and_leaves_no_tpu(cli, hello):
    [line] = re.findall(
        "^tpuyard (run .*)", (DOCS.parent / "README.md").read_text().replace("\\\n", ""), re.M
    )
    printed = cli(line.partition(" #")[0]).stdout.splitlines()
    for rank in range(4):
        first, *steps = [line for line in printed if line.startswith(f"[{rank}] ")]
        assert f"host {rank} of 4" in first and len(steps) == 5
    shown = cli("logs hello --json")
    assert (shown["reason"], shown["run"]["state"], len(shown["log"])) == ("finished", "succeeded", 24)
    assert cli("logs hello").stdout.splitlines() == printed
    assert cli("logs hello --follow --skip 20").stdout.splitlines() == printed[20:]


def test_the_guide_resumes_from_a_checkpoint_sweeps_and_passes_ci(up, cli, yard, hello, monkeypatch):
    monkeypatch.chdir(hello)
    spot, workflow = examples("training.md", "yaml")
    Path("spot.yaml").write_text(spot)
    printed = {}
    for line in "".join(examples("training.md", "console")).splitlines()[2:]:
        line = line.replace("--steps 600", "--steps 60").replace(
            "/tmp/checkpoints", str(hello.parent / "saved")
        )
        if "--follow" in line:
            wait_for((hello.parent / "saved/long.json").exists)
            up.cloud.preempt(name=yard.get("long").nodes[0].name)
        printed[" ".join(line.split()[2:4])] = cli(line.removeprefix("$ tpuyard "), input="hf_x1\n").stdout
    first, second = re.findall(r"\[0\] host 0 of 4 starts at step (\d+)", printed["logs long"])
    assert int(first) == 0 < int(second) and "[3] step 60" in printed["logs long"]
    assert "learning rate of 0.1\n" in printed["logs lr-3"]
    assert len({run.tpu_id for run in yard.runs(sweep="lr")}) <= 2
    job = yaml.safe_load(workflow)["jobs"]["test-on-tpu"]["steps"][-1]["run"].removeprefix("exec tpuyard ")
    token = re.search(r"\S{30,}", printed["tokens create"])[0]
    assert "step 5" in cli(job, env={"TPUYARD_TOKEN": token}).stdout


def test_a_failure_is_retried_and_passes_on_its_status_but_no_secret_or_escape_code(cli):
    cli("secrets set TOKEN", input="hunter2-hunter2\n")
    script = r"""printf '\033[31m%s\033[0m \033]0;x\a\n' "$TPUYARD_TRY $A $TOKEN ${#TOKEN}"; exit 3"""
    result = cli(
        f"run --name bad {ONE_HOST} --env A=1,B=2 --secret TOKEN --retries 1 -- {shlex.quote(script)}", 3
    )
    assert result.stdout.splitlines() == [rf"{number} 1,B=2 *** 15 \x1b]0;x\x07" for number in (1, 2)]
    assert cli("logs bad --try 2").stdout.startswith("2 ")
    assert "no secret ABSENT" in cli(f"run {ONE_HOST} --secret ABSENT -- true", 1).stderr
    cli("rm bad --yes")


def test_a_sweep_fails_if_one_run_does_and_can_be_cancelled(cli):
    result = cli(
        f"run --name s --count 2 --parallel 1 {ONE_HOST} -- 'echo hi; exit $((1 - TPUYARD_INDEX))'", 1
    )
    assert result.stdout == "s-1: hi\ns-2: hi\n" and "1 of 2 runs succeeded" in result.stderr
    cli(f"run --name s --count 2 --parallel 1 {ONE_HOST} --detach -- sleep 1000")
    assert "pass --yes" in cli("cancel s", 1).stderr
    assert [run["state"] for run in cli("cancel s --yes --json")] == ["cancelled"] * 2


def test_the_documented_client_runs(url, yard, hello, capsys):
    [code] = [code for code in examples("client.md", "python") if "yard.run(" in code]
    exec(code, {})
    assert "3 step 5" in capsys.readouterr().out
    tpu = yard.create("held", "v6e-8", zones=["us-east5-b"], ttl="1h").tpu
    with pytest.raises(RunFailed, match="status 1"):
        yard.wait_for_run(yard.run(["false"], on="held"))
    assert yard.get(tpu).state == "ready"
    yard.delete(tpu)


def test_no_line_is_lost_or_doubled_when_the_command_line_is_killed(up, yard, tmp_path):
    script = f"seq 3; until test -e {tmp_path}/go; do sleep 0.02; done; seq 4 6; sleep 1000"
    line = f"run {ONE_HOST} --idempotency-key again -- '{script}'"
    with started(line) as killed:
        assert [killed.stdout.readline() for _ in range(3)] == ["1\n", "2\n", "3\n"]
        killed.kill()
    [run] = yard.runs()
    (tmp_path / "go").touch()
    with started(line) as again:
        assert [int(again.stdout.readline()) for _ in range(6)] == [1, 2, 3, 4, 5, 6]
        again.send_signal(signal.SIGTERM)
    assert (again.returncode, yard.get_run(run).state, yard.get_run(run).tries) == (143, "cancelled", 1)
    assert yard.wait_until_ended(run.tpu_id, timeout=20).reason == "requested"


def test_a_tpu7x_runs_on_its_four_hosts_and_leaves_nothing(up, cli):
    line = "run --name seven --accelerator-type tpu7x-32 --zone us-central1 --ttl 1h -- printenv TPUYARD_RANK"
    assert sorted(cli(line).stdout.splitlines()) == [f"[{rank}] {rank}" for rank in range(4)]
    wait_for(lambda: not up.cloud.parts() and all("/seven-" not in each["name"] for each in up.cloud.nodes()))


def test_a_run_carries_on_when_the_reader_of_its_log_goes(yard):
    line = [TPUYARD, *shlex.split(f"run --name piped {ONE_HOST} -- 'while echo more; do sleep 0.1; done'")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.stdout.close()
        said = process.stderr.read()
    assert (process.returncode, yard.get_run("piped").state) == (1, "running")
    assert "piped carries on" in said and "Traceback" not in said
    yard.cancel("piped")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_also_ends_the_reader_of_its_log_cancels_a_run(yard, number):
    name = f"teed-{number}"
    line = [TPUYARD, *shlex.split(f"run --name {name} {ONE_HOST} -- 'echo begun; sleep 1000'")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert "begun\n" in process.stdout
        process.stdout.close()  # as Ctrl-C does to `tpuyard run ... 2>&1 | tee log`
        process.send_signal(number)
    assert yard.get_run(name).state == "cancelled"


def test_a_run_says_what_became_of_each_tpu(cli):
    Path("code").mkdir()
    assert "a succeeded. Its TPU is deleted." in cli(f"run --name a {ONE_HOST} -- true").stderr
    assert (
        "b is kept for your next run, and bills" in cli(f"run --name b {ONE_HOST} --keep 5m -- true").stderr
    )
    assert "tpuyard run --on b" in cli(f"run --name c {ONE_HOST} --workdir code -- false", 1).stderr
    assert "d-1 stays for 15m" in cli(f"run --name d --count 1 {ONE_HOST} -- false", 1).stderr
    assert "d-1 had already ended" in cli("cancel d").stdout
    cli("rm b d-1 --yes")
