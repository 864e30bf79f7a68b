"""The messages that the broker carries. They hold ids alone, and may be lost, late or doubled."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Lane(StrEnum):
    """Workers take turns between these queues, so a delete never waits behind the creates."""

    WATCH = "watch"
    URGENT = "urgent"
    CREATES = "creates"


class Wakeup(NamedTuple):
    task: str
    lane: Lane
    args: tuple[str, ...]


# Never raises: what a wake-up is about is stored, and the tick will find it.
Wake = Callable[[Wakeup], None]
