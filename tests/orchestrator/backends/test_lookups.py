import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import timedelta
from itertools import islice

import pytest

from orchestrator.backends import lookups
from orchestrator.model.clock import LONG_AGO
from orchestrator.model.errors import Unavailable

KEEP = timedelta(minutes=1)


@pytest.fixture
def hang(monkeypatch):
    """Calls that wait for this event are slow at once."""
    monkeypatch.setattr(lookups, "SLOW_SECONDS", 0.01)
    answered = threading.Event()
    yield answered
    answered.set()


@pytest.mark.parametrize("questions", [1, 8])
def test_only_a_few_callers_wait_for_a_google_that_hangs(hang, questions):
    desk, calls = lookups.Lookups(), []

    def call():
        calls.append(1)
        return hang.wait(30)

    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(desk.ask, n % questions, call, LONG_AGO, KEEP) for n in range(8)]
        turned_away = list(islice(as_completed(asked, 30), 8 - lookups.MOST_WAITING))
        hang.set()
    assert all(isinstance(each.exception(), Unavailable) for each in turned_away)
    assert [each.result() for each in asked if each not in turned_away] == [True] * lookups.MOST_WAITING
    assert all(desk.ask(n, call, LONG_AGO, KEEP) for n in range(questions))
    assert len(calls) == questions


def test_nobody_waits_for_a_fresh_answer_when_there_is_an_old_one(hang):
    desk = lookups.Lookups()
    desk.ask("zones", lambda: "old", LONG_AGO, KEEP)
    assert desk.ask("zones", lambda: hang.wait(30), LONG_AGO + KEEP, KEEP) == "old"


def test_the_oldest_answer_makes_room(monkeypatch):
    monkeypatch.setattr(lookups, "MOST_KEPT", 2)
    desk = lookups.Lookups()
    for key in "abc":
        desk.ask(key, lambda: "first", LONG_AGO, KEEP)
    assert [desk.ask(key, lambda: "second", LONG_AGO, KEEP) for key in "cba"] == ["first", "first", "second"]
