"""A newcomer's ordinary mistakes get an answer that says what to type."""

import re

import pytest

from emulator.world import World
from tests.support.lab import OTHER_ZONE, ZONE
from tpuyard.cli import SECTIONS, main
from tpuyard.cli.batch import what_it_got

WANTED = f"--accelerator-type v6e-8 --zone {ZONE} --ttl 4h"


@pytest.fixture
def lab(make_lab):
    return make_lab(world=World(strict=True))


@pytest.mark.parametrize(
    ("line", "status", "answer"),
    [
        ("run -- true", 1, "zones: is missing: pass --zone"),
        ("run --detach -- true", 1, "ttl: is missing: pass --ttl"),
        ("run --type v6e-8 -- true", 2, "Write --accelerator-type v6e-8"),
        ("create a --accelerator-type v6e-8 --zone europe --ttl 4h", 1, "  zones: 'europe' is not"),
        ("create a --accelerator-type v6e --zone 'europe-*' --ttl 4h", 1, "Did you mean v6e-"),
        ("status a", 2, "To see a TPU, use `show`"),
        ("kill a", 2, "use `cancel`"),
        ("secrets set TOKEN hunter2", 2, "Give the NAME alone"),
        (f"run {WANTED} --secret TOKEN=hunter2 -- true", 2, "tpuyard secrets set TOKEN"),
        ("offers show trc", 1, "Give its id"),
        ("runs", 0, "No run is waiting or running."),
        ("ssh-config", 0, "You have no ready TPU."),
    ],
)
def test_the_answer_says_what_to_type_and_repeats_no_secret(cli, line, status, answer):
    said = cli(line, status).stderr
    assert answer in said and "hunter2" not in said


def test_a_region_can_be_given_as_such(cli):
    plan = cli("create --accelerator-type v6e-8 --region europe-west4 --ttl 4h --dry-run --json")
    assert OTHER_ZONE in [each["zone"] for each in plan["items"]]


def test_a_plan_says_why_the_first_choice_is_not_first(lab, cli):
    lab.cloud.stock_out(ZONE)
    lab.ready(zones=[ZONE, OTHER_ZONE])

    last = cli(f"create {WANTED} --zone {OTHER_ZONE} --dry-run").stdout.splitlines()[-1]

    assert ZONE in last and last.endswith("Moved back, since it has just said no.")


def test_a_failed_run_that_named_a_local_file_is_told_of_workdir(cli, hosts, tmp_path):
    hosts(2, b"")
    (tmp_path / "train.py").touch()
    run = f"run {WANTED} --keep-on-failure 0s --"

    assert "train.py was not uploaded: pass --workdir" in cli(f"{run} python3 train.py", 2).stderr
    assert "--workdir" not in cli(f"{run} python3 /opt/train.py .", 2).stderr


def test_a_new_hook_says_where_to_send_to(cli, url):
    hook = f"{{name: train, key: id, provision_when: go, template: {{accelerator_type: v6e-8, zones: [{ZONE}]"
    said = cli("hooks create -f -", input=hook + ", ttl: 1h}}").stderr
    assert f"POST {url}/hooks/train" in said


def test_a_refusal_at_a_limit_says_how_to_wait_if_waiting_could_help(api, cli, monkeypatch):
    member = api.user("ci", max_chips=8)
    member.ask(name="first")
    monkeypatch.setenv("TPUYARD_TOKEN", member.token)

    assert "on_limit" in cli(f"create a {WANTED}", 1).stderr
    assert "on_limit" not in cli(f"create a {WANTED.replace('v6e-8', 'v6e-16')}", 1).stderr


def test_ssh_does_not_send_gcloud_to_google_for_an_emulated_tpu(lab, cli, monkeypatch, tmp_path):
    (tmp_path / "gcloud").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    assert "is emulated" in cli(f"ssh {lab.ready().name}", 1).stderr


def test_the_price_of_what_it_got_leaves_out_the_loser_of_a_race(make_lab):
    lab = make_lab(world=World(rules=[{"build_seconds": 3}]))
    lab.cloud.inject("fail", "DeleteNode", times=None)

    tpu = lab.ready(zones=[ZONE, "us-east5-a"], race=2)

    assert tpu.estimated_hourly_cost == 43.2
    assert what_it_got(tpu).endswith("at $21.60 an hour")


def test_a_run_that_is_taken_for_a_tpu_is_pointed_to(lab, cli):
    lab.settings.host_url = "http://127.0.0.1:1"
    cli(f"run --name lr --count 2 --parallel 1 {WANTED} --detach -- true")

    assert "see `tpuyard runs lr-2`" in cli("show lr-2", 1).stderr


def test_show_gives_googles_own_end_as_it_gives_other_times(lab, cli):
    tpu = lab.ready(provisioning_model="flex_start")

    assert re.search(r"ends by +in \w+, even if tpuyard is down", cli(f"show {tpu.name}").stdout)


def test_show_gives_a_schedule_as_it_was_typed(lab, cli):
    tpu = lab.ready(stop_at="0 20 * * *", start_at="0 8 * * MON-FRI")

    assert re.search(r"stop at +0 20 \* \* \*\nstart at +0 8", cli(f"show {tpu.name}").stdout)


def test_a_login_with_a_wrong_token_is_not_told_to_log_in(cli, url):
    assert cli(f"login {url}", 1, input="wrong\n").stderr.endswith(
        "Copy it again, or ask an admin for one.\n"
    )


def test_the_client_alone_says_where_the_services_commands_are(cli, monkeypatch):
    for command in SECTIONS["Run the service"]:
        monkeypatch.delitem(main.commands, command.name)
        assert "only the client is installed" in cli(command.name, 2).stderr


def test_a_payload_that_was_only_tried_is_not_taken_for_a_delivery(cli):
    hook = f"{{name: train, key: id, provision_when: go, template: {{accelerator_type: v6e-8, zones: [{ZONE}]"
    cli("hooks create -f -", input=hook + ", ttl: 1h}}")
    assert "Nothing was done" in cli("hooks try train -", input="{id: 1, go: true}").stderr
