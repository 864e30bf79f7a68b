"""How lists, pairs and documents are typed into a field, and shown in it."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic_core import from_json


class Shape(NamedTuple):
    """How a value that is not a line of text is typed into a field, and shown in it."""

    read: Callable[[str], Any]
    show: Callable[[Any], str]


def _words(text: str) -> list[str]:
    return text.replace(",", " ").split()


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def _pairs(items: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise ValueError("write each as key=value")
        if pairs.setdefault(key, value) != value:
            raise ValueError(f"{key[:80]!r} is given twice")
    return pairs


def _document(text: str) -> Any:
    try:
        return from_json(text.strip().removeprefix("\ufeff"), allow_inf_nan=False)
    except ValueError as error:
        raise ValueError(f"is not valid JSON: {error}") from None


def _show_pairs(pairs: dict[str, str]) -> str:
    if any("\n" in value or value != value.strip() for value in pairs.values()):
        return DOCUMENT.show(pairs)
    return "\n".join(f"{key}={value}" for key, value in pairs.items())


SCRIPT = Shape(str, str)
WORDS = Shape(_words, ", ".join)
DOCUMENT = Shape(_document, lambda value: json.dumps(value, indent=2, ensure_ascii=False))
LABELS = Shape(
    lambda text: _pairs(lines(text.replace(",", "\n"))),
    lambda pairs: ", ".join(f"{k}={v}" for k, v in pairs.items()),
)
PAIRS = Shape(lambda text: _document(text) if text.lstrip()[0] == "{" else _pairs(lines(text)), _show_pairs)
