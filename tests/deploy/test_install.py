"""deploy/install.sh against a stand-in for gcloud, and its files against their own programs' checks."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from emulator.cloud import Cloud
from emulator.server import serve
from launcher import doctor_google
from launcher.environment import load_settings
from tests.support.gcloud import safe_environment
from tests.support.programs import need

DEPLOY = Path(__file__).parents[2] / "deploy"
OPTIONS = (
    "--project my-lab-123 --domain tpus.example.org --region us-east5 --ssh-from 203.0.113.0/24 --compute"
)

# It remembers what was made, and refuses to make it again.
GCLOUD = r"""#!/bin/bash
{ printf '%q ' "$@"; echo; } >> "$FOLDER/calls"
[[ $* == *"${FAILING:-nothing fails}"* ]] && exit 1
case "$*" in
    "projects describe"*) echo 123456789; exit ;;
    "compute instances list"*) [[ -e "$FOLDER/compute instances tpuyard" ]] && echo us-central1-a; exit 0 ;;
    *service-identity*) exit 0 ;;
esac
[[ $* =~ ^([a-z -]+)\ (create|describe)\ (gs://)?([A-Za-z0-9-]+) ]] || exit 0
thing="$FOLDER/${BASH_REMATCH[1]} ${BASH_REMATCH[4]}"
if [[ ${BASH_REMATCH[2]} == create ]]; then
    [[ ! -e $thing ]] && : > "$thing"
else
    [[ -e $thing ]] && echo 203.0.113.7
fi
"""


@pytest.fixture
def install(tmp_path):
    """Runs the script, and gives its result with the calls that it made to gcloud."""
    (tmp_path / "gcloud").write_text(GCLOUD)
    (tmp_path / "gcloud").chmod(0o755)

    def run(options=OPTIONS, **variables):
        (tmp_path / "calls").write_text("")
        env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "FOLDER": str(tmp_path)} | variables
        done = subprocess.run(
            [DEPLOY / "install.sh", *options.split()], env=env, capture_output=True, text=True
        )
        return done, [shlex.split(line) for line in (tmp_path / "calls").read_text().splitlines()]

    return run


def made(calls):
    return [call[: call.index("create") + 2] for call in calls if "create" in call and "tpus" not in call]


def test_a_run_that_failed_is_finished_by_the_next_and_a_third_makes_nothing(install):
    broken, first = install(FAILING="addresses create")
    assert broken.returncode
    assert "addresses" in first[-1]
    done, second = install()
    assert done.returncode == 0, done.stderr
    assert [each for each in made(second) if each in made(first)] == [made(first)[-1]]
    assert "tpus.example.org at 203.0.113.7" in done.stdout
    done, third = install()
    assert (done.returncode, made(third), third[-1][:2]) == (0, [], ["compute", "ssh"])
    assert "is in us-central1-a" in install(f"{OPTIONS} --zone europe-west4-a")[0].stderr


def test_a_dry_run_calls_nothing_and_prints_what_a_first_run_makes(install):
    done, calls = install(f"{OPTIONS} --dry-run")
    printed = [shlex.split(line)[1:] for line in done.stdout.splitlines() if line.startswith("gcloud")]
    assert (done.returncode, calls) == (0, [])
    assert made(printed) == made(install()[1])
    (role,) = (call for call in printed if call[:4] == ["iam", "roles", "create", "tpuyard"])
    assert set(doctor_google.NEEDED) <= set(role[role.index("--permissions") + 1].split(","))


@pytest.mark.parametrize(
    "bad", ["--project My_Lab", "--domain a;b.c", "--zone us-east5", "--region", "--what"]
)
def test_a_bad_option_is_named_before_any_call(install, bad):
    done, calls = install(f"{OPTIONS} {bad}")
    assert (done.returncode, calls) == (2, [])
    assert bad.split()[0] in done.stderr


def test_the_settings_that_it_writes_turn_the_backstop_on(monkeypatch):
    values = {"project": "my-lab-123", "domain": "tpus.example.org", "region": "us-central1"}
    for name, value in re.findall(
        r"^(TPUYARD_\w+)=(.*)", (DEPLOY / "vm/set-up.sh").read_text(), re.MULTILINE
    ):
        monkeypatch.setenv(name, re.sub(r"\$(\w+)", lambda it: values.get(it[1], "who@example.org"), value))
    settings = load_settings()
    assert settings.backstop_queue == "projects/my-lab-123/locations/us-central1/queues/tpuyard"
    assert settings.host_address.startswith("https://tpus.example.org")


def check(program, *arguments, **options):
    command = [need(program, "install Debian's package"), *arguments]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.deploy
def test_shellcheck():
    check("shellcheck", *DEPLOY.rglob("*.sh"))


@pytest.mark.deploy
def test_caddy_takes_its_file(tmp_path):
    arguments = ["validate", "--adapter", "caddyfile", "--config", DEPLOY / "vm/Caddyfile"]
    check("caddy", *arguments, env={"HOME": str(tmp_path)})


@pytest.mark.deploy
def test_systemd_takes_the_units(tmp_path):
    for unit in [*DEPLOY.glob("vm/*.service"), *DEPLOY.glob("vm/*.timer")]:
        # It wants each program to exist.
        (tmp_path / unit.name).write_text(
            re.sub(r"(?<=ExecStart=)\S+", shutil.which("true"), unit.read_text())
        )
    assert "tpuyard" not in check("systemd-analyze", "verify", *tmp_path.iterdir()).stderr


@pytest.mark.deploy
def test_gcloud_parses_every_line(install, tmp_path):
    typo = ["compute", "networks", "create", "a", "--subnet-mood", "auto"]
    calls = [*install()[1], *install()[1], ["storage", "cp", "a.db", "gs://backups/"], typo]
    with serve(Cloud()) as emulator:
        env = safe_environment(emulator.rest_url, tmp_path)
        home = Path(need("gcloud", "see https://cloud.google.com/sdk/docs/install")).resolve().parents[1]
        command = [sys.executable, "-S", Path(__file__).with_name("parse_gcloud.py"), home]
        done = subprocess.run(command, input=json.dumps(calls), env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [typo], done.stderr
