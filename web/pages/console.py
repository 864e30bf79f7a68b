"""Puts the pages into the application, with what protects them."""

from contextlib import suppress
from typing import Any

from flask import Blueprint, Flask, Response, g, render_template, request
from flask.sessions import SecureCookieSessionInterface
from flask_bootstrap import Bootstrap5
from flask_wtf.csrf import CSRFError, CSRFProtect
from sqlalchemy.exc import SQLAlchemyError

from orchestrator.accounts import sessions
from tpuyard.models.tpus import Problem
from web import problems
from web.access import SignedOut, signed_in
from web.context import current_context, for_programs, now
from web.pages import (
    audit,
    capacity,
    defaults,
    fleet,
    hooks,
    notices,
    offers,
    oidc,
    once,
    reference,
    resuming,
    rules,
    runs,
    secrets,
    setups,
    sign_in,
    spend,
    strays,
    tokens,
    users,
    wording,
)
from web.pages.navigation import here
from web.pages.resuming import OutOfDate

SECTIONS = [
    audit,
    capacity,
    defaults,
    fleet,
    hooks,
    notices,
    offers,
    oidc,
    reference,
    rules,
    runs,
    secrets,
    setups,
    spend,
    strays,
    tokens,
    users,
]

HEADERS = {
    # Bootstrap draws ticks and arrows with data: images.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

TITLES = {
    400: "That did not work",
    403: "Not allowed",
    404: "Not found",
    409: "Not possible now",
    422: "Not valid",
}

csrf = CSRFProtect()
pages = Blueprint("pages", __name__)
pages.add_url_rule("/sign-in", view_func=sign_in.sign_in, methods=["GET", "POST"])
pages.add_url_rule("/sign-out", view_func=sign_in.sign_out, methods=["POST"])
for section in SECTIONS:
    pages.register_blueprint(section.blueprint)


class Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def install(app: Flask) -> None:
    app.config.update(
        BOOTSTRAP_SERVE_LOCAL=True,
        PERMANENT_SESSION_LIFETIME=sessions.LIFETIME,
        SESSION_COOKIE_NAME="tpuyard",
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,  # a late refresh would overwrite a newer cookie
        WTF_CSRF_CHECK_DEFAULT=False,  # the API and hooks take no cookies
        WTF_CSRF_SSL_STRICT=False,  # behind a proxy, our host need not be the referrer's
        WTF_CSRF_TIME_LIMIT=None,  # a form that stood open overnight still works
    )
    app.session_interface = Cookies()
    Bootstrap5(app)
    csrf.init_app(app)
    oidc.install(app)
    app.jinja_env.filters.update(wording.FILTERS)
    app.jinja_env.globals.update(here=here, new_form_id=once.new_form_id)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.context_processor(_context)
    app.after_request(_protect)
    app.register_error_handler(SignedOut, resuming.ask_to_sign_in)
    app.register_error_handler(once.SentBefore, once.answer_repeat)
    problems.show_pages_with(app, _error_page)
    app.register_blueprint(pages)


@pages.before_request
def _refuse_forgery() -> None:
    try:
        csrf.protect()
    except CSRFError:
        if resuming.can_resume():
            resuming.resume()
        elif request.endpoint != "pages.sign_out" or signed_in():  # another tab may have signed out already
            raise OutOfDate(
                "This page is out of date, so nothing was done. Reload it and try again."
            ) from None


pages.before_request(once.refuse_repeat)
pages.after_request(once.note_destination)


def _context() -> dict[str, Any]:
    return {"me": g.get("actor"), "now": now(), "emulated": current_context().installation.emulated}


def _protect(response: Response) -> Response:
    if not for_programs():
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
    return response


def _error_page(problem: Problem) -> str:
    if problem.status == 404 and "actor" not in g:
        with suppress(SQLAlchemyError):  # only the menu depends on it
            g.actor = signed_in()  # there was no route, so no guard has looked
    title = TITLES.get(problem.status, problem.title)
    return render_template("error.html", **problem.model_dump() | {"title": title})
