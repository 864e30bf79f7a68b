"""Runs from end to end: the service, the agents and the command line as real processes."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.support.processes import TPUYARD, Up, environment, free_port, wait_for
from tpuyard import Yard

pytestmark = pytest.mark.system

# Notes its start, and counts until it is told that that is enough.
COUNT = """
echo $TPUYARD_RANK >> $NOTES/starts
i=0; until [ -e $NOTES/enough ]; do echo $((++i)); sleep 0.05; done; echo $i lines
"""

OIDC = {"oidc_client_id": "id", "oidc_client_secret": "secret", "oidc_domains": "example.com"}


@pytest.mark.parametrize(
    ("arguments", "settings", "remedy"),
    [
        ([], {"project": "my-project"}, "add --emulator"),
        (["--emulator"], {"TPU_EMULATOR_HOST": f"127.0.0.1:{free_port()}"}, "unset TPU_EMULATOR_HOST"),
        (["--emulator", "--host", "0.0.0.0"], {}, "loopback"),
        (["--emulator"], {"public_url": "http://127.0.0.1"}, "unset TPUYARD_PUBLIC_URL"),
        (["--emulator"], {"host_url": "http://127.0.0.1"}, "unset TPUYARD_HOST_URL"),
        (["--emulator"], {"trusted_proxy": "127.0.0.1"}, "unset TPUYARD_TRUSTED_PROXY"),
        (["--emulator"], OIDC, "OpenID Connect"),
    ],
)
def test_local_hosts_are_refused_where_others_could_run_commands(
    tpuyard, monkeypatch, arguments, settings, remedy
):
    monkeypatch.setattr("launcher.parts.connect", lambda *_, **__: pytest.fail("It was not refused"))
    result = tpuyard("up", "--local-hosts", "--port", 0, *arguments, **settings)
    assert (result.exit_code, remedy in result.output) == (1, True)


@contextmanager
def local(folder, *arguments):
    up = Up(folder, "--local-hosts", *arguments, OUR_OWN="private")
    up.command[up.command.index("--port") + 1] = str(free_port())  # the same after a restart
    with up:
        try:
            yield up
        finally:
            up.stop()  # a kill would leave the commands running


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    """With the TPU `bert`, which has four hosts."""
    with local(tmp_path_factory.mktemp("data")) as up:
        up.api.ask(accelerator_type="v6e-16")
        yield up


@pytest.fixture
def yard(up):
    with Yard(up.url, up.token) as yard:
        yield yard


def command_line(up, *arguments):
    env = environment({"url": up.url, "token": up.token})
    return subprocess.Popen([TPUYARD, *map(str, arguments)], env=env, stdout=subprocess.PIPE, text=True)


def printed(yard, run, **which):
    return [line for line in yard.logs(run, **which) if not line.note]


def agents(up):
    return [child for child in psutil.Process(up.pid).children() if child.status() != psutil.STATUS_ZOMBIE]


def test_a_folder_runs_on_four_hosts_with_its_secret_and_a_clean_environment(up, tmp_path):
    assert "COMMANDS RUN ON THIS MACHINE" in up.output
    up.api.put("/secrets/TOKEN", json={"value": "hunter2-hunter2"}).raise_for_status()
    (tmp_path / "main.sh").write_text('echo "$TPUYARD_RANK $TOKEN ${#TOKEN} ${OUR_OWN-unset}"')

    cli = command_line(
        up, "run", "--on", "bert", "--workdir", tmp_path, "--secret", "TOKEN", "--", "sh", "main.sh"
    )

    assert sorted(cli.communicate(timeout=60)[0].splitlines()) == [
        f"[{n}] {n} *** 15 unset" for n in range(4)
    ]
    assert cli.returncode == 0
    files = [path for path in up.data_dir.rglob("*") if path.is_file()]
    assert [path for path in files if b"hunter2" in path.read_bytes()] == []
    assert "hunter2" not in up.output + str(up.cloud.nodes())


def test_no_line_is_lost_or_doubled_when_the_service_the_agents_and_a_follower_are_killed(up, yard, tmp_path):
    run = yard.run(COUNT, on="bert", env={"NOTES": str(tmp_path)})
    with (
        command_line(up, "logs", run.id, "--follow") as first,
        command_line(up, "logs", run.id, "--follow") as last,
    ):
        first.stdout.readline()
        first.kill()
        followed = last.stdout.readline()
        for kill in (lambda: [agent.kill() for agent in agents(up)], up.restart):
            kill()
            before = len(printed(yard, run))
            wait_for(lambda before=before: len(printed(yard, run)) > before + 20)
        (tmp_path / "enough").touch()
        followed += last.stdout.read()

    assert (yard.wait_for_run(run).tries, sorted((tmp_path / "starts").read_text().split())) == (
        1,
        list("0123"),
    )
    for rank in range(4):
        *numbers, total = lines = printed(yard, run, worker=rank)
        assert numbers == [str(n + 1) for n in range(int(total.split()[0]))]
        assert [line[4:] for line in followed.splitlines() if line.startswith(f"[{rank}] ")] == lines


def test_one_hosts_failure_stops_the_others_before_the_retry(yard, tmp_path):
    command = """
        [ $TPUYARD_TRY = 2 ] && exec cat $NOTES/stopped
        trap 'sleep 0.2; echo stopped >> $NOTES/stopped; exit' TERM
        echo >> $NOTES/up
        [ $TPUYARD_RANK = 2 ] && { until [ $(wc -l < $NOTES/up) = 4 ]; do sleep 0.05; done; exit 7; }
        sleep 60 & wait
    """
    run = yard.wait_for_run(yard.run(command, on="bert", env={"NOTES": str(tmp_path)}, retries=1))
    assert (run.tries, printed(yard, run, worker=2, try_number=2)) == (2, 3 * ["stopped"])


def test_a_flood_of_binary_output_is_cut_visibly_and_keeps_both_ends(yard):
    command = "[ $TPUYARD_RANK = 0 ] || exit 0; echo first; head -c 60000000 /dev/urandom; echo; echo last"
    lines = list(yard.logs(yard.wait_for_run(yard.run(command, on="bert")), worker=0))
    output = [line for line in lines if not line.note]
    assert (output[0], output[-1]) == ("first", "last")
    assert any("left out" in line for line in lines)
    assert sum(map(len, lines)) < 10_000_000


def test_a_cancel_ends_the_processes_and_frees_the_tpu_for_the_next_run(yard):
    run = yard.run(
        "setsid sleep 60 & echo $!; wait" if sys.platform == "linux" else "echo $$; sleep 60", on="bert"
    )
    wait_for(lambda: len(printed(yard, run)) == 4)
    yard.cancel(run)
    yard.wait_for_run(yard.run("true", on="bert"))
    assert not any(psutil.pid_exists(int(pid)) for pid in printed(yard, run))


def test_a_preempted_run_starts_again_on_new_hosts_and_leaves_nothing_behind(up, yard, tmp_path):
    run = yard.run(
        "echo $$; [ $TPUYARD_TRY = 2 ] || sleep 60",
        "v6e-8",
        name="spot",
        zones=["us-east5-b"],
        ttl="1h",
        provisioning_model="spot",
        on_preemption="recreate",
        startup_script=f"touch {tmp_path}/ran",
    )
    [pid] = wait_for(lambda: printed(yard, run))
    up.cloud.preempt(name=up.api.tpu("spot")["nodes"][0]["name"])

    assert yard.wait_for_run(run).tries == 2
    assert not psutil.pid_exists(int(pid))
    assert not (tmp_path / "ran").exists()
    wait_for(lambda: len(list((up.data_dir / "hosts").iterdir())) == len(agents(up)) == 4)


def test_ctrl_c_ends_the_commands_and_only_so_many_hosts_are_up(tmp_path):
    with local(tmp_path, "--max-local-hosts", 2) as up, Yard(up.url, up.token) as yard:
        up.api.ask(name="big", accelerator_type="v6e-16")
        run = yard.run("echo $$; [ $TPUYARD_TRY = 2 ] || sleep 60", "v6e-8", zones=["us-east5-b"], ttl="1h")
        [pid] = wait_for(lambda: printed(yard, run))
        up.printed("(raise --max-local-hosts)")
        assert len(agents(up)) == 1

        assert up.stop(signal.SIGINT) == 0
        assert not psutil.pid_exists(int(pid))

        up.restart()
        assert yard.wait_for_run(run).tries == 2
