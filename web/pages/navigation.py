"""From one page to the next."""

import re
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar
from urllib.parse import quote, urlencode

from flask import flash, redirect, request
from flask.typing import ResponseReturnValue

from orchestrator.model.actor import Actor
from orchestrator.tpus.unit_of_work import UnitOfWork
from web.context import actor, current_context, writing
from web.pages.forms import Form

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# Browsers take //host and /\host for other sites, and skip tabs and line ends while they look.
_OUR_PATH = re.compile(r"/(?![/\\])[^\x00-\x20\x7f]*")


def here(**changes: str | None) -> str:
    """This page, with other query parameters."""
    wanted = request.args.to_dict(flat=False) | {name: [value] for name, value in changes.items()}
    query = urlencode([(name, value) for name, values in wanted.items() for value in values if value])
    return f"{quote(request.path)}?{query}".removesuffix("?")


def next_page(otherwise: str) -> str:
    """Where `next` leads, unless that is another site."""
    wanted = request.values.get("next", "")
    return wanted if _OUR_PATH.fullmatch(wanted) else otherwise


def public_address() -> str:
    return (current_context().settings.public_url or request.url_root).rstrip("/")


def do(
    command: Callable[Concatenate[UnitOfWork, Actor, Arguments], Result],
    *args: Arguments.args,
    **kwargs: Arguments.kwargs,
) -> Result:
    """Runs one of the orchestrator's commands as the signed-in user, and commits."""
    with writing() as tx:
        return command(tx, actor(), *args, **kwargs)


def done(message: str, url: str) -> ResponseReturnValue:
    flash(message, "good")
    return redirect(url, 303)


class Question(NamedTuple):
    verb: str
    subject: str
    consequence: str
    risky: bool = True
    fields: Mapping[str, tuple[str, str]] = {}
    """The label and first value of each thing to ask for."""


def confirm(
    question: Question, back: str, work: Callable[[dict[str, Any]], object], outcome: str
) -> ResponseReturnValue:
    """A GET asks the question, and a POST does the work."""
    form, back = Form(initial={name: value for name, (_, value) in question.fields.items()}), next_page(back)
    if form.sent:
        with form.keeping_refusals():
            work(form.fields())
            return done(outcome, back)
    return form.render("confirm.html", question=question, back=back)
