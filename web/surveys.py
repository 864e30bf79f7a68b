"""A project's first zone pattern needs a survey of its zones, which cannot be taken inside a transaction."""

from functools import partial

from flask import Flask, current_app
from flask.typing import ResponseReturnValue

from orchestrator.placement.zones import SurveyNeeded, take_survey
from web.context import current_context, now


def install(app: Flask) -> None:
    app.register_error_handler(SurveyNeeded, _survey_and_repeat)


def _survey_and_repeat(needed: SurveyNeeded) -> ResponseReturnValue:
    """The view's transaction was rolled back, so the view can simply run again."""
    context = current_context()
    try:
        take = partial(take_survey, context, needed.api, needed.project)
        context.lookups.ask(("survey", needed.api, needed.project), take, now(), keep=None)
        return current_app.dispatch_request()
    except Exception as error:  # Flask handles no error that an error handler raises
        return current_app.handle_user_exception(error)
