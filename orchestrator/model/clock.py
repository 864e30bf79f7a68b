"""Time and chance. Both are passed in, so that the same code runs on virtual time."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from random import Random

Clock = Callable[[], datetime]

LONG_AGO = datetime(1970, 1, 1, tzinfo=UTC)


def real_time() -> datetime:
    return datetime.now(UTC)


def backoff(failures: int, first: timedelta, longest: timedelta, random: Random) -> timedelta:
    """The wait after the nth failure in a row: it doubles, with jitter to break up crowds."""
    doubled = first.total_seconds() * 2 ** min(max(failures - 1, 0), 40)
    return timedelta(seconds=min(doubled, longest.total_seconds()) * random.uniform(0.8, 1))
