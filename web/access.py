"""Who may call each route. A route that does not say is refused."""

from collections.abc import Callable
from typing import Any, TypeVar

from flask import Flask, current_app, g, request, session
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

from orchestrator.accounts import sessions, tokens
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from tpuyard.models.people import Role
from web.context import for_programs, now, reading

View = TypeVar("View", bound=Callable[..., Any])

PUBLIC = "public"
UNKNOWN_TOKEN = "This token is unknown, has expired or was revoked."
SESSION_KEY = "credential"
"""Where the session cookie holds a secret from `orchestrator.accounts.sessions`."""


class SignedOut(Exception):
    """A page was asked for without a session."""


def allow(least: Role) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["rule"] = least
        return view

    return mark


def public(view: View) -> View:
    vars(view)["rule"] = PUBLIC
    return view


def rule_of(app: Flask, endpoint: str) -> Role | str | None:
    if endpoint.rpartition(".")[2] == "static":  # Flask makes these views itself
        return PUBLIC
    return getattr(app.view_functions[endpoint], "rule", None)


def guard() -> None:
    """Runs before every view."""
    if not request.endpoint:
        return  # Flask is about to answer 404 or 405
    rule = rule_of(current_app, request.endpoint)
    if rule == PUBLIC:
        return
    if not isinstance(rule, Role):
        raise Forbidden("This route has no access rule.")
    caller = _bearer() if for_programs() else signed_in()
    if not caller:
        raise SignedOut
    g.actor = caller
    if not caller.role.includes(rule):
        raise Forbidden(f"This needs the role {rule}, and {caller.name} is a {caller.role}.")


def signed_in() -> Actor | None:
    """The user of the session cookie, if their session still stands."""
    if secret := session.get(SESSION_KEY):
        with reading() as connection:
            return sessions.authenticate(connection, secret, now())
    return None


def _bearer() -> Actor:
    scheme, _, token = request.headers.get("Authorization", "").strip().partition(" ")
    reason = "Send a token in the header `Authorization: Bearer <token>`."
    if scheme.lower() == "bearer" and token:
        with reading() as connection:
            if caller := tokens.authenticate(connection, token, now()):
                return caller
        reason = UNKNOWN_TOKEN
    raise Unauthorized(reason, www_authenticate=WWWAuthenticate("bearer", {"realm": "tpuyard"}))
