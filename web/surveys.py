"""A project's first zone pattern needs a survey of its zones, which cannot be taken inside a transaction."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from flask import Flask, current_app
from flask.typing import ResponseReturnValue

from orchestrator.backends.lookups import Lookups
from orchestrator.placement.zones import SurveyNeeded, take_survey
from web.context import current_context, now

Result = TypeVar("Result")


def install(app: Flask) -> None:
    app.extensions["surveys"] = Lookups()  # the shared one would take so slow a call for an outage
    app.register_error_handler(SurveyNeeded, _survey_and_repeat)


def without_waiting(work: Callable[[], Result]) -> Result:
    """For a page, which must open while Google is slow. Then it raises `Unavailable`; the survey goes on."""
    while True:
        try:
            return work()
        except SurveyNeeded as needed:
            _take(needed, patient=False)


def _take(needed: SurveyNeeded, patient: bool) -> None:
    survey = partial(take_survey, current_context(), needed.api, needed.project)
    current_app.extensions["surveys"].ask((needed.api, needed.project), survey, now(), None, patient)


def _survey_and_repeat(needed: SurveyNeeded) -> ResponseReturnValue:
    """The view's transaction was rolled back, so the view can simply run again."""
    try:
        _take(needed, patient=True)
        return current_app.dispatch_request()
    except Exception as error:  # Flask handles no error that an error handler raises
        return current_app.handle_user_exception(error)
