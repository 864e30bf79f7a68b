"""Says what is wrong with a form in the form's own words: by its labels, and without pydantic's phrases."""

import re
from collections.abc import Mapping

REQUIRED = "is required"

# A limit refuses forms that have no field for it. These are its labels on the pages that set it.
_LIMITS = {"max_chips": "Most chips", "max_ttl": "Longest lifetime"}

_PLAINLY = {
    r"Field required": REQUIRED,
    r"Extra inputs are not permitted": "is not a field that tpuyard knows",
    r"Input should be a valid integer.*": "must be a whole number",
    r"Input should be a (valid|finite) number.*": "must be a number",
    r"Input should be a valid date.*": "must be a date, such as 2030-01-31",
    r"Input should be a valid boolean.*": "must be true or false",
    r"Input should be a valid (dictionary|mapping).*": "must be a JSON object",
    r"Input should be a valid string.*": "must be text",
    r"(?s).*Input should be a valid URL.*": "must be an address that begins with https:// or http://",
    r"Input should be greater than or equal to (.*)": r"must be at least \1",
    r"Input should be less than or equal to (.*)": r"must be at most \1",
    r"(?:Input|String|List|Dictionary|Value) should (.*?)(?: after validation.*)?": r"must \1",
}


def plainly(problem: str, labels: Mapping[str, str]) -> str:
    """Any field that the problem names as the API does, such as `max_wait`, gets its label."""
    for pattern, words in _PLAINLY.items():
        if found := re.fullmatch(pattern, problem):
            return found.expand(words)
    labels = {**_LIMITS, **labels}
    return re.sub(
        r"(?<!['\w])[a-z]+([._][a-z0-9]+)+(?!['\w])",
        lambda name: f"“{labels[name[0]]}”" if name[0] in labels else name[0],
        problem,
    )


def split(path: str, labels: Mapping[str, str]) -> tuple[str, str]:
    """The field that an error's path belongs to, if any, and the named part of its value that is wrong."""
    parts = path.split(".")
    length = next((n for n in range(len(parts), 0, -1) if ".".join(parts[:n]) in labels), 0)
    return ".".join(parts[:length]), ".".join(part for part in parts[length:] if not part.isdecimal())
