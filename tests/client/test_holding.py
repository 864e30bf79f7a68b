import signal

import httpx
import pytest

from tests.support.lab import ZONE
from tests.support.servers import wait_for
from tpuyard import Yard, errors

WANTED = {"name": "bert", "zones": [ZONE], "ttl": "4h"}
SIGNALS = [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]


class Meddling(httpx.HTTPTransport):
    """Calls `before` or `after` around each call of one method."""

    def __init__(self, method, before=(), after=()):
        super().__init__()
        self.method, self.before, self.after = method, list(before), list(after)

    def handle_request(self, request):
        if request.method == self.method and self.before:
            self.before.pop()()
        response = super().handle_request(request)
        if request.method == self.method and self.after:
            response.read()
            self.after.pop()()
        return response


def sending(number):
    return lambda *_: signal.raise_signal(number)


def refuse():
    raise httpx.ConnectError("refused")


def assert_let_go(yard):
    [tpu] = yard.tpus(all=True)
    assert tpu.reason == "requested"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_an_exception_deletes_it(yard):
    with pytest.raises(ZeroDivisionError), yard.tpu("v6e-8", **WANTED) as tpu:
        assert (tpu.state, tpu.request.heartbeat_timeout) == ("ready", "15m")
        raise ZeroDivisionError
    assert_let_go(yard)


@pytest.mark.parametrize("number, error", SIGNALS)
@pytest.mark.parametrize("moment", ["sending", "unanswered", "waiting", "inside", "deleting"])
def test_a_signal_at_any_moment_deletes_it(yard, number, error, moment):
    interrupt = sending(number)
    transport = {
        "sending": Meddling("POST", before=[interrupt]),
        "unanswered": Meddling("POST", after=[interrupt]),
        "deleting": Meddling("DELETE", before=[interrupt]),
    }.get(moment)
    watcher = interrupt if moment == "waiting" else None
    with pytest.raises(error), Yard(transport=transport).tpu("v6e-8", on_progress=watcher, **WANTED):
        if moment == "inside":
            interrupt()
    assert_let_go(yard)


def test_a_timeout_deletes_it(lab, yard):
    lab.cloud.hold()
    with pytest.raises(errors.WaitTimeout), yard.tpu("v6e-8", timeout=0, **WANTED):
        pytest.fail("it was never ready")
    assert_let_go(yard)


def test_a_taken_name_leaves_that_tpu_alone(lab, yard):
    lab.ask()
    with pytest.raises(errors.Conflict), yard.tpu("v6e-8", **WANTED):
        pytest.fail("the name is taken")
    assert yard.wait_until_ready("bert")


def test_a_name_can_be_used_again_at_once(yard):
    for _ in range(2):
        with yard.tpu("v6e-8", **WANTED):
            pass
    assert len(list(yard.tpus(all=True))) == 2


def test_heartbeats_keep_it_alive_through_a_failure(lab, url, monkeypatch):
    monkeypatch.setattr("tpuyard.holding.SLOWEST_HEARTBEAT", 0.02)
    transport = Meddling("POST", before=[refuse] * 4 + [lambda: None])
    with Yard(transport=transport, patience=0).tpu("v6e-8", heartbeat_timeout="40s", **WANTED) as tpu:
        wait_for(lambda: (lab.clock.now - tpu.ready_at).total_seconds() > 50)
        assert lab.tpu().state == "ready"


def test_a_failed_deletion_is_loud_and_hides_no_error(url, caplog):
    yard = Yard(transport=Meddling("DELETE", before=[refuse] * 6), patience=0)
    with pytest.raises(errors.YardError, match="run `tpuyard rm tpu_"), yard.tpu("v6e-8", **WANTED):
        pass
    with pytest.raises(ZeroDivisionError), yard.tpu("v6e-8", **WANTED | {"name": "other"}):
        raise ZeroDivisionError
    assert "other may not have been deleted" in caplog.text
