"""What every view needs: the installation, the caller and the database."""

from contextlib import AbstractContextManager
from datetime import datetime

from flask import current_app, g, request
from sqlalchemy import Connection

from orchestrator.people.actor import Actor
from orchestrator.transaction import Transaction, transaction
from orchestrator.yard import Yard

API = "/api/v1"
_FOR_PROGRAMS = ("/api/", "/hooks/", "/metrics", "/healthz", "/readyz", "/openapi.json")


def yard() -> Yard:
    found: Yard = current_app.extensions["yard"]
    return found


def actor() -> Actor:
    """The caller of a view that has `@allow`."""
    caller: Actor = g.actor
    return caller


def now() -> datetime:
    return yard().clock()


def reading() -> Connection:
    """Use it in a `with` block, and never inside `writing()`."""
    return yard().database.read()


def writing() -> AbstractContextManager[Transaction]:
    return transaction(yard())


def for_programs() -> bool:
    """Whether this request takes a bearer token and gets JSON. The others are for pages."""
    return request.path.startswith(_FOR_PROGRAMS)
