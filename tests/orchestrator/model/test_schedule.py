from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest

from orchestrator.model.errors import Invalid
from orchestrator.model.schedule import last_time, next_time, times_after


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def berlin(cron, after, count):
    """Each time is worked out afresh from the one before, as the service does it."""
    times = [utc(after)]
    for _ in range(count):
        times.append(next_time(cron, "Europe/Berlin", times[-1]))
    return [f"{time:%d %H:%M:%S}" for time in times[1:]]


@pytest.mark.parametrize(("seconds", "shown"), [("", "00"), ("15 ", "15")])
def test_a_time_that_the_clocks_skip_or_repeat_comes_once(seconds, shown):
    spring = berlin(f"{seconds}30 2 * * *", "2030-03-29T12:00", 3)
    assert spring == [f"30 01:30:{shown}", f"31 01:00:{shown}", f"01 00:30:{shown}"]
    autumn = berlin(f"{seconds}30 2 * * *", "2030-10-25T12:00", 3)
    assert autumn == [f"26 00:30:{shown}", f"27 00:30:{shown}", f"28 01:30:{shown}"]


def test_the_repeated_hour_does_not_bring_back_a_time_that_has_passed():
    assert berlin("30 2 * * *", "2030-10-27T01:10", 1) == ["28 01:30:00"]


def test_an_hourly_rule_keeps_its_pace_through_the_repeated_hour():
    assert berlin("0 * * * *", "2030-10-26T23:30", 3) == ["27 00:00:00", "27 01:00:00", "27 02:00:00"]


def test_seconds_lead():
    times = islice(times_after("*/20 * * * * *", "UTC", utc("2030-01-01T00:00:25")), 3)
    assert [f"{time:%M:%S}" for time in times] == ["00:40", "01:00", "01:20"]


@pytest.mark.parametrize(
    "cron",
    [
        "",
        "* * * *",
        "* * * * * * *",
        "61 * * * *",
        "60 * * * * *",
        "0 0 30 2 *",
        "0 0 31 2,4 *",
        "0 0 */30 2 1#5",
    ],
)
def test_an_impossible_cron_is_refused(cron):
    with pytest.raises(Invalid, match="cron"):
        next_time(cron, "UTC", utc("2030-01-01T00:00"))


@pytest.mark.parametrize(
    ("cron", "last"),
    [
        ("* * * * * *", "2031-01-01T09:30"),
        ("0 22 * * *", "2030-12-31T22:00"),
        ("0 22 1 1 *", "2030-01-01T22:00"),
    ],
)
def test_the_last_missed_time_is_found_after_a_long_outage(cron, last):
    now = utc("2031-01-01T09:30") + timedelta(milliseconds=1)
    assert last_time(cron, "UTC", utc("2030-01-01T22:00"), now) == utc(last)
