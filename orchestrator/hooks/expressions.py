"""JMESPath over a payload, with two functions of our own: `header` and `lower`."""

from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError
from jmespath.functions import Functions, signature

from orchestrator.hooks.message import Payload

MAX_DEPTH = 100


class _Functions(Functions):
    def __init__(self, payload: Payload) -> None:
        self._payload = payload

    @signature({"types": ["string"]})
    def _func_header(self, name: str) -> str | None:
        return self._payload.header(name)

    @signature({"types": ["string", "null"]})
    def _func_lower(self, text: str | None) -> str | None:
        return text and text.lower()


class Misfit(Exception):
    """The expression met a value that it cannot work on. JMESPath's own words would quote that value."""


def evaluate(expression: str, payload: Payload) -> Any:
    options = jmespath.Options(custom_functions=_Functions(payload))
    try:
        return jmespath.compile(expression).search(payload.data, options)
    except (ArithmeticError, KeyError, RecursionError, TypeError, ValueError):
        raise Misfit(f"{expression} met a value that is missing or of the wrong type") from None


def holds(expression: str, payload: Payload) -> bool:
    """Whether it is true, as JMESPath defines that. It is false for a payload that it does not fit."""
    try:
        value = evaluate(expression, payload)
    except Misfit:
        return False
    return bool(value) or type(value) in (int, float)


def fault(expression: str) -> str | None:
    """What is wrong with an expression, including what JMESPath would notice late or never."""
    try:
        return _fault_in(jmespath.compile(expression).parsed, depth=0)
    except RecursionError:
        return "is nested too deeply"
    except JMESPathError as error:
        return f"is not JMESPath: {str(error).splitlines()[0].rstrip(':')}"


def _fault_in(node: Any, depth: int) -> str | None:
    if depth > MAX_DEPTH:
        return "is nested too deeply"
    match node:
        case {"type": "comparator", "children": [left, {"type": "field", "value": word}]} if (
            left["type"] != "literal"
        ):
            # It would hold for every payload that has neither field.
            return f"compares with a field: write '{word}' for text, `true` for truth, @.{word} for a field"
        case {"type": "function_expression", "value": name, "children": arguments}:
            if name not in _Functions.FUNCTION_TABLE:
                return f"there is no function {name}()"
            wanted = _Functions.FUNCTION_TABLE[name]["signature"]
            too_many = len(arguments) > len(wanted) and not wanted[-1].get("variadic")
            if too_many or len(arguments) < len(wanted):
                return f"{name}() takes {len(wanted)} argument(s), not {len(arguments)}"
    children = node["children"] if isinstance(node, dict) else []
    return next(filter(None, (_fault_in(child, depth + 1) for child in children)), None)
