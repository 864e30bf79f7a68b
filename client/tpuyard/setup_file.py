"""The set-up as a YAML file, and the difference that applying one makes as text."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from tpuyard import documents
from tpuyard.models.setups import HIDDEN, Applied

HEADING = f"# For `tpuyard apply -f FILE`. {HIDDEN} keeps a stored value that may be secret.\n"
WIDEST_LINE = 10_000  # a folded line would make for a poor diff


def write(setup: Mapping[str, Any]) -> str:
    sections = (
        yaml.safe_dump({name: part}, sort_keys=False, allow_unicode=True, width=WIDEST_LINE)
        for name, part in setup.items()
    )
    return "\n".join([HEADING, *sections])


def mistakes(content: bytes, errors: Mapping[str, str]) -> list[str]:
    """The service's complaints about the file's fields, each with its line."""
    found = sorted((documents.line_of(content, path), path, problem) for path, problem in errors.items())
    return [f"line {line}: {path}: {_WORDS.get(problem, problem)}" for line, path, problem in found]


_WORDS = {"Field required": "is missing", "Extra inputs are not permitted": "there is no such field"}


def difference(applied: Applied) -> Iterator[str]:
    for change in applied.changes:
        is_new = change.action == "add"
        yield f"{'+' if is_new else '~'} {change.what}"
        for each in change.fields:
            yield f"    {each.field}: {'' if is_new else f'{_value(each.before)} -> '}{_value(each.after)}"
        if change.secret:
            yield f"    secret, shown this once: {change.secret}"
    for what in applied.left:
        yield f"? {what} is not in the file, and is left as it is"


def _value(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False)
