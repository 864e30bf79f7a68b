"""Keeps what was typed into a form whose session has ended, or has given way to another."""

from flask import g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.model.errors import Refusal


class OutOfDate(Refusal):
    status = 400


def can_resume() -> bool:
    """Whether this is a post from one of our own forms, at an address that can draw that form again."""
    draws = request.url_rule and "GET" in (request.url_rule.methods or ())
    from_us = request.headers.get("Sec-Fetch-Site", "same-origin") == "same-origin"
    return bool(request.method == "POST" and draws and from_us and "form_id" in request.form)


def resume() -> None:
    """Has the view draw the form as it was typed. To the view it is a GET, so nothing can take effect."""
    request.method, g.resumed = "GET", True


def is_resumed() -> bool:
    return "resumed" in g


def refusal() -> OutOfDate | None:
    if is_resumed() and "preview" not in request.form:
        return OutOfDate("This form was out of date, so nothing was done. Check it, and send it again.")
    return None


def ask_to_sign_in(_: Exception) -> ResponseReturnValue:
    if can_resume():
        typed = [(name, text) for name, text in request.form.items(multi=True) if name != "csrf_token"]
        return render_template("resume.html", typed=typed), 401
    back = request.full_path.removesuffix("?") if request.method == "GET" else None
    return redirect(url_for("pages.sign_in", next=back))
