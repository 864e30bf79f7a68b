import pytest

from orchestrator.background import Background


def test_a_key_at_its_limit_starts_nothing_more_and_holds_up_no_other():
    waiting, done = [], []
    background = Background(waiting.append)
    for n, key in enumerate(["hung", "hung", "hung", "other"]):
        background.start(key, lambda n=n: done.append(n), limit=2)
    for work in waiting:
        work()
    assert done == [0, 1, 3]


def test_work_that_fails_gives_its_place_back():
    background, done = Background(), []
    with pytest.raises(ZeroDivisionError):
        background.start("zone", lambda: 1 / 0)
    background.start("zone", lambda: done.append(True))
    assert done
