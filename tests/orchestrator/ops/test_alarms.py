import pytest
from sqlalchemy import select
from structlog.testing import capture_logs

from orchestrator.db.tables.core import events
from orchestrator.db.tables.installation import Part, installation
from orchestrator.ops import alarms, liveness
from tests.support.lab import OTHER_ZONE


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="20s", sweep_interval="10m")


def standing(lab):
    return lab.read(alarms.current, lab.clock.now, lab.settings)


def announced(lab):
    query = select(events.c.type).where(events.c.type.startswith("alarm.")).order_by(events.c.id)
    return lab.read(lambda connection: connection.scalars(query).all())


def test_a_stuck_deletion_is_loud_once_and_is_cleared_when_it_ends(lab):
    tpu = lab.ready()
    lab.cloud.inject("fail", "DeleteNode", times=None)
    lab.delete()
    lab.run("14m")
    assert not standing(lab)
    with capture_logs() as logged:
        lab.run("16m")
    (alarm,) = standing(lab)
    assert (alarm.kind, alarm.tpu_id, lab.tpu().state) == ("deletion_stuck", tpu.id, "deleting")
    assert "admin's bert (bert-" in alarm.message and "Last answer" in alarm.message
    assert [line["kind"] for line in logged if line["log_level"] == "error"] == ["deletion_stuck"]

    lab.cloud.clear_faults()
    lab.cloud.inject("fail_operation", "DeleteNode")
    while lab.tpu().state != "deleted":
        assert standing(lab)
        lab.outage("10m")
        lab.run("30s")
    lab.run_until(lambda: len(announced(lab)) == 2, within="15m")
    assert announced(lab) == ["alarm.deletion_stuck", "alarm.cleared"]
    assert not standing(lab) and not lab.hardware()


def test_a_sweep_that_can_read_no_zone_is_an_alarm_and_one_forbidden_zone_is_not(make_lab):
    lab = make_lab(poll_interval="1m", sweep_interval="10m")
    lab.cloud.configure(zone=OTHER_ZONE, access="forbidden")
    lab.run("35m")
    assert not standing(lab)
    lab.cloud.configure(access="forbidden")
    lab.run_until(lambda: announced(lab), within="61m")
    (alarm,) = standing(lab)
    assert "Permission denied" in alarm.message
    assert announced(lab) == ["alarm.sweep_stopped"]


def test_the_web_process_announces_a_dead_tick(lab):
    lab.run("1m")
    for _ in range(7):
        lab.outage("1m")
        with lab.context.database.write() as connection:
            liveness.beat(connection, Part.WEB, lab.clock(), lab.settings)
        alarms.announce(lab.context)
    assert announced(lab) == ["alarm.tick_stopped"]


def test_a_restart_after_an_outage_announces_nothing(lab):
    lab.run("1m")
    lab.outage("1d")
    assert {alarm.kind for alarm in standing(lab)} == {"tick_stopped", "web_stopped", "sweep_stopped"}
    lab.run("12m")
    assert not announced(lab) and not standing(lab)


def test_a_restore_is_an_alarm_until_it_is_resumed(lab):
    with lab.context.database.write() as connection:
        connection.execute(installation.update().values(restored_at=lab.clock.now))
    assert [alarm.kind for alarm in standing(lab)] == ["restored"]
