"""The times that a cron expression stands for in a time zone."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from orchestrator.model.clock import LONG_AGO
from orchestrator.model.errors import Invalid


def times_after(cron: str, timezone: str, moment: datetime) -> Iterator[datetime]:
    """A fixed time of day comes once on the day when clocks skip it or repeat it."""
    # cronsim gives that care only to five fields, so it finds the minutes and the seconds are added here.
    seconds = sorted(CronSim(cron, moment).seconds)
    start = (moment - timedelta(minutes=1)).astimezone(ZoneInfo(timezone))
    for minute in CronSim(" ".join(cron.split()[-5:]), start):
        for second in seconds:
            if (time := minute.astimezone(UTC) + timedelta(seconds=second)) > moment:
                moment = time
                yield time


def next_time(cron: str, timezone: str, moment: datetime) -> datetime:
    try:
        return next(times_after(cron, timezone, moment))
    except CronSimError as error:
        raise Invalid(
            {"cron": f"{error}. Write [second] minute hour day month weekday, such as 0 22 * * MON-FRI"}
        ) from None
    except StopIteration:
        raise Invalid({"cron": "names a time that never comes"}) from None


def last_time(cron: str, timezone: str, first: datetime, now: datetime) -> datetime:
    """The latest time from `first`, which is one, to now. It looks back no further than it must."""
    window = timedelta(seconds=1)
    while True:
        since = max(first, now - window)
        passed = list(takewhile(lambda time: time <= now, times_after(cron, timezone, since)))
        if passed or since == first:
            return max(passed, default=first)
        window *= 4


def in_words(cron: str) -> str:
    return CronSim(cron, LONG_AGO).explain()
