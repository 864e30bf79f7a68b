"""Makes a post count once, though a reload, Back or a double click sends it again.

Each form is drawn with a random `form_id`. The post is stored in the transaction in which it takes effect,
so one that was refused can be sent again. The same form with other values is another post.
"""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from flask import Response, flash, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection, select

from orchestrator.db.database import DATABASE_DOWN, insert_if_new
from orchestrator.db.tables.posts import posts
from orchestrator.tpus.unit_of_work import UnitOfWork
from web.context import current_context, reading, writing

NOT_TWICE = "That form had been sent already, so it was not carried out again."

log = structlog.get_logger()


class SentBefore(Exception):
    def __init__(self, led_to: str | None) -> None:
        self.led_to = led_to


def new_form_id() -> str:
    return secrets.token_hex(8)


def refuse_repeat() -> None:
    """Runs before the view, which would take the first post's effect for a conflict."""
    if post_id := _post_id():
        with reading() as connection:
            _refuse_if_stored(connection, post_id)


@contextmanager
def counting() -> Iterator[UnitOfWork]:
    """A transaction in which this post takes effect."""
    post_id = None if "counted" in g else _post_id()
    with writing() as tx:
        if post_id and not insert_if_new(tx.connection, posts, {"id": post_id, "at": tx.now}):
            _refuse_if_stored(tx.connection, post_id)
        yield tx
    if post_id:
        g.counted = post_id


def note_destination(response: Response) -> Response:
    if "counted" in g and response.location:
        try:
            with current_context().database.write() as connection:
                connection.execute(posts.update().filter_by(id=g.counted).values(led_to=response.location))
        except DATABASE_DOWN as error:  # the post has taken effect, so its answer must not be an error
            log.warning("database.unavailable", error=str(getattr(error, "orig", error)))
    return response


def answer_repeat(repeat: SentBefore) -> ResponseReturnValue:
    if repeat.led_to:
        flash(NOT_TWICE, "busy")
        return redirect(repeat.led_to, 303)
    detail = f"{NOT_TWICE} If it made a token or a secret, that still works, but cannot be shown again."
    return render_template("error.html", title="Done already", detail=detail, status=409), 409


def _post_id() -> str | None:
    if request.method != "POST" or "form_id" not in request.form or "preview" in request.form:
        return None
    return hashlib.sha256(ascii((request.full_path, list(request.form.lists()))).encode()).hexdigest()


def _refuse_if_stored(connection: Connection, post_id: str) -> None:
    if stored := connection.execute(select(posts.c.led_to).filter_by(id=post_id)).first():
        raise SentBefore(stored.led_to)
