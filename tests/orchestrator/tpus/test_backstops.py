from datetime import timedelta

import pytest
from sqlalchemy import select

from orchestrator.db.tables.backstops import backstops as table
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden, Unavailable
from orchestrator.ops import alarms, backup
from orchestrator.tpus import backstop_queue, backstops, commands
from tests.support.lab import ADMIN
from tpuyard.models.people import Role

QUEUE = "projects/demo/locations/us-east5/queues/tpuyard"
ON = {"backstop_queue": QUEUE, "backstop_account": "reaper@demo.iam.gserviceaccount.com"}
GRACE = timedelta(hours=12)


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", **ON)


def do(lab, command, *args, actor=ADMIN):
    return backstops.commit_removing_tasks(lab.context, lambda tx: command(tx, actor, *args))


def guarded(lab, **fields):
    tpu = lab.ready(**fields)
    lab.step()
    return lab.tpu(tpu.id)


def names(lab):
    return {name.rpartition("/")[2].split("-")[0] for name in lab.hardware()}


def alarm_kinds(lab):
    return [alarm.kind for alarm in lab.read(alarms.current, lab.clock.now, lab.settings)]


def test_with_the_service_dead_all_ends_but_what_was_extended_or_released(lab):
    kinds = {
        "plain": {},
        "queued": {"queued": True},
        "slices": {"queued": True, "slices": 2},
        "spot": {"provisioning_model": "spot", "on_preemption": "recreate"},
        "vm": {"api": "compute", "accelerator_type": "v6e-4"},
        "slice": {"api": "compute", "accelerator_type": "v6e-16"},
    }
    for name, fields in (kinds | {"extended": {}, "released": {}}).items():
        lab.ask(name=name, **fields)
    for name in [*kinds, "extended", "released"]:
        lab.until("ready", name, "30m")
    do(lab, commands.extend, "extended", "2d")
    do(lab, commands.release, "released")
    lab.step()
    lab.ask(name="building")
    lab.work()

    lab.outage("15h")
    assert names(lab) == {*kinds, "extended", "released", "building"}
    lab.outage("7h")
    assert names(lab) == {"extended", "released"}
    assert not lab.cloud.parts()

    for name in [*kinds, "building"]:
        assert lab.until("deleted", name).reason == "expired"
        assert not lab.events(name, "tpu.preempted")
    assert lab.tpu("extended").state == "ready"
    lab.outage("3d")
    assert names(lab) == {"released"}


def test_the_task_follows_the_tpu_and_goes_with_it(lab):
    lab.ask()
    lab.work()
    assert lab.tpu().ends_by > lab.clock.now + timedelta(hours=4 + 1) + GRACE
    lab.until("ready")
    for by in ("1m", "5h"):
        do(lab, commands.extend, "bert", by)
        lab.work()
        (task,) = lab.cloud.tasks()
        assert lab.tpu().ends_by == lab.tpu().expires_at + GRACE
        assert task.at == pytest.approx(lab.tpu().ends_by.timestamp(), abs=1e-3)
    lab.delete()
    assert lab.until("deleted").ends_by is None
    assert not lab.cloud.tasks()
    assert not lab.read(lambda connection: connection.execute(select(table)).all())


def test_without_the_setting_nothing_is_asked_and_once_it_is_set_old_tpus_are_guarded(make_lab):
    lab = make_lab(poll_interval="20s")
    assert guarded(lab).ends_by is None
    assert not [method for method in lab.cloud.calls() if "Task" in method]
    vars(lab.settings).update(ON)
    lab.run_until(lambda: lab.tpu().ends_by)


def test_no_task_for_ever_and_none_before_google_would_take_it(lab):
    assert guarded(lab, name="ever", ttl="never").ends_by is None
    assert guarded(lab, ttl="40d").ends_by is None
    assert not lab.cloud.tasks()
    lab.outage("12d")
    lab.run_until(lambda: lab.tpu().ends_by)


@pytest.mark.parametrize("fault", [{"action": "fail", "code": "PERMISSION_DENIED"}, {"action": "drop_reply"}])
def test_a_failing_queue_holds_up_nothing_and_is_shown_alarmed_and_retried(lab, fault):
    lab.cloud.inject(method="*Task", times=None, **fault)
    lab.ready(name="short")
    lab.delete("short")
    lab.until("deleted", "short")
    assert guarded(lab).ends_by is None
    assert len(lab.events(type="backstop.failed")) == 1
    lab.run_until(lambda: "backstop_failing" in alarm_kinds(lab), "30m")

    lab.cloud.clear_faults()
    lab.run_until(lambda: lab.tpu().ends_by and not alarm_kinds(lab), "2h")
    assert len(lab.cloud.tasks()) == 1


def test_a_release_is_refused_while_the_task_may_be_there(lab, api):
    guarded(lab)
    with pytest.raises(Forbidden):
        do(lab, commands.release, "bert", actor=Actor("ann", Role.MEMBER))
    assert len(lab.cloud.tasks()) == 1
    lab.cloud.inject("drop_reply", "DeleteTask")
    refused = api.post("/tpus/bert/release")
    assert (refused.status_code, "Nothing was changed" in refused.text) == (503, True)
    lab.run_until(lab.cloud.tasks)
    assert lab.tpu().state == "ready"
    assert api.post("/tpus/bert/release").json["state"] == "released"
    assert not lab.cloud.tasks()
    lab.run("2m")
    assert not lab.cloud.tasks()


def test_a_queue_that_never_took_a_task_does_not_block_a_release(lab):
    lab.cloud.inject("fail", "*Task", code="PERMISSION_DENIED", times=None)
    guarded(lab)
    assert do(lab, commands.release, "bert").state == "released"


def test_a_late_extension_answers_only_once_the_old_task_is_gone(make_lab):
    lab = make_lab(poll_interval="20s", backstop_grace="10m", **ON)
    before = guarded(lab, ttl="40m").expires_at
    lab.cloud.inject("fail", "DeleteTask")
    with pytest.raises(Unavailable):
        do(lab, commands.extend, "bert", "1d")
    assert lab.tpu().expires_at == before
    do(lab, commands.extend, "bert", "1d")
    lab.outage("2h")  # before any worker has run
    assert lab.hardware()


def test_a_task_that_would_end_an_extended_tpu_goes_even_without_a_successor(lab):
    guarded(lab)
    lab.cloud.inject("fail", "CreateTask", code="RESOURCE_EXHAUSTED", times=None)
    do(lab, commands.extend, "bert", "1h")
    lab.work()
    assert len(lab.cloud.tasks()) == 1
    do(lab, commands.extend, "bert", "1d")
    lab.work()
    assert not lab.cloud.tasks()
    assert lab.tpu().ends_by is None


def test_downtime_is_given_back_only_up_to_the_backstop(make_lab):
    lab = make_lab(poll_interval="20s", backstop_grace="20m", **ON)
    ends_by = guarded(lab).ends_by
    lab.outage("4h10m")
    lab.run_until(lambda: lab.events(type="tpu.expiring"))
    assert lab.tpu().expires_at == lab.tpu().ends_by == ends_by
    assert lab.until("deleted", within="20m").reason == "expired"


def test_what_the_backstop_may_have_deleted_is_not_extended(make_lab):
    lab = make_lab(poll_interval="20s", backstop_grace="20m", **ON)
    guarded(lab)
    lab.outage("5h")
    with pytest.raises(Unavailable, match="The backstop may have deleted bert"):
        do(lab, commands.extend, "bert", "2h")
    assert lab.until("deleted").reason == "expired"


def test_a_purged_task_is_made_again_and_one_that_landed_late_is_removed(lab):
    lab.cloud.inject("land_late", "CreateTask", seconds=600)
    guarded(lab)
    (task,) = lab.cloud.tasks()
    backstops.CloudTasks(lab.context.backends.rest).delete(task.name)
    lab.run("20m")
    (again,) = lab.cloud.tasks()
    assert (again.name != task.name, again.at) == (True, task.at)


def test_a_restore_removes_the_tasks_and_a_resume_sets_them_after_the_warning(lab, databases, tmp_path):
    guarded(lab)
    backup.back_up(lab.context.database, tmp_path / "backup.db")
    do(lab, commands.extend, "bert", "2d")
    guarded(lab, name="later", ttl="2d")
    lab.outage("1d")
    with databases.empty() as url:
        lab.close()
        lab.settings.database_url = url
        backup.restore(database := backup.Database(url), tmp_path / "backup.db", lab.clock.now)
        database.engine.dispose()
        lab.context = lab.open()
        backstop_queue.remove_all(lab.context)
        lab.run("6m")
        assert not lab.cloud.tasks()
        lab.resume()
        lab.run("2m")
        assert lab.tpu().ends_by >= lab.tpu().expires_at > lab.clock.now
        assert names(lab) == {"bert", "later"}
        lab.close()


def test_a_slice_that_waits_or_whose_run_has_ended_leaves_nothing(lab):
    flex = guarded(lab, api="compute", accelerator_type="v6e-16", provisioning_model="flex_start")
    assert flex.ends_by == flex.expires_at  # which is sooner than its task
    lab.cloud.stock_out()
    lab.ask(name="waiting", api="compute", accelerator_type="v6e-16", max_wait="1h")
    lab.run("1m")
    assert len(lab.hardware()) == 6
    lab.outage("22h")
    assert not lab.hardware()


@pytest.mark.parametrize("fields", [{}, {"provisioning_model": "spot", "on_preemption": "recreate"}])
def test_what_a_task_deleted_has_expired_even_if_google_never_confirmed_that_task(lab, fields):
    lab.ask(**fields)
    lab.cloud.inject("drop_reply", "CreateTask", times=None)
    lab.until("ready")
    lab.step()
    lab.cloud.clear_faults()
    lab.outage("17h")
    assert lab.hardware() == []
    assert lab.until("deleted").reason == "expired"
    assert len(lab.attempts()) == 1
    assert not lab.events(type="tpu.expiring")


def test_a_tpu_that_outlives_its_task_can_still_be_preempted(lab):
    lab.cloud.inject("fail", "CreateTask", error="iam", times=None)
    guarded(lab, provisioning_model="spot")
    lab.outage("17h")
    lab.run("1m")
    lab.cloud.preempt(lab.hardware()[0])
    assert lab.until("deleted").reason == "preempted"
