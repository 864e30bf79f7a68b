"""The Flask application: the REST API, inbound hooks and the pages."""

from flask import Flask, request
from werkzeug.exceptions import BadRequest

from orchestrator.context import Context
from web import access, health, hosts, metrics, openapi, problems, surveys
from web import hooks as inbound
from web.api import (
    actions,
    alarms,
    capacity,
    catalogue,
    cleanup,
    hooks,
    jobs,
    limits,
    logs,
    people,
    runs,
    secrets,
    setups,
    spend,
    strays,
    tpus,
    uploads,
)
from web.pages import console

MAX_BODY = 1024 * 1024

BLUEPRINTS = [
    health.blueprint,
    metrics.blueprint,
    tpus.blueprint,
    actions.blueprint,
    jobs.blueprint,
    runs.blueprint,
    hosts.blueprint,
    logs.blueprint,
    uploads.blueprint,
    secrets.blueprint,
    hooks.blueprint,
    inbound.blueprint,
    cleanup.blueprint,
    strays.blueprint,
    capacity.blueprint,
    alarms.blueprint,
    spend.blueprint,
    catalogue.blueprint,
    people.blueprint,
    limits.blueprint,
    setups.blueprint,
]


def create_app(context: Context) -> Flask:
    app = Flask("web")
    app.config.update(SECRET_KEY=context.installation.signing_key, MAX_CONTENT_LENGTH=MAX_BODY)
    app.extensions["context"] = context
    app.before_request(_check_address)
    app.before_request(access.guard)
    problems.install(app)
    surveys.install(app)
    openapi.install(app)
    for blueprint in BLUEPRINTS:
        app.register_blueprint(blueprint)
    console.install(app)
    return app


def _check_address() -> None:
    if "\x00" in request.path:  # PostgreSQL cannot even compare such text
        raise BadRequest("The path contains a NUL character.")
    try:
        request.query_string.decode()
    except UnicodeDecodeError:
        raise BadRequest("The query is not valid UTF-8.") from None
