"""The service's uptime and downtime, which the rules need so as not to hold an outage against a user."""

from datetime import datetime
from typing import NamedTuple


class Uptime(NamedTuple):
    since: datetime | None = None
    """Since when every part has worked without a break. None while one is down."""
    down_seconds: float = 0
    """The length of all the downtime that has ended."""
