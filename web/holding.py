"""Requests that are held open until there is something to say. `launcher/holding.py` does the waiting."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from flask import request

from orchestrator.context import Context
from web.context import current_context

ENVIRON_KEY = "tpuyard.hold"

Watch = Callable[[Context, list[str]], Mapping[str, object]]
"""Reads the present version of each key, with one query for all. A key that it leaves out has None."""


@dataclass(frozen=True, eq=False)
class Hold:
    context: Context
    watch: Watch
    key: str
    seen: object
    seconds: float


def hold(watch: Watch, key: str, seen: object, seconds: float) -> None:
    """Asks the server to keep this request's reply back, for at most `seconds`.

    If the key's version comes to differ from `seen` meanwhile, the view is called once more, and the client
    gets that reply instead.
    """
    request.environ[ENVIRON_KEY] = Hold(current_context(), watch, key, seen, seconds)
