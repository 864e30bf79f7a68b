"""The messages that the broker carries. They hold ids alone, and may be lost, late or doubled."""

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple


class Queue(StrEnum):
    """Workers take turns between these, so a delete never waits behind the creates."""

    WATCH = "watch"
    URGENT = "urgent"
    CREATES = "creates"


class Wakeup(NamedTuple):
    task: str
    queue: Queue
    args: tuple[str, ...]


ENGINE_TASKS = {Queue.CREATES: "provision", Queue.URGENT: "advance"}
"""The tasks that take the next steps of TPUs. Each takes any number of ids, so its wake-ups can be merged."""

Wake = Callable[[Wakeup], None]
"""Sends a wake-up. It never raises: what the wake-up is about is stored, and the tick will find it."""
