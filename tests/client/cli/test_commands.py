import json
import os
import shlex
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support import outsider
from tests.support.examples import examples
from tests.support.lab import ZONE
from tests.support.processes import TPUYARD
from tests.support.servers import wait_for
from tests.support.web import ADMIN_TOKEN
from tpuyard import Yard
from tpuyard.config import login_file

WANTED = f"--accelerator-type v6e-8 --zone {ZONE} --ttl 4h"


def test_the_documented_commands_run(lab, cli, hosts):
    hosts(0, b"42\n")
    for text in examples("cli.md", "yaml"):
        Path(Path(text.split()[1]).name).write_text(text)
    lines = "".join(examples("cli.md", "console")).splitlines()
    printed = {line: cli(line.removeprefix("$ tpuyard ")).stdout for line in lines}
    assert printed["$ tpuyard logs smoke"] == "42\n"
    assert "provisioned" in printed["$ tpuyard hooks try train payload.yaml"]
    assert lab.tpu("smoke").request.command == "python3 -c 'print(6 * 7)'"
    assert lab.tpu("sweep-3").request.labels == {"sweep": "lr-3", "warmup": "no"}
    assert lab.hardware() == []


def test_help_loads_nothing_heavy():
    script = "import sys, tpuyard.cli; tpuyard.cli.main(['-h'], standalone_mode=False); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "Usage" in printed
    assert not {"pydantic", "httpx", "rich", "yaml", "flask"} & set(printed.splitlines()[-1].split())


def test_flags_outrank_the_file(cli):
    Path("boot.sh").write_bytes(b"\xef\xbb\xbfecho hi\r\n")
    flags = "--spot --labels b=2,c=3 --metadata list=x,y --tags a,b --startup-script boot.sh --version v9"
    file = "name: bert\nttl: 1h\nlabels: {a: 1, b: 1}\ninternal_ips: yes\n"
    request = cli(f"create -f - {WANTED} {flags} --no-wait --json", input=file)["request"]
    assert request == request | {
        "ttl": "4h",
        "provisioning_model": "spot",
        "labels": {"a": "1", "b": "2", "c": "3"},
        "metadata": {"list": "x,y"},
        "tags": ["a", "b"],
        "startup_script": "echo hi\n",
        "runtime_version": "v9",
        "internal_ips": True,
    }


def test_a_bad_outcome_is_printed_and_fails(lab, cli):
    lab.cloud.stock_out()
    tpu = cli(f"create bert {WANTED} --max-wait 5s --json", status=1)
    assert (tpu["state"], tpu["reason"]) == ("failed", "no_capacity")
    refused = cli(f"create bert {WANTED.replace('4h', '1:30')}", status=1)
    assert refused.stdout == "" and "ttl: must be a duration" in refused.stderr
    assert "zones: is missing: pass --zone" in cli("create bert", status=1).stderr
    waiting = cli(f"create bert {WANTED} --timeout 0s --json", status=1)
    assert waiting["state"] in ("pending", "provisioning")  # by turns, since the lab's time runs on


def test_a_count_that_meets_a_limit_tells_what_it_made(api, cli):
    member = {"TPUYARD_TOKEN": api.user("frugal", max_chips=16).token}
    made = cli(f"create s {WANTED} --count 4 --json", status=1, env=member)
    assert [tpu["name"] for tpu in made] == ["s-1", "s-2"]


def test_nothing_is_deleted_without_a_yes(lab, cli):
    lab.ask()
    assert "pass --yes" in cli("rm bert", status=1).stderr
    cli("rm bert", status=1, input="n\n")
    cli("rm --label '' --yes", status=2)
    assert not lab.events(type="tpu.deleting")
    assert [tpu["state"] for tpu in cli("rm typo bert --json", status=1, input="Y\n")] == ["deleted"]


def test_a_label_reaches_only_ones_own_tpus(api, cli):
    api.member.ask(name="members", labels={"team": "a"})
    api.member.ask(name="unlabelled")
    api.ask(name="admins", labels={"team": "a"})
    member = {"TPUYARD_TOKEN": api.member.token}

    def names(line, **options):
        return [tpu["name"] for tpu in cli(f"{line} --label team=a --yes --json", **options)]

    assert names("extend 1h", env=member) == ["members"]
    assert names("extend 1h") == ["admins"]
    cli("rm --label team=a --all-owners --yes", status=2, env=member)
    assert names("rm --all-owners") == ["admins", "members"]


def test_a_failed_action_fails_the_command(lab, cli):
    cli(f"create bert {WANTED}")
    lab.cloud.inject("fail", "StopNode", code="PERMISSION_DENIED")
    assert "stop job of bert ended as failed" in cli("stop bert", status=1).stderr


def test_peoples_text_stays_text(lab, cli):
    lab.ask(description="[red]x[/] :smile: \x1b]0;title\x07", metadata={"key": "hunter2"})
    shown = cli("show bert", color=True).stdout
    assert r"[red]x[/] :smile: \x1b]0;title\x07" in shown and "hunter2" not in shown


def test_run_passes_on_the_status_and_output(lab, cli, hosts):
    hosts(3, b"\x1b[31mloss: nan\x1b[0m\r\n")
    result = cli(f"run --name bert {WANTED} -- 'make train | tee log'", status=3)
    assert result.stdout == "loss: nan\n" and "stays for 15m" in result.stderr
    assert (lab.tpu().state, lab.tpu().request.command) == ("ready", "make train | tee log")


def test_run_deletes_its_tpu_on_ctrl_c(lab, cli, monkeypatch):
    monkeypatch.setattr("tpuyard.cli.streaming.Stream._tell", lambda *_: signal.raise_signal(signal.SIGINT))
    lab.cloud.hold()
    cli(f"run --name bert {WANTED} -- sleep 1000", status=130)
    assert lab.tpu().reason == "requested"


def test_ssh_hands_over_to_gcloud(lab, url, tmp_path):
    (tmp_path / "gcloud").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\nexit 7\n')
    (tmp_path / "gcloud").chmod(0o755)
    tpu = Yard().wait_until_ready(lab.ask(slices=2, internal_ips=True))
    line = "ssh me@bert --node 1 --command 'echo $HOME' --plain -- -L 8888:localhost:8888"
    only_ours = os.environ | {"PATH": str(tmp_path), "CLOUDSDK_API_ENDPOINT_OVERRIDES_TPU": url}
    done = subprocess.run([TPUYARD, *shlex.split(line)], env=only_ours, capture_output=True, text=True)
    assert done.returncode == 7, done.stderr
    assert done.stdout.splitlines() == [
        *("compute", "tpus", "tpu-vm", "ssh", f"me@{tpu.nodes[1].name.split('/')[-1]}"),
        *(f"--zone={ZONE}", "--project=demo", "--command=echo $HOME", "--plain", "--internal-ip"),
        *("--", "-L", "8888:localhost:8888"),
    ]


def test_login_checks_the_token_and_keeps_it_private(url, cli, monkeypatch):
    monkeypatch.delenv("TPUYARD_URL")
    monkeypatch.delenv("TPUYARD_TOKEN")
    cli(f"login {url}", status=1, input="wrong\n")
    assert not login_file().exists()
    cli(f"login {url}/", input=f"{ADMIN_TOKEN}\r\n")
    assert stat.S_IMODE(login_file().stat().st_mode) == 0o600
    assert cli("whoami --json")["name"] == "admin"
    cli("logout")
    assert "tpuyard login" in cli("ls", status=1).stderr


def test_the_shell_completes_names(lab, cli):
    lab.ask()
    assert "_TPUYARD_COMPLETE=zsh_complete" in cli("completion zsh").stdout
    typing = {"_TPUYARD_COMPLETE": "bash_complete", "COMP_WORDS": "tpuyard rm b", "COMP_CWORD": "2"}
    assert cli("", env=typing).stdout == "plain,bert\n"


def test_only_dead_strays_are_removed(lab, cli):
    living = outsider.make_node(lab, "living")
    outsider.make_queued(lab, "dead", fails=True)
    wait_for(lambda: [each.state for each in lab.cloud.queued_resources()] == ["FAILED"])
    cli("strays sweep")
    wait_for(lambda: cli("strays ls --dead --json"))
    preview = cli("strays rm --dead", status=1, input="n\n").stderr
    assert "FAILED" in preview and "living" not in preview and len(lab.hardware()) == 2
    cli("strays rm --dead --yes")
    assert lab.hardware() == [living]
    assert cli("strays adopt living --ttl 1h --json")["nodes"][0]["name"] == living


def test_updating_one_condition_of_a_rule_keeps_the_others(cli):
    cli("cleanup-rules create night --cron '0 22 * * *' --action stop --label env=dev")
    match = cli("cleanup-rules update night --older-than 2h --json")["match"]
    assert match == {"labels": {"env": "dev"}, "owner": None, "older_than": "2h"}
    assert cli("cleanup-rules run night --json", input="y\n")["touched"] == 0


@pytest.mark.parametrize(
    "kind, key, fields, change",
    [
        ("users", "name", {"name": "ci@example.com"}, {"max_chips": 8}),
        ("tokens", "id", {"name": "ci"}, {"name": "nightly"}),
        ("offers", "id", {"zone": "us-*"}, {"price": 1.5}),
        ("hooks", "name", yaml.safe_load(examples("cli.md", "yaml")[1]), {"enabled": False}),
    ],
)
def test_saved_things_are_made_changed_and_removed(cli, kind, key, fields, change):
    which = cli(f"{kind} create -f - --json", input=json.dumps(fields))[key]
    cli(f"{kind} update {which} -f -", input=json.dumps(fields | change))
    assert cli(f"{kind} describe {which} --json").items() >= change.items()
    assert which in cli(f"{kind} ls").stdout
    cli(f"{kind} rm {which} --yes")
    cli(f"{kind} show {which}", status=1)


def test_the_other_views_show_what_there_is(cli, hosts):
    hosts(0, b"")
    cli(f"create bert {WANTED}")
    job = cli("jobs bert --json")[0]["id"]
    for line, word in {
        f"job {job}": "/operations/",
        "attempts bert": "live",
        "guest-attributes bert": "exit",
        "heartbeat bert": "is ready",
        "ls --mine": "v6e-8",
        f"accelerator-types v6e-8 --zone {ZONE}": "2x4",
        "spend --csv": '"admin",',
        "callback-secret": "whsec_",
        "service-identity": "@",
        "release bert --yes": "released",
    }.items():
        assert word in cli(line).stdout, line


def test_ssh_names_the_project_by_its_id_where_google_gives_its_number(lab, cli, monkeypatch):
    tpu = Yard().wait_until_ready(lab.ask())
    tpu.nodes[0].name = tpu.nodes[0].name.replace("projects/demo/", "projects/123456789012/")
    monkeypatch.setattr(Yard, "get", lambda *_: tpu)
    assert "--project=demo" in cli("ssh bert --dry-run").stdout.split()
