"""The manual's first steps, for a newcomer and for an admin."""

from pathlib import Path

import pytest

from emulator.world import World
from tests.support.examples import DOCS, examples


@pytest.fixture
def lab(make_lab):
    return make_lab(world=World.load(DOCS.parent / "emulator/demo.toml"))


def follow(cli, page):
    lines = "".join(examples(page, "console")).splitlines()
    return [cli(line.removeprefix("$ tpuyard ")).stdout for line in lines]


def test_the_first_steps_fall_back_to_the_second_type(lab, cli):
    plan, created, *_ = follow(cli, "start.md")

    assert "v6e-8" in plan.splitlines()[1] and "It got a v5litepod-8" in created
    assert lab.hardware() == []


def test_an_admins_steps_keep_a_member_inside_a_grant(cli):
    Path("defaults.yaml").write_text(examples("people.md", "yaml")[0])
    token = follow(cli, "people.md")[1].split()[-1]
    as_ada = {"TPUYARD_TOKEN": token}

    assert "$0.00 an hour" in cli("create a --accelerator-type v4-8 --zone us-central2-b", env=as_ada).stdout
    assert "No offer" in cli("create b --accelerator-type v6e-8 --zone us-east5-b", 1, env=as_ada).stderr
