"""What every view needs: the installation, the caller and the database."""

from contextlib import AbstractContextManager
from datetime import datetime

from flask import current_app, g, request
from sqlalchemy import Connection

from orchestrator.context import Context
from orchestrator.model.actor import Actor
from orchestrator.tpus.unit_of_work import UnitOfWork, unit_of_work

API = "/api/v1"
_FOR_PROGRAMS = ("/api/", "/hooks/", "/metrics", "/healthz", "/readyz", "/openapi.json")


def current_context() -> Context:
    found: Context = current_app.extensions["context"]
    return found


def actor() -> Actor:
    """The caller of a view that has `@allow`."""
    caller: Actor = g.actor
    return caller


def now() -> datetime:
    return current_context().clock()


def reading() -> Connection:
    """Use it in a `with` block, and never inside `writing()`."""
    return current_context().database.read()


def writing() -> AbstractContextManager[UnitOfWork]:
    return unit_of_work(current_context())


def for_programs() -> bool:
    """Whether this request takes a bearer token and gets JSON. The others are for pages."""
    return request.path.startswith(_FOR_PROGRAMS)
