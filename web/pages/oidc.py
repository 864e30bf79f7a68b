"""Signing in with OpenID Connect."""

from typing import Any

import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, session, url_for
from flask.typing import ResponseReturnValue
from requests import RequestException

from orchestrator.people import identities, sessions
from orchestrator.refusals import NotFound, Refusal
from orchestrator.settings import Settings
from web.access import public
from web.context import writing
from web.pages.navigation import next_page, public_address
from web.pages.sign_in import turn_away, welcome

blueprint = Blueprint("oidc", __name__, url_prefix="/sign-in/oidc")
log = structlog.get_logger()


def install(app: Flask) -> None:
    settings: Settings = app.extensions["yard"].settings
    if settings.oidc_client_id and settings.oidc_client_secret:
        app.extensions["oidc"] = OAuth(app).register(
            "provider",
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=f"{settings.oidc_issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={"scope": "openid email", "code_challenge_method": "S256", "default_timeout": 10},
        )


@blueprint.get("")
@public
def start() -> ResponseReturnValue:
    provider = _provider()
    session["next"] = next_page(url_for("pages.fleet.index"))
    try:
        away: ResponseReturnValue = provider.authorize_redirect(public_address() + url_for(".callback"))
    except RequestException as error:
        return _failed(error, session["next"])
    return away


@blueprint.get("/callback")
@public
def callback() -> ResponseReturnValue:
    provider, onward = _provider(), session.pop("next", url_for("pages.fleet.index"))
    try:
        claims = provider.authorize_access_token().get("userinfo", {})
        with writing() as tx:
            secret = sessions.start_for(tx, identities.actor_for(tx, claims))
    except (AuthlibBaseError, RequestException) as error:
        return _failed(error, onward)
    except Refusal as refusal:
        return turn_away(str(refusal), onward)
    return welcome(secret, onward)


def _provider() -> Any:
    if "oidc" not in current_app.extensions:
        raise NotFound("Signing in with OpenID Connect is not set up here.")
    return current_app.extensions["oidc"]


def _failed(error: Exception, onward: str) -> ResponseReturnValue:
    # Anybody can put words into the callback's address, so they go to the log and not onto our page.
    log.warning("sign_in.failed", error=str(error)[:500])
    return turn_away("Signing in did not work. Try again; the service's log says more.", onward)
