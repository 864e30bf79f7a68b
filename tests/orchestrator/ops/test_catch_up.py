"""Our own downtime, and a clock that jumps, cost the owner nothing."""

from contextlib import contextmanager
from datetime import timedelta

import pytest

from emulator.cloud import Cloud
from emulator.world import World
from orchestrator.ops import alarms, liveness
from orchestrator.tpus import commands
from tpuyard.models.fields import parse_duration

MINUTE = timedelta(minutes=1)


@pytest.fixture
def web_down(monkeypatch):
    @contextmanager
    def down():
        beat = liveness.beat
        with monkeypatch.context() as patch:
            patch.setattr(liveness, "beat", lambda db, part, *rest: part == "web" or beat(db, part, *rest))
            yield

    return down


def warned(lab, ttl):
    lab.ready(ttl=ttl)
    lab.run_until(lambda: lab.events(type="tpu.expiring"), within=ttl)


def test_an_outage_after_the_warning_leaves_time_to_extend(lab):
    warned(lab, "30s")
    lab.outage("5m")
    lab.run("12s")

    assert len(lab.events(type="tpu.expiring")) == 2
    lab.do(commands.extend, "bert", "1h")
    lab.run("2m")
    assert lab.tpu().state == "ready"


@pytest.mark.parametrize(("used", "outage", "left"), [(20, "5m", 10), (20, "3h", 30), (0, "3h", 30)])
def test_the_time_lost_is_given_back_up_to_a_whole_warning(make_lab, used, outage, left):
    lab = make_lab(poll_interval="20s")
    warned(lab, "1h")
    lab.run(f"{used}m")
    lab.outage(outage)
    back = lab.clock.now

    tpu = lab.until("deleting", within="1h")
    assert tpu.reason == "expired" and len(lab.events(type="tpu.expiring")) == 2
    assert (left - 1) * MINUTE <= lab.clock.now - back <= 31 * MINUTE
    assert tpu.expires_at <= lab.clock.now
    if outage == "5m":
        assert lab.clock.now - back < 12 * MINUTE


def test_an_outage_before_the_warning_changes_nothing(make_lab):
    lab = make_lab(poll_interval="20s")
    expires_at = lab.ready(ttl="1h").expires_at
    lab.outage("20m")
    assert lab.until("deleted", within="1h").expires_at == expires_at
    assert len(lab.events(type="tpu.expiring")) == 1


@pytest.mark.parametrize("before_the_warning", [False, True])
def test_nothing_expires_while_the_web_part_is_down(make_lab, web_down, before_the_warning):
    lab = make_lab(poll_interval="10s")
    lab.ready(ttl="4m") if before_the_warning else warned(lab, "4m")
    with web_down():
        lab.run("20m")
        assert lab.tpu().state == "ready"
        assert [each for each in lab.read(alarms.current, lab.clock.now, lab.settings) if "web" in each.kind]
    back = lab.clock.now

    assert lab.until("deleting").reason == "expired"
    assert lab.clock.now - back >= MINUTE
    assert lab.events(type="tpu.expiring")[-1].at >= back


@pytest.mark.parametrize("queued", [False, True])
def test_downtime_in_the_middle_of_a_search_does_not_use_up_the_wait(lab, queued):
    lab.cloud.stock_out()
    lab.ask(max_wait="2m", queued=queued)
    lab.run("20s")
    lab.outage("1h")
    lab.run("20s")
    lab.cloud.restock()
    lab.until("ready")


def test_a_search_still_ends_after_downtime(lab):
    lab.cloud.stock_out()
    lab.ask(max_wait="2m")
    lab.run("20s")
    lab.outage("1h")
    assert lab.until("failed", within="3m").reason == "no_capacity"


@pytest.fixture
def step_back(lab):
    """Sets the service's clock back, while Google's goes on."""
    steps = []
    lab.cloud = Cloud(World(history=True), now=lambda: lab.clock.timestamp() + sum(steps))
    lab.close()
    lab.context = lab.open()

    def step(by):
        steps.append(parse_duration(by).total_seconds())
        lab.clock.now -= parse_duration(by)

    return step


@pytest.mark.parametrize("by", ["5m", "1h"])
class TestAClockThatStepsBack:
    def test_delays_no_create(self, lab, step_back, by):
        lab.ready(name="first")
        step_back(by)
        lab.ask()
        lab.until("ready", within="30s")

    def test_delays_no_build(self, lab, step_back, by):
        lab.ask()
        lab.run("2s")
        step_back(by)
        lab.until("ready", within="30s")

    def test_hides_no_preemption(self, lab, step_back, by):
        [node] = lab.ready(provisioning_model="spot").nodes
        step_back(by)
        lab.cloud.preempt(node.name)
        assert lab.until("deleted", within="1m").reason == "preempted"

    def test_delays_no_repeat_of_a_delete(self, lab, step_back, by):
        lab.ready()
        lab.cloud.inject("fail", "DeleteNode")
        lab.delete()
        lab.work()
        step_back(by)
        lab.until("deleted", within="1m")

    def test_delays_no_probe_of_a_zone_that_was_out(self, lab, step_back, by):
        lab.cloud.stock_out()
        lab.ask()
        lab.run("20s")
        step_back(by)
        lab.cloud.restock()
        lab.until("ready", within="2m")

    def test_leaves_a_name_with_the_tpu_that_has_it_now(self, lab, step_back, by):
        lab.until("deleted", lab.do(commands.delete, lab.ready().id).tpu.id)
        step_back(by)
        second = lab.ready()
        assert lab.delete("bert").tpu.id == second.id

    def test_keeps_jobs_in_order(self, lab, step_back, by):
        lab.ready()
        lab.do(commands.act, "bert", "stop")
        step_back(by)
        lab.do(commands.act, "bert", "start")
        lab.run("30s")
        assert (lab.tpu().state, lab.cloud.calls()["StartNode"]) == ("ready", 1)
        assert lab.delete().job.kind == "teardown"

    def test_hides_no_end_of_a_command(self, lab, step_back, by):
        [node] = lab.ready(command="train").nodes
        lab.run("40s")
        step_back(by)
        lab.cloud.set_guest_attribute(node.name, "tpuyard/exit", "0")
        assert lab.until("deleted", within="1m").reason == "finished"
