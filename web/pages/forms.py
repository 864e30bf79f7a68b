"""Between HTML forms and the API's models. Forms have the API's field names, and the models judge."""

import hashlib
import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from flask import render_template, request
from pydantic_core import from_json
from werkzeug.datastructures import MultiDict

from orchestrator.model.errors import Conflict, Invalid, Model, Refusal, validated

PAGE_SIZE = 50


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

# What the console itself puts into forms.
_CONTROLS = {
    "csrf_token",
    "form_id",
    "next",
    "preview",
    "pick",
    "prefer",
    "previewed",
    "zones_for",
    "zone_order",
}


def new_form_id() -> str:
    return secrets.token_hex(8)


def idempotency_key(fields: dict[str, Any]) -> str | None:
    """A key that makes a double click one request. The same form with other values gets another."""
    form_id = request.form.get("form_id")
    return f"form-{hashlib.sha256(repr((form_id, fields)).encode()).hexdigest()}" if form_id else None


class Form:
    """What was typed, or else the `initial` values, and what is wrong. `a.b` names a field within a field."""

    def __init__(
        self, shapes: Mapping[str, Shape] | None = None, initial: Mapping[str, Any] | None = None
    ) -> None:
        self.shapes = shapes or {}
        self.sent = request.method == "POST"
        self.typed = MultiDict(request.form if self.sent else list(self.shown(initial or {})))
        self.errors: dict[str, str] = {}
        self.refusal: Refusal | None = None

    def __getitem__(self, name: str) -> str:
        """The field's text: all values for a list, else the last, as a tick follows its hidden `false`."""
        texts = self.typed.getlist(name) or [""]
        return ", ".join(filter(None, texts)) if self.shapes.get(name) is WORDS else str(texts[-1])

    def fields(self, emptied: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The body that the API would get. Empty fields are left out, unless `emptied` has their value."""
        fields = {name: value for name, value in (emptied or {}).items() if name in self.typed}
        errors = {}
        for name in self.typed:
            if name in _CONTROLS or not self[name].strip():
                continue
            outer, dot, inner = name.partition(".")
            within = fields.setdefault(outer, {}) if dot and outer not in self.typed else fields
            try:
                value = self.shapes[name].read(self[name]) if name in self.shapes else self[name].strip()
                within[name if within is fields else inner] = value
            except ValueError as error:
                errors[name] = str(error)
        if errors:
            raise Invalid(errors)
        return fields

    def change(self, model: type[Model]) -> Model:
        """The model in which a field that was emptied is set back to its default."""
        return validated(
            model, self.fields({name: each.default for name, each in model.model_fields.items()})
        )

    def error(self, name: str) -> str:
        return "; ".join(text for key, text in self.errors.items() if f"{key}.".startswith(f"{name}."))

    @contextmanager
    def keeping_refusals(self, unique: str | None = None) -> Iterator[None]:
        """A refusal ends the block, to be shown in the form. A conflict goes to the `unique` field."""
        try:
            yield
        except Refusal as refusal:
            self.refuse(refusal)
            if isinstance(refusal, Conflict) and unique:
                self.errors = {unique: str(refusal)}

    def refuse(self, refusal: Refusal) -> None:
        self.refusal, self.errors = refusal, refusal.errors if isinstance(refusal, Invalid) else {}

    def render(self, template: str, **context: Any) -> tuple[str, int]:
        return render_template(template, form=self, **context), self.refusal.status if self.refusal else 200

    def shown(self, values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for key, value in values.items():
            name = prefix + key
            if name in self.shapes:
                yield name, self.shapes[name].show(value) if value else ""
            elif isinstance(value, dict):
                yield from self.shown(value, f"{name}.")
            elif value is not None:
                yield name, json.dumps(value) if isinstance(value, bool) else str(value)


class Filters(Form):
    """A form that lives in the page's address."""

    def __init__(self, shapes: Mapping[str, Shape] | None = None) -> None:
        super().__init__(shapes)
        self.typed = MultiDict(request.args)

    def query(self, model: type[Model], **fixed: Any) -> Model:
        fields = self.fields() | {"limit": PAGE_SIZE} | fixed
        return validated(model, {name: fields[name] for name in model.model_fields if name in fields})
