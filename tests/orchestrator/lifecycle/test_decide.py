"""What `decide` enforces, whichever rule asks."""

import pytest

from orchestrator.db.tables.records import Phase
from orchestrator.lifecycle.actions import Act
from orchestrator.lifecycle.decide import decide
from orchestrator.lifecycle.reads import LastRead, Read
from orchestrator.lifecycle.teardown import Delete
from orchestrator.lifecycle.wants import Confirm, Event, LookAgain
from orchestrator.model.resource import Condition
from tests.support.snapshots import NOW, at, attempt, in_words, job, snapshot


def decided(want, just_read=None, **fields):
    """The calls and the next look, if a rule wants this for the attempt "ours"."""
    given = snapshot(attempt(Phase.LIVE, Condition.READY, id="ours", **fields))
    given.just_read = just_read
    decision = decide(given, rules=[lambda each: [want(each.live)]])
    return list(in_words(decision.calls)), decision.look_again_at


@pytest.mark.parametrize(
    ("want", "call"),
    [
        (Delete, "Delete"),
        (lambda ours: Act(ours, job("stop")), "Act"),
        (lambda ours: Confirm(ours, lambda: [LastRead(ours)]), "LastRead"),
    ],
)
def test_a_change_needs_a_get_of_its_own_attempt_just_before(want, call):
    assert decided(want) == decided(want, just_read="another") == (["Read"], None)
    assert decided(want, just_read="ours") == ([call], None)


def test_what_a_get_has_just_cleared_goes_before_the_get_of_another_attempt():
    given = snapshot(*(attempt(Phase.REMOVING, Condition.READY, id=id) for id in ("first", "second")))
    given.just_read = "second"
    assert list(in_words(decide(given).calls))[:2] == ["Delete", "Read"]


def test_what_is_unconfirmed_has_no_effect():
    given = snapshot(attempt(Phase.LIVE, Condition.READY, missing=True))
    assert list(in_words(decide(given).calls)) == ["Read"]
    assert (given.tpu.ending, given.attempts[0].phase) == (None, Phase.LIVE)


@pytest.mark.parametrize(
    ("want", "just_read", "retry_at", "expected"),
    [
        (Read, None, at(2), ([], at(2))),
        (Read, None, NOW, (["Read"], None)),
        (Delete, None, at(2), ([], at(2))),
        (Delete, "ours", at(2), ([], at(2))),
        (LastRead, None, at(2), (["LastRead"], None)),
    ],
)
def test_a_call_waits_out_its_attempts_backoff(want, just_read, retry_at, expected):
    assert decided(want, just_read, retry_at=retry_at) == expected


def test_the_earliest_timer_counts():
    rule = lambda _: [LookAgain(at(minutes)) for minutes in (5, 2, 9)]  # noqa: E731
    assert decide(snapshot(), rules=[rule]).look_again_at == at(2)


def test_a_call_that_a_later_rule_outdates_is_dropped():
    def read_while_live(given):
        return [Read(given.live), LookAgain(at(1))] if given.live else []

    def close(given):
        given.attempts[0].phase = Phase.CLOSED
        return []

    decision = decide(snapshot(attempt(Phase.LIVE, Condition.READY)), rules=[read_while_live, close])
    assert (decision.calls, decision.look_again_at) == ([], None)


def test_rules_that_never_settle_are_an_error():
    with pytest.raises(RuntimeError, match="do not settle for tpu_1"):
        decide(snapshot(), rules=[lambda _: [Event("tpu.expiring", "Again.")]])


def test_no_rule_runs_for_a_held_tpu_and_what_was_learned_is_kept():
    learned = Event("call.failed", "No answer.")
    given = snapshot(attempt(Phase.REMOVING, Condition.READY), held=True)
    decision = decide(given, [learned])
    assert (decision.calls, decision.records) == ([], [learned])
