"""What a TPU is spending, and what it can still spend. All amounts are US dollars."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Meter:
    """An attempt that is billing, and has not been charged for since that time."""

    since: datetime
    chips: int
    hourly: float | None
    list_hourly: float | None
    accelerator_type: str
    offer: str | None


@dataclass(frozen=True)
class Commitment:
    """What a TPU can still cost: an amount until it is first ready, and then a rate until it expires."""

    amount: float = 0
    hourly: float = 0
    until: datetime | None = None
    """None if it never expires."""
