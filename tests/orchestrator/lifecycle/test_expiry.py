from datetime import timedelta

import pytest

from orchestrator.model.errors import Conflict
from orchestrator.ops import liveness
from orchestrator.scheduling.tick import tick
from orchestrator.tpus import commands


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="30s")


def minutes(length):
    return round(length / timedelta(minutes=1))


@pytest.mark.parametrize(("ttl", "lead"), [("90m", 30), ("20m", 10)])
def test_expiry_follows_one_warning(lab, ttl, lead):
    expires_at = lab.ready(ttl=ttl).expires_at
    tpu = lab.until("deleted", within="2h")

    [warning] = lab.events(type="tpu.expiring")
    [deleting] = lab.events(type="tpu.deleting")
    assert (tpu.reason, tpu.expires_at, lab.hardware()) == ("expired", expires_at, [])
    assert minutes(expires_at - warning.at) == lead
    assert timedelta(0) <= deleting.at - expires_at <= lab.settings.poll_interval


def test_cleared_labels_and_being_stopped_do_not_prevent_expiry(lab):
    lab.cloud.set_labels(lab.ready(ttl="10m").nodes[0].name, {})
    lab.do(commands.act, "bert", "stop")
    lab.until("stopped")
    assert (lab.until("deleted", within="15m").reason, lab.hardware()) == ("expired", [])


def test_an_extension_beats_an_expiry_that_is_already_on_its_way(lab):
    tpu = lab.ready(ttl="10m")
    lab.run("9m")
    lab.clock.now = tpu.expires_at
    tick(lab.context, {})
    assert any(wakeup.task == "advance" for wakeup in lab.queue)

    lab.do(commands.extend, "bert", "1h")
    lab.run("59m")

    assert lab.tpu().state == "ready"
    assert len(lab.events(type="tpu.expiring")) == 2


def test_an_extension_after_the_expiry_began_is_refused(lab):
    lab.ready(ttl="2m")
    lab.until("deleting")
    with pytest.raises(Conflict, match="deleting"):
        lab.do(commands.extend, "bert", "1h")


def test_an_extension_before_it_is_ready_lengthens_the_ttl(lab):
    lab.ask(ttl="1h")
    lab.do(commands.extend, "bert", "30m")
    tpu = lab.until("ready")
    assert minutes(tpu.expires_at - tpu.ready_at) == 90


def test_our_downtime_puts_off_the_expiry_and_restarts_the_heartbeat_clock(lab):
    lab.ready(name="expiring", ttl="90m")
    lab.ready(name="beating", heartbeat_timeout="10m")
    lab.outage("2h")
    back = lab.clock.now

    assert minutes(lab.until("deleting", "beating", within="1h").ready_at - back) < 0
    assert minutes(lab.clock.now - back) == 10
    assert lab.tpu("expiring").state == "ready"
    assert lab.until("deleting", "expiring", within="1h").reason == "expired"
    assert minutes(lab.clock.now - back) == 30


def test_heartbeats_keep_it_and_silence_ends_it(lab):
    lab.ready(heartbeat_timeout="5m")
    for _ in range(3):
        lab.run("4m")
        assert lab.do(commands.heartbeat, "bert").state == "ready"
    assert lab.until("deleted", within="7m").reason == "abandoned"


def test_silence_does_not_count_while_the_web_process_is_down(lab, monkeypatch):
    lab.ready(heartbeat_timeout="5m")
    beat = liveness.beat
    monkeypatch.setattr(liveness, "beat", lambda db, part, *rest: part == "web" or beat(db, part, *rest))
    lab.run("20m")
    assert lab.tpu().state == "ready"


def test_never_means_never(lab):
    assert lab.ready(ttl="never").expires_at is None
    with pytest.raises(Conflict, match="never expires"):
        lab.do(commands.extend, "bert", "1h")
