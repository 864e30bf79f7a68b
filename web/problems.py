"""Every error becomes a `Problem`: as JSON for programs, and as a page for people."""

import re
from collections.abc import Callable
from http import HTTPStatus

import structlog
from flask import Flask, Response, current_app, request
from werkzeug.exceptions import HTTPException, MethodNotAllowed, NotFound, RequestEntityTooLarge

from orchestrator.db.database import DATABASE_DOWN
from orchestrator.model.errors import Invalid, Refusal, Unconfirmed
from tpuyard.models.tpus import Problem
from web.context import for_programs

MEDIA_TYPE = "application/problem+json"
MAX_ERRORS = 50

log = structlog.get_logger()


def install(app: Flask) -> None:
    for kind in (Refusal, HTTPException, *DATABASE_DOWN):
        app.register_error_handler(kind, _answer)


def show_pages_with(app: Flask, render: Callable[[Problem], str]) -> None:
    """Sets how a problem looks outside the API."""
    app.extensions["problem_page"] = render


def _answer(error: Exception) -> Response:
    problem = describe(error)
    render = None if for_programs() else current_app.extensions.get("problem_page")
    if render:
        response = Response(render(problem), problem.status)
    else:
        response = Response(problem.model_dump_json(), problem.status, mimetype=MEDIA_TYPE)
    if isinstance(error, HTTPException):
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
    if problem.status == HTTPStatus.SERVICE_UNAVAILABLE:
        response.headers["Retry-After"] = "2"
    return response


def describe(error: Exception) -> Problem:
    if isinstance(error, Invalid):
        first = list(error.errors.items())[:MAX_ERRORS]
        errors = {_short(field, 200): _short(text) for field, text in first}
        return _problem(error.status, str(Invalid(errors)), errors)
    if isinstance(error, Unconfirmed):
        return _problem(error.status, _short(str(error)), {"confirm": _short(error.warning)})
    if isinstance(error, Refusal):
        return _problem(error.status, _short(str(error)))
    if isinstance(error, RequestEntityTooLarge):
        return _problem(413, f"The body is larger than the limit of {request.max_content_length} bytes.")
    if error is request.routing_exception and for_programs():
        if isinstance(error, NotFound):
            hint = "Check it against /reference. A newer client may need a newer service."
            return _problem(404, _short(f"This service has no {request.path[:200]}. {hint}"))
        if isinstance(error, MethodNotAllowed):
            return _problem(405, _short(_wrong_method(error)))
    if isinstance(error, HTTPException):
        return _problem(error.code or 500, _short(error.description or error.name))
    # The statement and its parameters may hold secrets, and the driver's words may hold addresses.
    log.error("database.unavailable", error=str(getattr(error, "orig", error)))
    return _problem(503, "The database cannot be reached or is full. Try again; the service's log says more.")


def _wrong_method(error: MethodNotAllowed) -> str:
    methods = ", ".join(sorted(set(error.valid_methods or ()) - {"HEAD", "OPTIONS"}))
    words = f"{request.path[:200]} takes {methods}, not {request.method}."
    if request.method == "POST" and (hook := re.fullmatch("/api/v1(/hooks/[^/]+)", request.path)):
        return f"{words} A delivery goes to {hook[1]}, outside /api/v1."
    return words


def _problem(status: int, detail: str, errors: dict[str, str] | None = None) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=errors or {})


def _short(text: str, limit: int = 2500) -> str:
    """A message may quote what was sent, which can be of any length and need not be valid Unicode."""
    return text[:limit].encode(errors="replace").decode()
