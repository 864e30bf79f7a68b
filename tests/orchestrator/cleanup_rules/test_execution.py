from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import select

from orchestrator.cleanup_rules import execution, rules
from orchestrator.db.tables.core import events
from orchestrator.db.tables.installation import installation
from orchestrator.model.errors import Conflict
from orchestrator.tpus import commands
from tests.support.lab import ADMIN
from tpuyard.models.cleanup import CleanupRuleChange, NewCleanupRule
from tpuyard.models.request import TpuChange

DEV = {"env": "dev"}


@pytest.fixture
def lab(make_lab):
    """It is 09:00 UTC."""
    return make_lab(poll_interval="30s", sweep_interval="1d")


def add_rule(lab, **fields):
    usual = {"name": "nightly", "cron": "5 9 * * *", "action": "delete", "match": {"labels": DEV}}
    return lab.do(rules.create, NewCleanupRule(**usual | fields))


def last_run(lab):
    return lab.read(rules.get, "nightly").last_run


def test_a_rule_deletes_what_matches_at_its_local_time_and_spares_the_protected(lab):
    add_rule(lab, cron="5 18 * * *", timezone="Asia/Tokyo")
    lab.ask(name="dev", labels=DEV)
    lab.ask(name="kept", labels=DEV, protected=True)
    lab.ask(name="prod", labels={"env": "prod"})
    lab.run("4m30s")
    assert lab.tpu("dev").state == "ready"

    assert lab.until("deleted", "dev", within="2m").reason == "cleanup_rule"
    assert lab.events("dev", "tpu.deleting")[0].actor == "cleanup rule nightly"
    assert not lab.events("dev", "tpu.expiring")
    assert [lab.tpu(name).state for name in ("kept", "prod")] == ["ready", "ready"]


def test_a_rule_fires_once_however_many_workers_run_it(lab):
    add_rule(lab, action="stop")
    lab.ready(labels=DEV)
    lab.clock.now = lab.read(rules.get, "nightly").next_run_at
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: execution.run_rule(lab.context, "nightly"), range(8)))
    lab.until("stopped")
    lab.do(commands.act, "bert", "start")
    lab.run("5m")

    assert [job.kind for job in lab.jobs()] == ["provision", "stop", "start"]
    assert len(lab.read(lambda c: c.execute(select(events).filter_by(type="cleanup_rule.ran")).all())) == 1


def test_a_missed_run_warns_first_and_touches_only_what_matched_at_the_missed_time(lab):
    add_rule(lab, cron="0 10 * * *", match={"labels": DEV, "older_than": "30m"})
    for name in ("old", "saved"):
        lab.ready(name=name, labels=DEV, ttl="never")
    lab.ready(name="relabelled", ttl="never")
    lab.outage("3d50m")  # only the web process is up
    lab.ask(name="young", labels=DEV, ttl="never")
    lab.outage("1h")
    lab.ask(name="later", labels=DEV, ttl="never")
    lab.do(commands.change, "relabelled", TpuChange(labels=DEV))
    lab.outage("3h")

    lab.run("1m")
    (warning,) = lab.events("old", "tpu.expiring")
    assert "will delete this TPU in 30m" in warning.message
    lab.do(commands.change, "saved", TpuChange(protected=True))
    lab.run("28m")
    assert lab.tpu("old").state == "ready"

    lab.until("deleted", "old", within="3m")
    assert {lab.tpu(name).state for name in ("saved", "relabelled", "young", "later")} == {"ready"}
    assert (last_run(lab).touched, last_run(lab).due_at.day) == (1, 10)


def test_an_outage_during_the_warning_brings_a_new_one(lab):
    add_rule(lab)
    lab.ready(labels=DEV, ttl="never")
    for _ in range(2):
        lab.outage("3h")
        lab.run("1m")
    assert (lab.tpu().state, len(lab.events(type="tpu.expiring"))) == ("ready", 2)


def test_changing_a_rule_calls_off_its_late_run(lab):
    add_rule(lab)
    lab.ready(labels=DEV)
    lab.outage("20m")
    lab.run("1m")
    lab.do(rules.change, "nightly", CleanupRuleChange(cron="0 22 * * *"))
    lab.run("6m")
    assert (lab.tpu().state, len(lab.events(type="tpu.expiring"))) == ("ready", 1)


def test_a_crash_between_batches_forgets_no_tpu(lab, monkeypatch):
    add_rule(lab, cron="0 22 * * *")
    ids = [lab.ask(name=f"t{n}", labels=DEV).id for n in range(7)]
    monkeypatch.setattr(execution, "BATCH", 2)
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(lab.context, "wake", lambda wakeup: ids[2] in wakeup.args and 1 / 0)
        execution.run_now(lab.context, ADMIN, "nightly")
    assert [lab.tpu(id).state for id in ids].count("deleting") == 4

    lab.run("2m")
    assert {lab.tpu(id).reason for id in ids} == {"cleanup_rule"}
    assert last_run(lab).touched == 7


def test_stop_skips_what_cannot_be_stopped_and_says_so_once(lab):
    add_rule(lab, cron="0 22 * * *", action="stop")
    lab.ready(labels=DEV)
    lab.ready(name="pod", accelerator_type="v6e-16", labels=DEV)
    lab.ready(name="queued", queued=True, labels=DEV)
    lab.ask(name="waiting", labels=DEV)

    first, second = (execution.run_now(lab.context, ADMIN, "nightly") for _ in range(2))
    assert (first.touched, first.skipped, second.touched) == (1, 3, 0)
    assert [each.name for each in first.first_skipped] == ["pod", "queued", "waiting"]
    (said,) = lab.events("pod", "cleanup_rule.skipped")
    assert "several hosts" in said.message
    lab.until("stopped")


def test_rules_rest_after_a_restore(lab):
    add_rule(lab)
    lab.ready(labels=DEV)
    with lab.context.database.write() as connection:
        connection.execute(installation.update().values(restored_at=lab.clock.now - timedelta(hours=1)))
    lab.run("10m")
    with pytest.raises(Conflict, match="resume"):
        execution.run_now(lab.context, ADMIN, "nightly")
    assert lab.tpu().state == "ready"


def test_a_stop_that_waits_behind_another_job_is_not_asked_for_again(lab):
    add_rule(lab, action="stop")
    lab.ready(labels=DEV)
    lab.do(commands.act, "bert", "simulate-maintenance")
    assert [execution.run_now(lab.context, ADMIN, "nightly").touched for _ in range(2)] == [1, 0]
    assert [job.kind for job in lab.jobs()] == ["provision", "simulate-maintenance", "stop"]


@pytest.mark.parametrize("action", ["delete", "stop"])
def test_a_protected_match_counts_as_skipped(lab, action):
    add_rule(lab, action=action)
    lab.ready(labels=DEV, protected=True)
    lab.ready(name="unrelated", protected=True)

    run = execution.run_now(lab.context, ADMIN, "nightly")

    assert (run.touched, run.skipped, run.first_skipped[0].reason) == (0, 1, "It is protected.")
    lab.run("1m")
    assert lab.tpu().state == "ready"


def test_a_stop_that_fails_counts_as_a_failure(lab):
    add_rule(lab, action="stop")
    for name in ("one", "two"):
        lab.ready(name=name, labels=DEV)
    lab.cloud.inject("fail", "StopNode", code="PERMISSION_DENIED", times=1)

    lab.run("15m")

    run = last_run(lab)
    assert (run.touched, run.stopping, run.failed) == (1, 0, 1)
    (failure,) = run.first_failed
    assert (lab.tpu(failure.id).state, failure.reason) == ("ready", lab.jobs(failure.id)[-1].error)
    assert len(lab.read(lambda c: c.execute(select(events).filter_by(type="cleanup_rule.failed")).all())) == 1


def test_a_stop_that_fails_after_the_next_run_began_is_counted_there(lab):
    add_rule(lab, cron="0 22 * * *", action="stop")
    lab.ready(labels=DEV)
    lab.cloud.inject("fail", "StopNode", code="PERMISSION_DENIED")
    assert [execution.run_now(lab.context, ADMIN, "nightly").stopping for _ in range(2)] == [1, 1]
    lab.run("2m")
    assert (last_run(lab).touched, last_run(lab).stopping, last_run(lab).failed) == (0, 0, 1)
