import subprocess
import sys
import time

import pytest

from orchestrator.backends.hosts.script import host_metadata
from orchestrator.model.reports import MAX_OUTPUT
from tests.support.host import Host
from tests.support.lab import REQUEST
from tests.support.programs import need
from tests.support.servers import wait_for
from tpuyard.models.request import TpuRequest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="TPU hosts run Linux")


@pytest.fixture
def host(tmp_path):
    with Host(tmp_path) as host:
        yield host


def idle_after(host, uptime):
    host.pass_time(uptime)
    return host.next_report().idle_seconds


def test_a_script_of_the_users_is_left_alone_when_we_need_none():
    assert host_metadata(TpuRequest(**REQUEST)) == {}
    assert host_metadata(TpuRequest(**REQUEST, startup_script="ls")) == {"startup-script": "ls"}


def test_the_output_is_reported_and_then_the_status(host):
    host.boot(command="echo out\r\necho err >&2\r\nexit 3")
    assert host.result() == (3, "out\nerr\n")
    del host.written[[path for path, _ in host.written].index("tpuyard/exit") :]
    assert host.report().output == "out\nerr\n"


def test_output_is_reported_while_the_command_runs(host):
    host.boot(command="echo so far; sleep 60")
    wait_for(lambda: host.report().output == "so far\n")
    assert host.report().exit_status is None


def test_the_command_arrives_untouched(host):
    text = "it's \"$(touch pwned)\" `touch pwned` \\n %s @file 日本語\nEOF\n'"
    host.boot(command=f"cat <<'THE END'\n{text}\nTHE END")
    assert host.result() == (0, f"{text}\n")
    assert list(host.root.rglob("pwned")) == []


def test_only_the_end_of_a_long_output_is_kept(host):
    host.boot(command=r"seq 100000; printf '\0\377end'")
    output = host.result()[1]
    assert len(output) == MAX_OUTPUT
    assert output.endswith("100000\n\0\ufffdend")


@pytest.mark.parametrize(
    "fields",
    [
        {"startup_script": "[[ 1 ]] && echo first > ~+/note; exit 1"},
        {"metadata": {"startup-script": f"\n#!{sys.executable}\nopen('note', 'w').write('first\\n')"}},
    ],
)
def test_the_users_own_script_runs_first(host, fields):
    host.boot(command="cat note", **fields)
    assert host.result() == (0, "first\n")


def test_a_finished_command_is_reported_again_after_a_reboot_but_not_run(host):
    for _ in range(2):
        host.boot(command="echo once >> runs", startup_script="echo boot >> boots")
        assert host.result() == (0, "")
        host.power_off()
    assert (host.home / "runs").read_text() == "once\n"
    assert (host.home / "boots").read_text() == "boot\nboot\n"


@pytest.mark.parametrize(("status", "endpoints"), [(1, "a"), (0, "a,b")])
def test_a_reboot_starts_the_command_again_if_it_failed_or_has_peers(host, status, endpoints):
    host.metadata["attributes/worker-network-endpoints"] = endpoints
    command = f"echo try $TPUYARD_TRY; [ $TPUYARD_TRY = 1 ] && exit {status}; touch again; sleep 60"
    host.boot(command=command)
    assert host.result() == (status, "try 1\n")
    left_at_google = list(host.written)
    host.power_off()
    host.written += left_at_google

    host.boot(command=command)

    wait_for((host.home / "again").exists)
    assert host.next_report().exit_status is None
    wait_for(lambda: (host.root / "var/lib/tpuyard/output").read_text() == "try 1\ntry 2\n")


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, "0 10.0.0.2"),
        (
            {"agent-worker-number": "1", "worker-network-endpoints": "a:1:10.0.0.1,b:2:10.0.0.2"},
            "1 10.0.0.1,10.0.0.2",
        ),
        ({"tpu-env": "TPU_WORKER_ID: '1'\n", "worker-network-endpoints": "vm-a,vm-b"}, "1 vm-a,vm-b"),
        (
            {
                "agent-worker-number": "1",
                "worker-network-endpoints": "a:1:10.0.0.1,b:2:10.0.0.2",
                "tpu-env": "MEGASCALE_NUM_SLICES: '3'\nMEGASCALE_SLICE_ID: '2'\n",
            },
            "5 unknown",
        ),
    ],
)
def test_a_host_learns_its_rank_and_its_peers(host, attributes, expected):
    host.metadata |= {f"attributes/{name}": value for name, value in attributes.items()}
    host.boot(command="echo $TPUYARD_RUN $TPUYARD_RANK ${TPUYARD_HOSTS-unknown}")
    assert host.result() == (0, f"bert {expected}\n")


def test_the_command_has_the_environment_of_a_login_as_set_up_left_it(host):
    setup = """echo 'A="one two"' > ../etc/environment; echo 'export B=three' > .bash_profile"""
    host.boot(command='echo "$A $B $C $PWD"', startup_script=setup, env={"C": "four"})
    assert host.result() == (0, f"one two three four {host.home}\n")


def test_the_command_waits_until_googles_runner_has_run_all_of_its_scripts(host):
    host.put("is-active", "activating")
    host.boot(command="cat note")
    assert host.next_report().exit_status is None
    (host.home / "note").write_text("from startup-script-url")
    host.put("is-active", "inactive")
    assert host.result() == (0, "from startup-script-url")


def test_systemd_accepts_the_unit(host):
    host.boot(idle_timeout="1h")
    unit = host.root / "run/systemd/system/tpuyard-agent.service"
    unit.write_text(unit.read_text().replace("/run/", f"{host.root}/run/"))  # it looks for the program
    verify = [need("systemd-analyze", "apt install systemd"), "verify", unit]
    verdict = subprocess.run(verify, capture_output=True, text=True)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_a_command_that_was_cut_off_runs_again_at_the_next_boot_and_only_then(host):
    command = "echo run >> runs; [ -e rebooted ] || exec /bin/sleep 60"
    host.boot(command=command)
    host.boot(command=command)
    wait_for((host.home / "runs").exists)
    host.power_off()

    (host.home / "rebooted").touch()
    host.boot(command=command)

    assert host.result() == (0, "")
    assert (host.home / "runs").read_text() == "run\nrun\n"


@pytest.mark.parametrize(("cause", "ending"), [("shutdown", "kill $$"), ("preemption", "exit 0")])
def test_a_command_that_a_shutdown_ended_has_no_status(host, cause, ending):
    host.metadata["preempted"] = str(cause == "preemption").upper()
    host.put("is-system-running", "stopping" if cause == "shutdown" else "running")
    host.boot(command=ending, idle_timeout="1h")
    wait_for((host.root / "var/lib/tpuyard/tries/boot-1/result").exists)
    assert host.next_report().exit_status is None


def test_the_status_waits_until_the_output_has_got_through(host):
    host.refused = {"tpuyard/output"}
    host.boot(command="echo done")
    wait_for(lambda: sum(seen.path.endswith("output") for seen in host.server.seen) >= 2)
    assert host.report().exit_status is None
    host.refused = set()
    assert host.result() == (0, "done\n")


def test_an_unused_host_reports_for_how_long(host):
    host.spawn("/bin/sleep", "60")
    host.spawn("sshd: [accepted]", "60", executable="/bin/sleep")
    host.pass_time(100)
    host.boot(idle_timeout="1h")
    assert host.next_report().idle_seconds == 0
    assert idle_after(host, 700) == 600
    assert host.report().reported_at.timestamp() == pytest.approx(time.time(), abs=60)


def log_in(host):
    return host.spawn("sshd: ada@notty", executable="/bin/cat", stdin=subprocess.PIPE)


def open_accel(host):
    with (host.root / "dev/accel0").open("w") as chip:
        return host.spawn("/bin/sleep", "60", stdout=chip)


def open_vfio(host):
    with (host.root / "dev/vfio/0").open("w") as chip:
        return host.spawn("/bin/sleep", "60", stdout=chip)


def leave_behind(host):
    process = host.spawn("/bin/sleep", "60")
    (host.root / f"proc/{process.pid}/cgroup").write_text("0::/user.slice/user-1000.slice/session-4.scope\n")
    return process


@pytest.mark.parametrize("use", [log_in, open_accel, open_vfio, leave_behind])
def test_idleness_counts_from_the_end_of_the_last_use(host, use):
    process = use(host)
    host.boot(idle_timeout="1h")
    host.next_report()
    assert idle_after(host, 5000) == 0
    process.kill()
    process.wait()
    assert idle_after(host, 5060) == 60


def test_work_in_a_detached_tmux_is_use_but_its_bare_prompt_is_not(host):
    tmux = [need("tmux", "apt install tmux"), "-f", "/dev/null", "-S", "tmux.sock"]

    def run(*arguments):
        return subprocess.check_output([*tmux, *arguments], cwd=host.home, text=True)

    pids = run("new-session", "-d", "-P", "-F", "#{pid} #{pane_pid}", "bash --norc").split()
    try:
        run("send-keys", "sh -c 'echo $$ > pid; exec sleep 60'", "Enter")
        pids += wait_for(lambda: (host.home / "pid").exists() and (host.home / "pid").read_text().split())
        for pid in pids:
            host.show(pid)
        host.boot(idle_timeout="1h")
        host.next_report()
        assert idle_after(host, 5000) == 0

        run("send-keys", "C-c")
        wait_for(lambda: not (host.root / f"proc/{pids[-1]}/stat").exists())
        assert idle_after(host, 5060) == 60
    finally:
        run("kill-server")


def test_a_running_command_is_use(host):
    host.boot(command="/bin/sleep 60", idle_timeout="1h")
    host.next_report()
    assert idle_after(host, 5000) == 0
