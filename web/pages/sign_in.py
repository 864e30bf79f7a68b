"""Signing in with a token, and signing out."""

from flask import flash, redirect, request, session, url_for
from flask.typing import ResponseReturnValue

from orchestrator.accounts import sessions, tokens
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Invalid
from web.access import SESSION_KEY, UNKNOWN_TOKEN, public, signed_in
from web.context import current_context, now, reading, writing
from web.pages.forms import Form
from web.pages.navigation import done, next_page


@public
def sign_in() -> ResponseReturnValue:
    form, onward = Form(), next_page(url_for("pages.fleet.index"))
    if not form.sent and (caller := signed_in()):
        if "token" in request.args and _holder(request.args["token"]) != caller:
            # Any site can send a link, and its author would get whatever is typed in afterwards.
            flash(f"You are signed in as {caller.name}. To use that link, sign out first.", "bad")
        return redirect(onward, 303)
    if form.sent or "token" in request.args:
        with writing() as tx:
            secret = sessions.start_with_token(tx, request.values.get("token", ""))
        if secret:
            return welcome(secret, onward)
        if not form.sent:  # even a mistyped token leaves the address bar
            return turn_away(UNKNOWN_TOKEN, onward)
        form.refuse(Invalid({"token": UNKNOWN_TOKEN}))
    return form.render("sign_in.html", next=onward, provider=current_context().settings.oidc_provider)


@public
def sign_out() -> ResponseReturnValue:
    _forget()
    return done("You are signed out.", url_for("pages.sign_in"))


def welcome(secret: str, onward: str) -> ResponseReturnValue:
    _forget()
    session[SESSION_KEY], session.permanent = secret, True
    return redirect(onward, 303)


def turn_away(reason: str, onward: str | None) -> ResponseReturnValue:
    flash(reason, "bad")
    return redirect(url_for("pages.sign_in", next=onward), 303)


def _holder(token: str) -> Actor | None:
    with reading() as connection:
        return tokens.authenticate(connection, token, now())


def _forget() -> None:
    """Ends the session in the database too, so that a copy of the cookie is worthless."""
    if secret := session.get(SESSION_KEY):
        with writing() as tx:
            sessions.end(tx, secret)
    session.clear()
