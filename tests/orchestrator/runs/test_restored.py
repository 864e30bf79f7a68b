"""A run goes on or ends between a backup and its restore."""

import pytest

from orchestrator.db.database import Database
from orchestrator.ops import backup, resume
from tests.support.lab import ADMIN

SPOT = {"provisioning_model": "spot", "on_preemption": "recreate"}


@pytest.fixture
def back_up(runs, tmp_path):
    return lambda: backup.back_up(runs.lab.context.database, tmp_path / "backup.db")


@pytest.fixture
def restore(runs, tmp_path):
    """Restores and resumes, before any host has called. Returns the risks that the admin was shown."""

    def run(rerun=False):
        lab, url = runs.lab, f"sqlite:///{tmp_path}/restored.db"
        lab.close()
        lab.queue.clear()
        backup.restore(Database(url), tmp_path / "backup.db", lab.clock.now)
        lab.settings = lab.settings.model_copy(update={"database_url": url})
        lab.context = lab.open()
        view = resume.look_at_google(lab.context)
        risks = resume.preview(lab.context, view, rerun).risks
        resume.resume(lab.context, view, ADMIN, rerun)
        return risks

    return run


def starts(runs):
    return sum(len(host.started) for hosts in runs.hosts.by_node.values() for host in hosts)


@pytest.mark.parametrize("rerun", [False, True])
def test_runs_that_left_no_hardware_run_again_only_if_the_admin_says_so(runs, back_up, restore, rerun):
    runs.hosts.options["seconds"] = 20
    runs.ask(name="lr", count=2, parallel=1)
    runs.lab.ask(command="train", zones=["us-east5-a"], accelerator_type="v6e-4")
    back_up()
    runs.lab.run_until(lambda: starts(runs) == 3 and not runs.lab.hardware(), within="30m")

    risks = restore(rerun)

    runs.lab.run("15m")
    assert risks[0].startswith("2 of the sweep lr's runs (admin) may have run since the backup")
    assert risks[1].startswith("The run bert (admin) may have") and (len(risks) > 2) == rerun
    assert {run.reason for run in runs.all()} == {"finished" if rerun else "restored"}
    assert (starts(runs), runs.lab.hardware()) == (6 if rerun else 3, [])


def test_hosts_tell_how_the_runs_that_they_have_had_since_ended(runs, back_up, restore):
    runs.lab.ready()
    (host,) = runs.start(name="first", on="bert")
    runs.ask(name="second", on="bert")
    back_up()
    host.exit(3)
    runs.running("second")[0].exit(0)
    runs.until("succeeded", "second")

    assert restore() == []

    runs.until("succeeded", "second")
    assert (runs.get("first").exit_status, starts(runs)) == (3, 2)


@pytest.mark.parametrize("replaced", [False, True])
def test_a_later_try_is_taken_up_and_not_stopped(runs, back_up, restore, replaced):
    (host,) = runs.start(retries=2, **SPOT)
    back_up()
    runs.lab.cloud.preempt(host.node) if replaced else host.exit(1)
    (host,) = runs.running(tries=2)
    host.exit(1)
    runs.running(tries=3)

    assert restore() == []

    runs.running(tries=3)[0].exit(0)
    assert (runs.until("succeeded").tries, starts(runs)) == (3, 3)
