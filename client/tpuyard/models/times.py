"""The field types of a schedule."""

from functools import cache
from typing import Annotated
from zoneinfo import available_timezones

from pydantic import AfterValidator, Field


@cache
def _time_zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def _time_zone(text: str) -> str:
    if name := _time_zones().get(text.strip().lower().replace(" ", "_")):
        return name
    raise ValueError(f"{text[:80]!r} is not a time zone: one looks like Europe/Berlin or UTC")


Cron = Annotated[
    str,
    Field(max_length=500, examples=["0 22 * * MON-FRI"]),
    AfterValidator(lambda text: " ".join(text.split())),
]
TimeZone = Annotated[str, AfterValidator(_time_zone), Field(examples=["Europe/Berlin"])]
