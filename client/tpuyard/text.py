"""Showing amounts, and text that other people or their programs wrote."""

import re
from collections.abc import Sized
from datetime import UTC, datetime

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COLOUR = re.compile(r"\x1b\[[0-9;:]*[mK]")


def harmless(text: str) -> str:
    """Other people's text must not steer the terminal."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def plain(output: str) -> str:
    """A program's output without its colours. Any other escape code is shown as text."""
    return harmless(_COLOUR.sub("", output))


def dollars(amount: float) -> str:
    """In cents, unless that would round a price to nothing."""
    return f"${amount:.4f}".rstrip("0") if 0.00005 <= amount < 0.01 else f"${amount:,.2f}"


def count_of(things: Sized | int, noun: str) -> str:
    count = things if isinstance(things, int) else len(things)
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
