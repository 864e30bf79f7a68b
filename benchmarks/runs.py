"""Runs on local hosts: how soon one starts, how soon its lines arrive, what reuse saves, and 256 hosts.

python -m benchmarks.runs [start lines sweep load] [--seconds 600] [--hosts 256] [--rounds 20]

`start` needs rsync, ssh and sshd. `load` needs about 30 MiB of memory a host.
"""

import argparse
import getpass
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil

from benchmarks.rig import REQUEST, percentile, print_table, spread, wait_for
from emulator.world import Rule, World
from launcher.logs import set_up_logs
from orchestrator.runs import queries
from orchestrator.runs.submit import submit
from tests.support.fake_hosts import HOST_URL, FakeHosts
from tests.support.lab import ADMIN, Lab
from tests.support.processes import Up
from tests.support.servers import free_port
from tpuyard import Yard

HOSTS_OF_A_POD = {4: "v6e-16", 16: "v6e-64", 64: "v6e-256"}
SWEEP, PARALLEL, RUN_SECONDS = 40, 4, 300
REAL_PACE = World(rules=[Rule(build_seconds=(120, 300), delete_seconds=(120, 300))])

# Prints the time, ten times a second.
TICKER = """#!/usr/bin/env perl
use Time::HiRes qw(time sleep);
$| = 1;
my $began = time;
for my $n (1 .. {lines}) {{
    printf "%d %.4f step loss=0.1234 lr=0.0003 tokens/s=123456\\n", $n, time;
    my $wait = $began + $n / 10 - time;
    sleep $wait if $wait > 0;
}}
"""


@contextmanager
def service(hosts):
    """`up` at its default pace, with TPUs that have so many hosts in all, each of which has run a command."""
    size = min(hosts, 64)
    names = [f"pod-{number}" for number in range(hosts // size)]
    with (
        tempfile.TemporaryDirectory() as folder,
        Up(folder, "--local-hosts", "--max-local-hosts", hosts, poll_interval=None) as up,
        Yard(up.url, up.token) as yard,
    ):
        try:
            for name in names:
                up.api.ask(name=name, accelerator_type=HOSTS_OF_A_POD[size])
                yard.wait_for_run(yard.run("true", on=name), timeout=600)
            yield up, yard, names
        finally:
            up.stop()


def milliseconds(seconds):
    return spread([1000 * each for each in seconds])


def tail(seconds):
    return f"{1000 * statistics.median(seconds):.0f} median, {1000 * percentile(seconds, 0.99):.0f} p99"


# From submit to the first line


@contextmanager
def sshd(folder):
    """Yields the ssh command for a server of our own on loopback, whose logins read no profile."""
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # it refuses to start as root without this
    port = str(free_port())
    server = [shutil.which("sshd") or "/usr/sbin/sshd", "-D", "-f", os.devnull, "-h", folder / "host"]
    server += [
        f"-oListenAddress=127.0.0.1:{port}",
        f"-oAuthorizedKeysFile={folder}/user.pub",
        "-oPidFile=none",
    ]
    server += ["-oStrictModes=no", "-oPasswordAuthentication=no", "-oKbdInteractiveAuthentication=no"]
    server += [f"-oSetEnv=HOME={folder}"]
    ssh = ["ssh", "-F", os.devnull, "-p", port, "-i", f"{folder}/user", "-l", getpass.getuser()]
    ssh += [f"-oUserKnownHostsFile={folder}/known", "-oStrictHostKeyChecking=accept-new", "-oBatchMode=yes"]
    ssh += ["-oIdentityAgent=none"]
    with subprocess.Popen(server) as process:
        try:
            wait_for(
                lambda: subprocess.run([*ssh, "127.0.0.1", "true"], capture_output=True).returncode == 0, 10
            )
            yield ssh
        finally:
            process.terminate()


def with_ssh(ssh, code, target):
    """Copies to four hosts side by side, and once all have the code, starts the command on them."""

    def copy(host):
        subprocess.run(
            ["rsync", "-a", "-e", " ".join(ssh), f"{code}/", f"127.0.0.1:{target}-{host}"], check=True
        )

    def run(host):
        command = [*ssh, "-n", "127.0.0.1", f"cd {target}-{host} && sh main.sh"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            assert process.stdout.readline() == b"hello\n"
            return time.perf_counter()

    began = time.perf_counter()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(copy, range(4)))
        return min(pool.map(run, range(4))) - began


def with_tpuyard(up, code, tpu):
    began = time.perf_counter()
    with Yard(up.url, up.token) as yard:
        lines = yard.logs(yard.run("sh main.sh", on=tpu, workdir=code), follow=True)
        arrivals = [time.perf_counter() for line in lines if line == "hello"]
    assert len(arrivals) == 4
    return arrivals[0] - began


def start(options):
    with tempfile.TemporaryDirectory() as name, sshd(Path(name)) as ssh, service(4) as (up, _, [tpu]):
        code, ours, theirs = Path(name, "code"), [], []
        code.mkdir()
        (code / "main.sh").write_text("echo hello\n")
        for round in range(options.rounds):
            for file in range(50):  # new each time, so that neither side can skip the copy
                (code / f"{file}.txt").write_text(os.urandom(10_000).hex())
            theirs.append(with_ssh(ssh, code, f"{name}/copy-{round}"))
            ours.append(with_tpuyard(up, code, tpu))
    return {
        "Submit with 1 MB to the first line, four hosts, ms": milliseconds(ours),
        "The same with rsync and ssh, ms": milliseconds(theirs),
    }


# Lines and hand-overs


def follow(yard, run):
    """Each line's delay. Every host's lines must arrive once and in order."""
    delays, counts = [], Counter()
    for line in yard.logs(run, follow=True):
        if not line.note:
            number, printed_at = line.split()[:2]
            delays.append(time.time() - float(printed_at))
            counts[line.worker] += 1
            assert int(number) == counts[line.worker], line
    return delays


def lines(options):
    with service(4) as (_, yard, [tpu]):
        count = 10 * min(options.seconds, 60)
        delays = follow(yard, yard.run(TICKER.format(lines=count), on=tpu))
        assert len(delays) == 4 * count
        runs = yard.sweep("perl -MTime::HiRes=time -le 'print time'", on=tpu, count=5 * options.rounds)
        yard.wait_for_run(runs[-1])
        times = sorted([float(line) for line in yard.logs(run) if not line.note] for run in runs)
    gaps = [max(later) - max(earlier) for earlier, later in pairwise(times)]
    return {
        "A line printed to that line followed, ms": tail(delays),
        "One run's end to the next one's start, ms": tail(gaps),
    }


# A sweep, on virtual time


@contextmanager
def lab():
    with tempfile.TemporaryDirectory() as folder:
        made = Lab(f"sqlite:///{folder}/tpuyard.db", world=REAL_PACE, host_url=HOST_URL, poll_interval="10s")
        FakeHosts(made, seconds=RUN_SECONDS)
        yield made
        made.close()


def outcome(made, began):
    with made.context.database.read() as connection:
        runs = [queries.run(connection, ADMIN, f"lr-{number + 1}") for number in range(SWEEP)]
    assert all(run.state == "succeeded" for run in runs)
    minutes = (max(run.ended_at for run in runs) - began).total_seconds() / 60
    calls = made.cloud.calls()
    return f"{minutes:.0f}, with {calls['CreateNode'] + calls['CreateQueuedResource']} creates"


def sweep(_):
    request = REQUEST | {"command": "python3 trial.py", "retries": 1}  # with a retry, it waits for an order
    with lab() as made:
        began = made.clock()
        made.do(submit, request | {"name": "lr", "count": SWEEP, "parallel": PARALLEL})
        made.run("10m")
        made.run_until(lambda: not made.cloud.nodes(), "3h")
        reused = outcome(made, began)
    with lab() as made:
        began, names, busy = made.clock(), [f"lr-{number + 1}" for number in range(SWEEP)], []
        while names or busy:
            busy = [name for name in busy if not made.tpu(name).ended_at]
            while names and len(busy) < PARALLEL:
                busy.append(made.ask(**request, name=names.pop()).name)
            made.step()
        fresh = outcome(made, began)
    return {
        f"{SWEEP} runs of 5 minutes on {PARALLEL} TPUs, minutes": reused,
        "The same on fresh TPUs, each after the last one's deletion": fresh,
    }


# Many hosts


def load(options):
    with service(options.hosts) as (up, yard, tpus):
        process, quiet = psutil.Process(up.pid), min(max(options.seconds, 25), 100)  # a host asks every 25 s
        process.cpu_percent()
        time.sleep(quiet)
        idle = process.cpu_percent()

        runs = [yard.run(TICKER.format(lines=10 * options.seconds), on=tpu) for tpu in tpus]
        wait_for(lambda: all(next(yard.logs(run, worker=0), None) for run in runs))
        answers, memory = [], []
        process.cpu_percent()
        until = time.monotonic() + options.seconds
        while time.monotonic() < until:
            began = time.perf_counter()
            up.api.tpu(tpus[0])
            answers.append(time.perf_counter() - began)
            memory.append(process.memory_info().rss / 2**20)
            time.sleep(0.1)
        busy = process.cpu_percent()
        arrived = sum(len(follow(yard, run)) for run in runs)
    thirds = (f"{memory[(len(memory) - 1) * third // 3]:.0f}" for third in range(4))
    return {
        f"{options.hosts} quiet hosts: the service's share of a core": f"{idle:.1f}%",
        f"At 10 lines a second each, for {options.seconds} s: its share of a core": f"{busy:.0f}%",
        "Lines that arrived": f"{arrived:,} of {10 * options.seconds * options.hosts:,}",
        "Its memory at the start and after each third, MiB": ", ".join(thirds),
        "The API's answers meanwhile, ms": tail(answers),
    }


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, lines, sweep, load)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="by default, all")
    parser.add_argument("--seconds", type=int, default=600, help="for which hosts print")
    parser.add_argument("--hosts", type=int, choices=[4, 16, 64, 128, 256], default=256, help="for `load`")
    parser.add_argument("--rounds", type=int, default=20)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    set_up_logs("warning")
    for name in options.parts or parts:
        rows = {measure: {"Result": result} for measure, result in parts[name](options).items()}
        print_table(name, "Measure", rows)
