"""The engine on real threads, as in a worker. Time is virtual, and a slow call lasts until it is let go."""

import threading
from contextlib import suppress

import pytest
from sqlalchemy.exc import OperationalError
from structlog.testing import capture_logs

from emulator.inprocess import InProcessChannel
from orchestrator.backends.registry import Backends
from orchestrator.background import Background
from orchestrator.db.database import DATABASE_DOWN
from orchestrator.reconcile import engine, step
from orchestrator.reconcile.leases import Lease
from tests.support.lab import ZONE

PATIENCE = 60  # seconds, for a machine that is busy


class Threads:
    """Makes the lab's `work` return once each thread has ended, or is inside a slow call."""

    def __init__(self, lab, exceptions):
        self._lab, self._work, self._exceptions = lab, lab.work, exceptions
        self._changed, self._alive, self.slow_calls = threading.Condition(), 0, []
        lab.context.backends = Backends(lab.settings, InProcessChannel(lab.cloud, self._wait))
        lab.context.background, lab.work = Background(self._spawn), self.work

    def work(self):
        while True:
            self._work()
            with self._changed:
                assert self._changed.wait_for(lambda: self._alive == len(self.slow_calls), PATIENCE)
            if not self._lab.queue:
                return

    def let_go(self):
        """Ends the slow calls that are under way."""
        with self._changed:
            while self.slow_calls:
                self.slow_calls.pop().set()
        self.work()

    def _spawn(self, work):
        def run():
            try:
                with suppress(*DATABASE_DOWN):
                    work()
            except Exception as error:
                self._exceptions.append(error)
            with self._changed:
                self._alive -= 1
                self._changed.notify_all()

        with self._changed:
            self._alive += 1
        threading.Thread(target=run, daemon=True).start()

    def _wait(self, _seconds):
        assert threading.current_thread() is not threading.main_thread(), "A task waits for the network."
        over = threading.Event()
        with self._changed:
            self.slow_calls.append(over)
            self._changed.notify_all()
        over.wait()


@pytest.fixture
def lab(make_lab):
    lab = make_lab(creates_per_minute=10_000, call_timeout="10m", sweep_interval="1d")
    lab.cloud.configure(build_seconds=3, delete_seconds=1)
    return lab


@pytest.fixture
def threads(lab, exceptions):
    threads = Threads(lab, exceptions)
    yield threads
    lab.engine.close()
    lab.cloud.clear_faults()
    threads.let_go()


def slow(lab, method="CreateNode", **which):
    lab.cloud.inject("delay", method, seconds=1, **which)


def ask_together(lab, count):
    """Their wake-ups come in one message, as from the tick."""
    ids = [lab.ask(name=f"tpu{index}").id for index in range(count)]
    lab.queue.clear()
    lab.run_task("provision", *ids)
    lab.work()
    return ids


def verbs(lab, ref="bert"):
    """Of the operations that are stored. Each comes from an answer."""
    return [operation.verb for job in lab.jobs(ref) for operation in job.operations]


def test_a_slow_call_delays_no_other_answer_of_its_batch(lab, threads):
    slow(lab)
    ids = ask_together(lab, 5)
    assert sorted(verbs(lab, each) for each in ids) == [[], *[["create"]] * 4]
    threads.let_go()
    assert [verbs(lab, each) for each in ids] == [["create"]] * 5


def test_a_create_a_delete_and_an_expiry_go_on_while_fifty_zones_hang(lab, threads):
    slow(lab, "*", zone="far-*", times=None)
    for index in range(50):
        lab.ask(name=f"hung{index}", zones=[f"far-west{index + 1}-a"])
    lab.run("4s")
    assert len(threads.slow_calls) >= 100  # a create and a read in each

    for name, ttl in [("deleted", "1h"), ("expired", "10s")]:
        lab.ask(name=name, ttl=ttl)
    lab.until("ready", "deleted", within="5s")
    lab.delete("deleted")
    lab.until("deleted", "deleted", within="3s")
    assert lab.until("deleted", "expired", within="13s").reason == "expired"


def test_more_tpus_than_a_route_takes_are_all_served_and_hold_up_no_delete(lab, threads, monkeypatch):
    monkeypatch.setattr(engine, "CALLS_PER_ROUTE", 3)
    lab.ready(zones=[ZONE])
    slow(lab, times=None)
    ids = ask_together(lab, 8)
    lab.delete()
    lab.until("deleted", within="3s")

    # The clock stands still from here, so it is no tick that gives the others their turn.
    for at_once in (3, 3, 2):
        assert len(threads.slow_calls) == at_once
        threads.let_go()
    assert [verbs(lab, each) for each in ids] == [["create"]] * 8


def test_one_bad_row_does_not_hold_up_its_batch(lab, threads, exceptions, monkeypatch):
    decide = step.decide

    def fail_for_one(snapshot, *rest):
        return 1 / 0 if snapshot.tpu.name == "tpu1" else decide(snapshot, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(step, "decide", fail_for_one)
        ids = ask_together(lab, 3)
    assert [verbs(lab, each) for each in ids] == [["create"], [], ["create"]]
    assert isinstance(exceptions.pop(), ZeroDivisionError)
    lab.until("ready", "tpu1", within="10s")
    assert lab.cloud.calls()["CreateNode"] == 3


def test_an_answer_survives_a_short_outage_of_the_database(lab, threads, monkeypatch):
    def away():
        raise OperationalError("BEGIN", {}, Exception("refused"))

    slow(lab)
    lab.ask()
    lab.work()
    with monkeypatch.context() as patch:
        patch.setattr(lab.context.database, "write", away)
        threads.let_go()
    assert verbs(lab) == []

    with capture_logs() as logs:
        lab.until("ready", within="5s")
    assert verbs(lab) == ["create"]
    assert not [line for line in logs if line["log_level"] == "warning"]


def test_an_outage_of_the_database_between_two_calls_is_no_fault_of_our_own(lab, monkeypatch):
    def away(*_):
        raise OperationalError("UPDATE", {}, Exception("refused"))

    lab.ready(slices=2)
    lab.delete()
    with monkeypatch.context() as patch:
        patch.setattr(Lease, "renew", away)
        lab.work()
    assert "tpuyard's database was away." in lab.tpu().message
    lab.until("deleted")


def test_a_closed_engine_stores_its_answers_and_leaves_the_next_calls_to_another(lab, threads):
    lab.ready(name="going")
    slow(lab)
    slow(lab, "GetNode")
    lab.ask()
    lab.delete("going")
    lab.work()
    assert len(threads.slow_calls) == 2

    lab.engine.close()
    calls = lab.cloud.calls()
    lab.ask(name="late")
    threads.let_go()
    assert (verbs(lab), lab.cloud.calls()) == (["create"], calls)

    lab.context = lab.open()
    lab.until("deleted", "going", within="5s")
    lab.until("ready", "late", within="5s")
