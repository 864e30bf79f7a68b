"""How long the service has been there for its users."""

from datetime import datetime
from typing import NamedTuple


class Uptime(NamedTuple):
    since: datetime | None = None
    """Since when every part has worked without a break. None while one is down."""
    down_seconds: float = 0
    """The length of all the downtime that has ended."""
