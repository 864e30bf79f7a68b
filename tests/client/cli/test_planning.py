"""Alternatives, the plan and prices at the command line."""

from pathlib import Path

import pytest

from emulator.world import World
from tests.support.lab import OTHER_ZONE, ZONE
from tpuyard.gcloud_ssh import ssh_command


@pytest.fixture
def lab(make_lab):
    return make_lab(world=World(strict=True))


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_create_falls_back_and_every_view_shows_what_it_got(lab, cli):
    lab.cloud.stock_out(OTHER_ZONE)

    said = cli("create bert --accelerator-type v6e-8,v5e-4 --zone 'europe-*' --ttl 4h").stdout

    assert "ready in europe-west4-b" in said and "It got a v5litepod-4 (on_demand) at $6.24 an hour" in said
    assert rows(cli("ls"))[1].startswith("bert v5litepod-4 on_demand europe-west4-b ready")
    assert "accelerator type v5litepod-4 (first choice: v6e-8)" in rows(cli("show bert"))
    assert "v6e-8 on_demand europe-west4-a closed stockout" in rows(cli("attempts bert"))[-1]


def test_ssh_goes_to_the_project_of_the_alternative_that_won(lab):
    lab.cloud.stock_out(ZONE)

    tpu = lab.ready(alternatives=[{"project": "grant", "zones": [OTHER_ZONE]}])

    assert "--project=grant" in ssh_command(tpu)


@pytest.mark.parametrize(
    ("flags", "order"),
    [
        (
            "--accelerator-type v6e-8 --accelerator-type v6e-4 --provisioning-model spot,STANDARD",
            ["v6e-8 spot", "v6e-4 spot", "v6e-8 on_demand", "v6e-4 on_demand"],
        ),
        (
            "--accelerator-type v6e-8 --provisioning-model spot,reserved,flex-start --reservation ours",
            ["v6e-8 spot", "v6e-8 reserved", "v6e-8 flex_start"],
        ),
        (
            "--accelerator-type v6e-8 --spot "
            f"--alternative accelerator-type=v6e-1,zone={ZONE},{OTHER_ZONE},after=5m",
            ["v6e-8 spot", "v6e-1 spot", "v6e-1 spot"],
        ),
    ],
)
def test_alternatives_are_every_type_of_one_model_and_then_of_the_next(cli, flags, order):
    plan = cli(f"create --zone {ZONE} --ttl 4h --dry-run --json {flags}")

    assert [f"{each['accelerator_type']} {each['provisioning_model']}" for each in plan["items"]] == order


@pytest.mark.parametrize("command", ["create bert {}", "run --count 3 --workdir . {} -- true"])
def test_a_dry_run_prints_the_order_the_prices_and_what_was_left_out(api, cli, monkeypatch, command):
    api.post("/offers", {"zone": "us-east5-*", "price": 0.0005})
    monkeypatch.setenv("TPUYARD_TOKEN", api.member.token)
    flags = (
        "--accelerator-type v6e-8 --zone 'us-*' --ttl 4h --alternative accelerator-type=v4-8,zone=us-east5-a"
    )

    printed = rows(cli(command.format(f"{flags} --dry-run")))

    assert printed[1].startswith("1 v6e-8 us-east5-a on_demand $0.004")
    assert printed[3].endswith("Google does not list v4-8 there.")
    assert "v6e-8 us-central1-b on_demand No offer covers it." in printed[printed.index("Left out:") :]
    assert api.items("/tpus", all=True) == api.items("/runs", all=True) == []


def test_a_waiting_tpu_shows_its_place_and_what_it_waits_for(lab, api, cli, monkeypatch):
    member = api.user("ci", max_chips=8)
    member.ask(name="first")
    monkeypatch.setenv("TPUYARD_TOKEN", member.token)
    wanted = f"create bert --accelerator-type v6e-8,v6e-4 --zone {ZONE} --ttl 4h --no-wait"

    assert "max_chips is 8" in cli(wanted, 1).stderr
    cli(f"{wanted} --on-limit wait")

    assert rows(cli("ls"))[1].startswith("bert v6e-8|v6e-4 on_demand - pending limit 1 ci")
    assert "position 1" in rows(cli("show bert"))
    assert "ci's max_chips of 8. It is number 1 in line." in cli("wait bert --timeout 0.01s", 1).stderr


def test_accelerator_types_says_where_and_for_how_much(cli, yard):
    one = rows(cli("accelerator-types v5e-8 --provisioning-model on_demand"))
    assert one[1].startswith("v5litepod-8 us-") and "$9.60" in one[1] and "$12.48" in one[-1]

    several = rows(cli("accelerator-types 'v6e-*' --zone europe-west4"))
    assert several[:2] == [
        "TYPE CHIPS ON DEMAND FLEX START SPOT REGIONS",
        "v6e-1 1 $2.97 $1.35 $1.04 europe-west4",
    ]
    assert "Did you mean v6e-8?" in cli("accelerator-types v6-8", 1).stderr

    (found,) = yard.availability("v6e-8", zone="europe-*", provisioning_model="spot")
    (planned,) = yard.plan("v6e-8", zones=["europe-*"], ttl="1h", provisioning_model="spot").items
    assert (found.zone, found.hourly_cost) == (planned.zone, planned.hourly_cost) == (OTHER_ZONE, 8.32)


def test_the_demos_world_shows_a_fallback_to_another_type(make_lab):
    lab = make_lab(world=World.load(Path(__file__).parents[3] / "emulator/demo.toml"))

    got = lab.ready(zones=["europe-*"], alternatives=[{"accelerator_type": "v5e-8"}]).accelerator_type

    assert got == "v5litepod-8"


def test_accelerator_types_gives_each_generation_one_row(cli):
    table = rows(cli("accelerator-types"))

    assert table[0] == "TYPES ON DEMAND FLEX START SPOT REGIONS" and len(table) == 8
    assert table[-1].startswith("v6e-1 to v6e-256 $2.70 $1.35 ")
    assert table[4].startswith("v4-8 to v4-6144 $3.22 ")  # for a chip, of which a v4-8 has four
    assert len(cli("accelerator-types --json")) > 200


@pytest.mark.parametrize(
    ("address", "why"),
    [
        ("http://localhost:9/x", "its address is not public"),
        ("https://10.0.0.7/x", "its address is not public"),
        ("http://chat.example/x", "it needs https"),
        ("https://chat.example/x", None),
    ],
)
def test_create_accepts_a_callback_that_cannot_arrive_and_says_so(cli, address, why):
    line = f"create bert --accelerator-type v6e-8 --zone {ZONE} --ttl 1h --no-wait --callback-url {address}"

    said = cli(line).stderr

    assert f"will get nothing, since {why}" in said if why else "callback" not in said
    assert address not in said
