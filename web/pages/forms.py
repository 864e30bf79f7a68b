"""Between HTML forms and the API's models. Forms have the API's field names, and the models judge."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from flask import render_template, request
from werkzeug.datastructures import MultiDict

from orchestrator.model.errors import Conflict, Invalid, Model, Refusal, validated
from web.pages import complaints, resuming
from web.pages.shapes import WORDS, Shape

PAGE_SIZE = 50

Judged = TypeVar("Judged")

# What the console itself puts into forms. So is every name that begins with an underscore.
_CONTROLS = {"csrf_token", "form_id", "next", "preview"}


class Overtaken(Invalid):
    """Somebody else has changed these fields since the form was opened."""

    status = 409


class Form:
    """What was typed, or else the `initial` values, and what is wrong. `a.b` names a field within a field."""

    def __init__(
        self, shapes: Mapping[str, Shape] | None = None, initial: Mapping[str, Any] | None = None
    ) -> None:
        self.shapes = shapes or {}
        self.is_typed = request.method == "POST" or resuming.is_resumed()
        self.sent = request.method == "POST" and "preview" not in request.form
        self.typed = MultiDict(request.form if self.is_typed else list(self.shown(initial or {})))
        self.errors: dict[str, str] = {}
        self.refusal: Refusal | None = resuming.refusal()
        self.hidden: dict[str, str] = {}
        """What the page sends back beside its fields. `field.problems` draws it."""
        self.labels: dict[str, str] = {}
        """Each field's label, once the form has been drawn."""

    def __getitem__(self, name: str) -> str:
        """The field's text: all values for a list, else the last, as a tick follows its hidden `false`."""
        texts = self.typed.getlist(name) or [""]
        return ", ".join(filter(None, texts)) if self.shapes.get(name) is WORDS else _unix_lines(texts[-1])

    # Reading

    def to(self, model: type[Model], emptied: Mapping[str, Any] | None = None) -> Model:
        return self.read(lambda fields: validated(model, fields), emptied)

    def fields(self, emptied: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The body that the API would get. Empty fields are left out, unless `emptied` has their value."""
        return self.read(dict, emptied)

    def read(
        self, judge: Callable[[dict[str, Any]], Judged], emptied: Mapping[str, Any] | None = None
    ) -> Judged:
        """What `judge` makes of `fields`. It also runs if some cannot be read, so all faults show at once."""
        fields = {name: value for name, value in (emptied or {}).items() if name in self.typed}
        unreadable = {}
        for name in filter(lambda name: self[name].strip(), self._names()):
            outer, dot, inner = name.partition(".")
            within = fields.setdefault(outer, {}) if dot and outer not in self.typed else fields
            try:
                value = self.shapes[name].read(self[name]) if name in self.shapes else self[name].strip()
                within[name if within is fields else inner] = value
            except ValueError as error:
                unreadable[name] = str(error)
        try:
            judged = judge(fields)
        except Invalid as invalid:
            raise Invalid(invalid.errors | unreadable) from None
        if unreadable:
            raise Invalid(unreadable)
        return judged

    def was_shown(self, what: object) -> bool:
        """Whether the page that sent the form showed `what`. The next page is taken to show it."""
        self.hidden["_shown"] = _fingerprint(repr(what))
        return self["_shown"] == self.hidden["_shown"]

    # Refusing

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

    def error(self, name: str) -> str:
        return "; ".join(problem for field, problem in self.complaints(self.errors) if field == name)

    def complaints(self, errors: Mapping[str, str]) -> list[tuple[str, str]]:
        """Each error's field, or "" if it has none, with the problem in plain words."""
        found: dict[tuple[str, str], None] = {}
        for path, problem in errors.items():
            (field, part), words = complaints.split(path, self.labels), self.plainly(problem)
            part = part if field else part.replace("_", " ").capitalize()
            found[field, f"{part}: {words}" if part not in ("", "Body") else words] = None
        return list(found)

    def plainly(self, problem: object) -> str:
        return complaints.plainly(str(problem), self.labels)

    # Drawing

    def label(self, name: str, label: str) -> str:
        """The field macros call this, so that errors can be worded by the label."""
        self.labels.setdefault(name, label)
        return label

    def render(self, template: str, **context: Any) -> tuple[str, int]:
        if self.refusal or self.errors or context.get("lacking"):
            render_template(template, form=self, **context)  # errors stand above the labels that they need
        return render_template(template, form=self, **context), self.refusal.status if self.refusal else 200

    def shown(self, values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
        for key, value in values.items():
            name = prefix + key
            if name in self.shapes:
                yield name, self.shapes[name].show(value) if value else ""
            elif isinstance(value, dict):
                yield from self.shown(value, f"{name}.")
            elif value is not None:
                yield name, str(value).lower() if isinstance(value, bool) else str(value)

    def _names(self) -> list[str]:
        return [name for name in self.typed if name not in _CONTROLS and not name.startswith("_")]


class EditForm(Form):
    """Changes something that others may change too, so it sends only the fields that were edited.

    The page carries a fingerprint of each field as it was opened. Fields left alone follow `current`.
    """

    def __init__(self, shapes: Mapping[str, Shape] | None, current: Mapping[str, Any]) -> None:
        super().__init__(shapes, current)
        self._current, self._overtaken = dict(self.shown(current)), dict[str, str]()
        self.edited: set[str] = set()
        """The model's fields that the person has changed."""
        opened = dict(pair.partition("=")[::2] for pair in self["_opened"].split())
        for name in self._names() if self.is_typed else ():
            mine, now = _fingerprint(self[name]), _fingerprint(self._current.get(name, ""))
            before = opened.get(name, _fingerprint("")) if "_opened" in self.typed else now
            if mine == before:
                self.typed[name] = self._current.get(name, "")
            elif mine != now:
                self.edited.add(name.partition(".")[0])
                if before != now:
                    self._overtaken[name] = before
        self._remember(self._overtaken)

    def changes(self, model: type[Model], emptied: Mapping[str, Any] | None = None) -> Model | None:
        """The edited fields, if any. One that was emptied gets its value in `emptied`, or its default."""
        if self._overtaken:
            self._remember({})  # they have now been told, so the next save goes through
            raise Overtaken({name: self._say_overtaken(name) for name in self._overtaken})
        usual = {name: each.default for name, each in model.model_fields.items() if not each.is_required()}
        changes = self.read(
            lambda fields: validated(model, {name: fields[name] for name in fields if name in self.edited}),
            usual | dict(emptied or {}),
        )
        return changes if self.edited else None

    def _say_overtaken(self, name: str) -> str:
        theirs = f"to '{self._current[name][:500]}'" if self._current.get(name) else "to nothing"
        return f"was changed {theirs} while this page was open. Save again to replace that"

    def _remember(self, earlier: Mapping[str, str]) -> None:
        prints = {name: _fingerprint(text) for name, text in self._current.items()} | dict(earlier)
        self.hidden["_opened"] = " ".join(f"{name}={print}" for name, print in prints.items())


class Filters(Form):
    """A form that lives in the page's address."""

    def __init__(self, shapes: Mapping[str, Shape] | None = None) -> None:
        super().__init__(shapes)
        self.typed = MultiDict(request.args)

    def query(self, model: type[Model], **fixed: Any) -> Model:
        fields = self.fields() | {"limit": PAGE_SIZE} | fixed
        return validated(model, {name: fields[name] for name in model.model_fields if name in fields})


def _fingerprint(text: str) -> str:
    return hashlib.sha256(_unix_lines(text).strip().encode()).hexdigest()[:16]


def _unix_lines(text: str) -> str:
    """Browsers send every line end as CR LF."""
    return text.replace("\r\n", "\n").replace("\r", "\n")
