"""How templates show times, money and states."""

import re
from collections.abc import Sequence, Sized
from datetime import UTC, datetime, timedelta

from markupsafe import Markup, escape

from tpuyard.models.capacity import Capacity
from tpuyard.models.fields import format_duration
from tpuyard.models.request import TpuRequest
from tpuyard.models.tpus import Attempt
from tpuyard.text import plain
from web.context import now

# The browser replaces these with local times.
_UTC_STYLES = {"full": "%b %d, %H:%M UTC", "exact": "%b %d, %H:%M:%S UTC", "clock": "%H:%M:%S UTC"}

_PLAIN_WORDS = {
    "live": "In use",
    "quota": "Over quota",
    "requested": "On request",
    "stockout": "No capacity",
    "transient": "Broke off",
    "ttl": "Lifetime",
    "wanted": "On the way",
}
_TONES = {
    "good": "ready succeeded available provisioned torn_down",
    "busy": "provisioning changing running live wanted",
    "warn": "waiting pending queued deleting removing expiring preempted stockout quota unreachable",
    "bad": "failed rejected unverified refused",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


def tone(word: str) -> str:
    """The colour of a state, an outcome or the last part of an event's type."""
    return _TONE_OF.get(word.rpartition(".")[2], "quiet")


def freshness(seen: Capacity) -> str:
    """The colour of a zone's last answer, which fades with age."""
    recent = seen.status == "available" and now() - seen.seen_at < timedelta(days=1)
    return tone(seen.status) if seen.avoided or recent else "quiet"


def words(code: str) -> str:
    return _PLAIN_WORDS.get(code) or code.replace("_", " ").replace("-", " ").capitalize()


def with_code(text: str) -> Markup:
    """The service's sentences put code between backticks."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(text))))


def money(dollars: float | None) -> str:
    return "unknown" if dollars is None else f"${dollars:,.2f}"


def money_range(amounts: Sequence[float | None]) -> str:
    known = [amount for amount in amounts if amount is not None]
    ends = dict.fromkeys([money(min(known)), money(max(known))] if known else [])
    return " or ".join(filter(None, [" to ".join(ends), money(None) if None in amounts else ""]))


def partly_known(dollars: float, unpriced: float) -> str:
    """A sum, some of whose parts may have no price."""
    return money(dollars) if not unpriced else f"over {money(dollars)}" if dollars else money(None)


def count_of(things: Sized | int, noun: str) -> str:
    count = things if isinstance(things, int) else len(things)
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def hardware(request: TpuRequest) -> str:
    slices = f"{request.slices} \N{MULTIPLICATION SIGN} " if request.slices > 1 else ""
    model = "" if request.provisioning_model == "on_demand" else f" {request.provisioning_model}"
    return f"{slices}{request.accelerator_type}{model}"


def outcome(attempt: Attempt) -> str:
    return "Deleted" if attempt.outcome == "requested" else words(attempt.outcome or attempt.phase)


def roughly(length: timedelta) -> str:
    """Seconds only where they matter, so that a page at rest keeps still."""
    seconds = abs(length.total_seconds())
    return format_duration(timedelta(seconds=round(seconds) if seconds < 120 else round(seconds / 60) * 60))


def in_utc(moment: datetime, style: str) -> str:
    return moment.astimezone(UTC).strftime(_UTC_STYLES[style])


def local(moment: datetime, style: str = "full") -> Markup:
    element = Markup('<time datetime="{0}" data-time="{0}" data-style="{1}">{2}</time>')
    return element.format(moment.isoformat(timespec="seconds"), style, in_utc(moment, style))


def relative(moment: datetime, ahead: str = "in {}") -> Markup:
    """`5m ago` or `in 2h`, with the local time as a tooltip."""
    gap = moment - now()
    text = (ahead if gap > timedelta(0) else "{} ago").format(roughly(gap))
    element = Markup('<time datetime="{0}" data-time="{0}">{1}</time>')
    return element.format(
        moment.isoformat(timespec="seconds"), text if abs(gap.total_seconds()) > 1 else "now"
    )


FILTERS = {
    each.__name__: each
    for kind in (
        (tone, freshness, words, with_code, plain, count_of, hardware, outcome),
        (money, money_range, partly_known),
        (roughly, in_utc, local, relative),
    )
    for each in kind
}
