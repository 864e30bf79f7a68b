import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.simulation.faults import KINDS
from tests.simulation.safeguards import SAFEGUARDS, without
from tests.simulation.simulation import Failed, Simulation


@pytest.mark.parametrize("seed", range(40))
def test_the_promises_hold(seed):
    Simulation(seed).play()


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(40, 240))
def test_the_promises_hold_on_more_seeds(seed):
    Simulation(seed).play()


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(3))
def test_the_promises_hold_under_every_fault_at_once(seed):
    Simulation(seed, 40, KINDS).play()


@pytest.mark.thorough
def test_every_kind_of_fault_can_strike():
    unused = list(KINDS)
    for seed in range(30):
        struck = Simulation(seed, 10, ["swaps", "repairs", *unused[:6]]).play().struck
        unused = [kind for kind in unused if kind not in struck]
        if not unused:
            break
    assert not unused


@pytest.mark.thorough
@pytest.mark.parametrize("name", SAFEGUARDS)
def test_removing_a_safeguard_breaks_a_promise(name):
    safeguard = SAFEGUARDS[name]
    with without(name), pytest.raises(Failed) as caught:
        for seed in range(100):
            Simulation(seed, 12, safeguard.against).play()
    assert re.search(safeguard.report, str(caught.value).splitlines()[-2]), caught.value
    Simulation(seed, 12, safeguard.against).play()


def test_a_failure_replays_exactly_in_another_process():
    with without("ownership"), pytest.raises(Failed) as caught:
        Simulation(1, 12, SAFEGUARDS["ownership"].against).play()
    report = str(caught.value)
    replay = report.rpartition("Replay: python ")[2]
    again = subprocess.run(
        f"'{sys.executable}' {replay} --without ownership",
        shell=True,
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
    )
    assert report.startswith("Seed 1,") and len(report.splitlines()) > 10
    assert again.stdout.startswith(report)
    assert again.returncode == 1
