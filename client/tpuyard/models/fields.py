"""Field types, and the base of everything that a user sends."""

import re
from datetime import timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)
from pytimeparse.timeparse import timeparse

NEVER = "never"
LONGEST = timedelta(days=3653)
MAX_NESTING = 20
OUR_LABEL_PREFIX = "tpuyard-"

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


@lru_cache(maxsize=1024)
def parse_duration(text: str) -> timedelta:
    """The length of a duration such as `90m`, `1h30m` or `4 hours`."""
    # pytimeparse would also take a sign, and the ambiguous 1:30.
    seconds = None if len(text) > 64 or re.search("[-+:]", text) else timeparse(text)
    if seconds is None:
        raise ValueError("must be a duration with a unit (s, m, h, d or w), such as 90m")
    # Beside hours or seconds, as in 1H30M, an M can only be minutes.
    if re.search(r"M(?![A-Za-z])", text) and not re.search(r"(?i)\d\s*[hs]", text):
        raise ValueError("M could be minutes or months: write m for minutes, or d for days")
    if not 0 <= seconds <= LONGEST.total_seconds():
        raise ValueError("must be at most ten years")
    return timedelta(seconds=seconds)


def format_duration(length: timedelta) -> str:
    """A duration as people say it, in its two largest units: `1h30m`."""
    seconds = length.total_seconds()
    if seconds < 60:
        return f"{round(seconds, 1):g}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (seconds, "s")]
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return "".join(f"{count}{unit}" for count, unit in parts[first : first + 2] if count)


def tidy(value: object) -> object:
    """Letter case and surrounding space do not matter."""
    return value.strip().lower() if isinstance(value, str) else value


def googles_type(text: str) -> str:
    """An accelerator type, or a pattern for one, as Google's API spells it. Google's pages say v5e."""
    return re.sub(r"\bv5e\b", "v5litepod", text.strip().lower())


def _delay(value: object) -> str:
    text = str(value).strip()
    parse_duration(text)
    return text.lower()


def _duration(value: object) -> str:
    text = _delay(value)
    if not parse_duration(text):
        raise ValueError("must be longer than zero")
    return text


def _lifetime(value: object) -> str:
    return NEVER if tidy(value) == NEVER else _duration(value)


def matching(pattern: str, rule: str) -> AfterValidator:
    """Refuses text that does not match, with `rule` in place of the pattern."""
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise ValueError(f"{value[:80]!r} is not valid: {rule}")
        return value

    return AfterValidator(check)


def _not_ours(key: str) -> str:
    if key.startswith(OUR_LABEL_PREFIX):
        raise ValueError(f"labels that begin with {OUR_LABEL_PREFIX} are reserved")
    return key


Tidy = BeforeValidator(tidy)
Delay = Annotated[str, BeforeValidator(_delay), Field(examples=["15m"])]
Duration = Annotated[str, BeforeValidator(_duration), Field(examples=["2h"])]
Lifetime = Annotated[str, BeforeValidator(_lifetime), Field(examples=["4h", NEVER])]

Name = Annotated[
    str,
    Tidy,
    matching(r"[a-z][a-z0-9-]{0,39}", "use up to 40 of a-z, 0-9 and -, starting with a letter"),
    Field(examples=["bert-7"]),
]
Zone = Annotated[
    str,
    Tidy,
    matching(r"[a-z]{1,20}-[a-z]{1,20}[0-9]{1,3}-[a-z][a-z0-9]{0,9}", "a zone looks like us-east5-b"),
    Field(examples=["us-east5-b"]),
]
ZonePattern = Annotated[
    str,
    Tidy,
    matching(
        r"[a-z]{1,20}-[a-z]{1,20}[0-9]{1,3}(-[a-z][a-z0-9]{0,9})?|(?=.*[*?])[a-z0-9*?-]{1,60}",
        "write a zone (us-east5-b), a region (europe-west4) or a pattern (europe-*)",
    ),
    Field(examples=["us-east5-b", "europe-*"]),
]
AcceleratorType = Annotated[
    str,
    Tidy,
    matching(r"[a-z][a-z0-9_.-]{0,39}", "an accelerator type looks like v6e-8"),
    AfterValidator(googles_type),
    Field(examples=["v6e-8"]),
]
Project = Annotated[str, Tidy, matching(r"[a-z0-9][a-z0-9.:-]{0,99}", "a project id looks like my-lab-123")]
UserName = Annotated[
    str, Tidy, matching(r"[^\s/\x00-\x1f]{1,254}", "use up to 254 characters, without spaces or /")
]
Count = Annotated[int, Field(ge=0, le=10_000_000)]

LabelKey = Annotated[
    str,
    matching(r"[a-z][a-z0-9_-]{0,62}", "a label key is up to 63 of a-z, 0-9, _ and -, from a letter"),
    AfterValidator(_not_ours),
]
LabelValue = Annotated[str, matching(r"[a-z0-9_-]{0,63}", "a label value is up to 63 of a-z, 0-9, _ and -")]
# Google allows 64 labels, and we add some of our own.
Labels = Annotated[dict[LabelKey, LabelValue], Field(max_length=60)]

Underscored = BeforeValidator(lambda value: str(tidy(value)).replace("-", "_"))
_Model = Literal["on_demand", "spot", "preemptible", "reserved", "flex_start"]
ProvisioningModel = Annotated[_Model, Underscored]
PROVISIONING_MODELS = get_args(_Model)


def _check_storable(value: object, depth: int = 0) -> None:
    if depth > MAX_NESTING:
        raise ValueError(f"is nested more than {MAX_NESTING} levels deep")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise ValueError("contains a NUL character or broken Unicode")
    if isinstance(value, dict | list):
        for part in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_storable(part, depth + 1)


class Input(BaseModel):
    """Something that a user sends. Unknown fields are refused, and so is text that no database takes."""

    model_config = ConfigDict(
        extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, use_attribute_docstrings=True
    )

    @field_validator("*", mode="before")
    @classmethod
    def _storable(cls, value: Any) -> Any:
        _check_storable(value)
        return value


class Reply(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


def field_errors(error: ValidationError) -> dict[str, str]:
    """What is wrong with each field, without repeating values that may be secret."""
    return {
        ".".join(str(part) for part in problem["loc"] if part != "[key]") or "body": (
            problem["msg"].removeprefix("Value error, ")
        )
        for problem in error.errors()
    }
