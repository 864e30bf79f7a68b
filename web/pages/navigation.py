"""From one page to the next."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar
from urllib.parse import quote, urlencode

from flask import flash, redirect, request
from flask.typing import ResponseReturnValue

from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict
from orchestrator.tpus.backstops import commit_removing_tasks
from orchestrator.tpus.unit_of_work import UnitOfWork
from web.context import actor, current_context
from web.pages import once
from web.pages.forms import EditForm, Form

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

REFUSALS_SHOWN = 5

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
    """Runs one of the orchestrator's commands as the signed-in user, and commits. A post does so once."""
    return commit_removing_tasks(
        current_context(), lambda tx: command(tx, actor(), *args, **kwargs), once.counting
    )


def done(message: str | None, url: str, doubts: Iterable[str] = ()) -> ResponseReturnValue:
    """Goes on to the next page, which says what was done and warns of each doubt."""
    if message:
        flash(message, "good")
    for doubt in dict.fromkeys(doubts):
        flash(doubt, "warn")
    return redirect(url, 303)


def flash_refusals(reasons: Mapping[str, str]) -> None:
    """Warns of the first few of a batch, by name. They must fit in a cookie."""
    for name, reason in list(reasons.items())[:REFUSALS_SHOWN]:
        flash(f"{name}: {reason}"[:400], "warn")
    if len(reasons) > REFUSALS_SHOWN:
        flash(f"{len(reasons) - REFUSALS_SHOWN} more were refused.", "warn")


def saved(form: EditForm, what: str, url: str, doubts: Iterable[str] = ()) -> ResponseReturnValue:
    return done(f"Saved {what}." if form.edited else "Nothing was changed.", url, doubts)


class Question(NamedTuple):
    verb: str
    subject: str
    consequence: str
    risky: bool = True
    fields: Mapping[str, tuple[str, str]] = {}
    """The label and first value of each thing to ask for."""
    about: object = None
    """What else must stay the same until the answer, such as the id behind a name."""


def confirm(
    question: Question,
    back: str,
    work: Callable[[dict[str, Any]], Result],
    outcome: str | Callable[[Result], str] | None,
) -> ResponseReturnValue:
    """A GET asks the question, and a POST does the work, unless the question has changed in between."""
    form, back = question_form(question), next_page(back)
    if form.sent and not form.refusal:
        with form.keeping_refusals():
            result = work(form.fields())
            return done(outcome(result) if callable(outcome) else outcome, back)
    return form.render("confirm.html", question=question, back=back)


def question_form(question: Question) -> Form:
    """The form of `confirm.html`. A button that posts without asking has shown nothing that could change."""
    form = Form(initial={name: value for name, (_, value) in question.fields.items()})
    unchanged = form.was_shown((question.subject, question.consequence, question.about))
    if form.sent and form["_shown"] and not unchanged:
        form.refuse(Conflict("This has changed since you were asked, so nothing was done. Read it again."))
    return form
