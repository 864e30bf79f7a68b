import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.simulation.faults import KINDS
from tests.simulation.promises import NO_LEAK, NO_WRONG_DELETE
from tests.simulation.safeguards import SAFEGUARDS, without
from tests.simulation.settling import SETTLES
from tests.simulation.simulation import Failed, Simulation


@pytest.mark.parametrize("seed", range(240))
def test_the_promises_hold(seed):
    Simulation(seed).play()


def test_the_promises_hold_under_every_fault_at_once():
    runs = [Simulation(seed, 40, KINDS).play() for seed in range(3)]
    assert set(sum((run.struck for run in runs), Counter())) == set(KINDS)


@pytest.mark.parametrize("name", SAFEGUARDS)
def test_removing_a_safeguard_breaks_a_promise(name):
    safeguard = SAFEGUARDS[name]
    with without(name), pytest.raises(Failed) as caught:
        for seed in range(100):
            Simulation(seed, 20, safeguard.against).play()
    assert caught.value.promise in (NO_LEAK, NO_WRONG_DELETE, SETTLES), caught.value
    Simulation(seed, 20, safeguard.against).play()


def test_a_failure_replays_exactly_in_another_process():
    with without("ownership"), pytest.raises(Failed) as caught:
        Simulation(1, 20, KINDS).play()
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
