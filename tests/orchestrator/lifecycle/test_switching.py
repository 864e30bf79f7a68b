"""Dev boxes: stopped when idle or at night, and started in the morning. Time begins on a Monday at 9:00."""

import pytest

from orchestrator.model.errors import Invalid
from orchestrator.tpus import commands
from tpuyard.models.request import TpuChange

BOX = {"ttl": "7d", "stop_at": "0 11 * * *", "start_at": "0 12 * * MON-FRI", "timezone": "Europe/Berlin"}


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="2m", sweep_interval="1d")


def switches(lab):
    return [(job.kind, job.state) for job in lab.jobs() if job.kind in ("stop", "start")]


def stopped(lab, **fields):
    lab.ready(**fields)
    lab.do(commands.act, "bert", "stop")
    return lab.until("stopped")


def test_a_members_box_stops_after_a_warning_and_starts_again(lab, api):
    assert api.member.ask(**BOX).status_code == 202
    [node] = lab.until("ready").nodes
    assert "Stopped in us-east5-b until" in lab.until("stopped", within="70m").message
    assert lab.until("ready", within="70m").nodes[0].name == node.name

    events = lab.events(type="tpu.will_stop") + lab.events(type="job.requested")
    assert [f"{event.at:%H:%M}" for event in events] == ["09:45", "10:00", "11:00"]


@pytest.mark.parametrize(("down", "wanted"), [("70m", [("stop", "succeeded")]), ("110m", []), ("3h", [])])
def test_a_missed_stop_is_warned_of_and_dropped_if_the_start_is_near_or_past(lab, down, wanted):
    lab.ready(**BOX)
    lab.outage(down)
    lab.run("10m")
    assert switches(lab) == []
    lab.run("15m")
    assert (switches(lab), len(lab.events(type="tpu.will_stop"))) == (wanted, len(wanted))


def test_a_schedule_can_be_set_and_removed_later(lab):
    lab.ready()
    lab.do(commands.change, "bert", TpuChange(stop_at="20 9 * * *"))
    lab.run_until(lambda: lab.events(type="tpu.will_stop"))
    lab.do(commands.change, "bert", TpuChange(stop_at=None))
    lab.run("25m")
    assert switches(lab) == []


def test_a_start_waits_out_a_stockout(lab):
    stopped(lab, max_wait="6h")
    lab.cloud.stock_out()
    lab.do(commands.act, "bert", "start")
    lab.run_until(lambda: lab.jobs()[-1].tries > 2, within="1h")
    assert "no more capacity" in lab.tpu().message

    lab.cloud.restock()
    lab.until("ready", within="2h")


def test_a_stop_calls_off_a_start_that_waits(lab):
    stopped(lab)
    lab.cloud.stock_out()
    lab.do(commands.act, "bert", "start")
    lab.run_until(lambda: lab.jobs()[-1].error)
    lab.do(commands.act, "bert", "stop")
    lab.until("stopped")
    assert switches(lab)[1:] == [("start", "failed"), ("stop", "succeeded")]


def test_an_idle_box_is_stopped_and_its_old_report_does_not_stop_it_again(make_lab):
    lab = make_lab(poll_interval="4s")
    [node] = lab.ready(idle_timeout="1h", on_idle="stop").nodes
    lab.cloud.set_guest_attribute(node.name, "tpuyard/idle", f"9999 {int(lab.clock.timestamp()) + 60}")
    lab.until("stopped")
    lab.do(commands.act, "bert", "start")
    lab.run("4m")
    assert (lab.tpu().state, len(lab.events(type="tpu.idle"))) == ("ready", 1)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"on_idle": "stop", "accelerator_type": "v6e-32"}, "on_idle: .* a pod"),
        ({"on_idle": "stop", "alternatives": [{"provisioning_model": "spot"}]}, "on_idle: .* spot"),
        ({"stop_at": "0 20 * * *", "queued": True}, "stop_at: .* queued"),
        ({"stop_at": "20:00"}, "stop_at: .* minute hour"),
        ({"start_at": "* * * * * *"}, "start_at: .* minute hour"),
        ({"start_at": "0 8 31 2 *"}, "start_at: must be a time that comes"),
    ],
)
def test_what_could_never_happen_is_refused(lab, fields, words):
    with pytest.raises(Invalid, match=words):
        lab.ask(**fields)


def test_a_change_is_refused_for_hardware_that_cannot_stop(lab):
    lab.ready(provisioning_model="spot")
    with pytest.raises(Invalid, match="spot"):
        lab.do(commands.change, "bert", TpuChange(on_idle="stop"))
