"""Ids that sort by age."""

from datetime import datetime, timedelta
from random import Random

from orchestrator.model.clock import LONG_AGO


def id_floor(prefix: str, at: datetime) -> str:
    """A text that sorts below every id made from that moment on."""
    return f"{prefix}_{(at - LONG_AGO) // timedelta(microseconds=1):014x}"


def new_id(prefix: str, now: datetime, random: Random) -> str:
    """Ids sort by age, so they serve as cursors. The underscore keeps them apart from names."""
    return f"{id_floor(prefix, now)}{random.getrandbits(32):08x}"
