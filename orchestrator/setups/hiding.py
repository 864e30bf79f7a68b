"""Keeping the values that may be secret out of a set-up. They are those of a request's `SECRET_FIELDS`."""

from typing import Any

from orchestrator.model.errors import Invalid
from tpuyard.models.request import SECRET_FIELDS
from tpuyard.models.setups import HIDDEN

Fields = dict[str, Any]


def hidden(fields: Fields) -> Fields:
    """The defaults, or a hook with its template. The keys of metadata and of variables still show."""
    shown = dict(fields)
    for name, value in fields.items():
        if name == "template":
            shown[name] = hidden(value)
        elif name in SECRET_FIELDS and value is not None:
            shown[name] = dict.fromkeys(value, HIDDEN) if isinstance(value, dict) else HIDDEN
    return shown


def restored(given: Any, stored: Any, path: str = "") -> Any:
    """What is given, with the stored value in each place that says `HIDDEN`."""
    if isinstance(given, dict):
        known = stored if isinstance(stored, dict) else {}
        return {name: restored(value, known.get(name), f"{path}{name}.") for name, value in given.items()}
    if given == HIDDEN and stored is None:
        raise Invalid({path[:-1]: f"is {HIDDEN}, but no value is stored here. Give one, or leave it out"})
    return stored if given == HIDDEN else given
