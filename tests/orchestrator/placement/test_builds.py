"""Once builds have been seen in a pool, an attempt there is read closely only when it may be ready."""

from datetime import timedelta

import pytest

POLL = timedelta(seconds=6)


@pytest.fixture
def lab(make_lab):
    lab = make_lab(poll_interval="6s", sweep_interval="1d")
    lab.cloud.configure(build_seconds=180)
    lab.run("6s")
    return lab


def see_builds(lab, count=3):
    names = [lab.ask(name=f"earlier{index}").name for index in range(count)]
    for name in names:
        lab.until("ready", name)
        lab.delete(name)
    lab.until("deleted", names[-1])


def build(lab, name="bert", **fields):
    """How many reads it took, and how long until it showed as ready."""
    before, began = lab.cloud.calls(), lab.clock.now
    lab.ready(name=name, **fields)
    calls, took = lab.cloud.calls() - before, lab.clock.now - began
    lab.delete(name)
    lab.until("deleted", name)
    return calls.total() - calls["CreateNode"], took


def test_a_build_takes_half_the_reads_and_is_seen_no_later(lab):
    polled_reads, polled_time = build(lab, "first")
    see_builds(lab, 2)
    reads, took = build(lab)
    assert polled_reads >= 30 and reads <= polled_reads / 2
    assert took < polled_time + timedelta(seconds=1)


def test_other_hardware_is_still_read_at_every_poll(lab):
    see_builds(lab)
    lab.cloud.configure(build_seconds=40)
    assert build(lab, accelerator_type="v6e-4")[1] <= timedelta(seconds=40) + POLL


def test_a_build_that_is_quicker_than_any_before_shortens_the_next_wait(lab):
    see_builds(lab)
    lab.cloud.configure(build_seconds=60)
    assert build(lab, "surprise")[1] <= timedelta(seconds=3 * 60)
    assert build(lab)[1] <= timedelta(seconds=60) + POLL


def test_a_build_that_fails_early_is_noticed_long_before_it_was_due(lab):
    see_builds(lab)
    lab.cloud.inject("fail_operation", "CreateNode", seconds=10)
    lab.ask()
    lab.run_until(lambda: lab.events(type="attempt.ended"), within="66s")


def test_after_a_refusal_the_next_is_seen_at_once(lab):
    see_builds(lab)
    lab.cloud.stock_out()
    lab.ask()
    lab.run_until(lambda: len(lab.attempts()) == 2)
    lab.run_until(lambda: len(lab.events(type="attempt.ended")) == 2, within="9s")
