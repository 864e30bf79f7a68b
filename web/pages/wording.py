"""How templates show times, money and states."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from markupsafe import Markup, escape

from tpuyard.models.capacity import Capacity
from tpuyard.models.cleanup import Stray
from tpuyard.models.fields import NEVER, format_duration
from tpuyard.models.plan import Availability, Place
from tpuyard.models.request import FLEX_START, TpuRequest
from tpuyard.models.tpus import Attempt, Tpu
from tpuyard.text import count_of, plain
from tpuyard.text import dollars as in_dollars
from web.context import now

# The browser replaces these with local times.
_UTC_STYLES = {"full": "%b %d, %H:%M UTC", "exact": "%b %d, %H:%M:%S UTC", "clock": "%H:%M:%S UTC"}

_PLAIN_WORDS = {
    "flex_start": "Flex-start",
    "limit": "At a limit",
    "not_in_region": "Refused",
    "not_in_zone": "Refused",
    "paced": "At the rate limit",
    "provisioned": "Asked for a TPU",
    "refused_in_region": "Refused",
    "torn_down": "Ended the run",
    "quota": "Over quota",
    "requested": "On request",
    "stockout": "No capacity",
    "transient": "Broke off",
    "ttl": "Lifetime",
    "wanted": "On the way",
}
_TONES = {
    "good": "ready succeeded available",
    "busy": "provisioning changing running live wanted provisioned",
    "warn": "waiting pending queued deleting removing expiring preempted stockout quota unreachable",
    "bad": "failed rejected unverified refused",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}


def tone(word: str) -> str:
    """The colour of a state, an outcome or the last part of an event's type."""
    return _TONE_OF.get(word.rpartition(".")[2], "quiet")


def freshness(seen: Capacity | Availability) -> str:
    """The colour of a zone's last answer, which fades with age."""
    recent = seen.status == "available" and seen.seen_at and now() - seen.seen_at < timedelta(days=1)
    return tone(seen.status or "") if seen.avoided or recent else "quiet"


def words(code: str) -> str:
    return _PLAIN_WORDS.get(code) or code.replace("_", " ").replace("-", " ").capitalize()


def with_code(text: str) -> Markup:
    """The service's sentences put code between backticks."""
    return Markup(re.sub("`([^`]*)`", r"<code>\1</code>", str(escape(text))))


def money(dollars: float | None) -> str:
    return "unknown" if dollars is None else in_dollars(dollars)


def price(dollars: float) -> str:
    """With every decimal that it was given."""
    return money(dollars) if round(dollars, 2) == dollars else f"${dollars:,.10f}".rstrip("0")


def money_range(amounts: Sequence[float | None], times: float = 1) -> str:
    known = [amount * times for amount in amounts if amount is not None]
    ends = dict.fromkeys([money(min(known)), money(max(known))] if known else [])
    return " or ".join(filter(None, [" to ".join(ends), money(None) if None in amounts else ""]))


def partly_known(dollars: float, unpriced: float) -> str:
    """A sum, some of whose parts may have no price."""
    return money(dollars) if not unpriced else f"over {money(dollars)}" if dollars else money(None)


def can_extend(tpu: Tpu) -> bool:
    return tpu.request.ttl != NEVER and FLEX_START not in tpu.provisioning_models


def kind(of: Place | Attempt | Stray | TpuRequest, slices: int = 1) -> str:
    """Such as `v6e-8 spot`."""
    return _kind([of.accelerator_type or ""], [of.provisioning_model or ""], slices)


def hardware(tpu: Tpu) -> str:
    """What it got, or while it has nothing, what would do."""
    return _kind(tpu.accelerator_types, tpu.provisioning_models, tpu.request.slices)


def _kind(types: list[str], models: list[str], slices: int) -> str:
    count = f"{slices} \N{MULTIPLICATION SIGN} " if slices > 1 else ""
    named = " or ".join([*types[:2], count_of(types[2:], "other")] if types[3:] else types)
    if models == ["on_demand"]:
        return count + named
    return f"{count}{named}{', ' if types[1:] else ' '}{' or '.join(models).replace('_', '-')}"


def outcome(attempt: Attempt, tpu: Tpu) -> str:
    """What is so at Google: an attempt is not gone until it has closed."""
    if attempt.phase == "live":
        return words(tpu.state)
    why = "Deleted" if attempt.outcome == "requested" else words(attempt.outcome or attempt.phase)
    if attempt.phase == "removing":
        return "Being deleted" if attempt.outcome == "requested" else f"{why}, being deleted"
    return why


def roughly(length: timedelta) -> str:
    """Seconds only where they matter, so that a page at rest keeps still."""
    seconds = abs(length.total_seconds())
    return format_duration(timedelta(seconds=round(seconds) if seconds < 120 else round(seconds / 60) * 60))


def in_utc(moment: datetime, style: str) -> str:
    return moment.astimezone(UTC).strftime(_UTC_STYLES[style])


def local(moment: datetime, style: str = "full") -> Markup:
    element = Markup('<time datetime="{0}" data-time="{0}" data-style="{1}">{2}</time>')
    return element.format(moment.isoformat(timespec="seconds"), style, in_utc(moment, style))


def in_zone(moment: datetime, timezone: str) -> str:
    """On the clock of that time zone, which it names."""
    there = moment.astimezone(ZoneInfo(timezone))
    return f"{there:%a} {there.day} {there:%b %H:%M:%S}".removesuffix(":00") + f" {there:%Z}"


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
    for group in (
        (tone, freshness, words, with_code, plain, count_of, kind, hardware, outcome, can_extend),
        (money, price, money_range, partly_known),
        (roughly, in_utc, in_zone, local, relative),
    )
    for each in group
}
