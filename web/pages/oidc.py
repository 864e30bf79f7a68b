"""Signing in with OpenID Connect."""

from typing import Any

import structlog
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.flask_client import OAuth
from flask import Blueprint, Flask, current_app, session, url_for
from flask.typing import ResponseReturnValue

from orchestrator.accounts import identities, sessions
from orchestrator.model.errors import NotFound, Refusal
from orchestrator.settings import Settings
from web.access import public
from web.context import current_context, writing
from web.pages.navigation import next_page, public_address
from web.pages.sign_in import turn_away, welcome

WRONG_ANSWER = "The provider gave no OpenID Connect answer, so an admin should check TPUYARD_OIDC_ISSUER"

blueprint = Blueprint("oidc", __name__, url_prefix="/sign-in/oidc")
log = structlog.get_logger()


def install(app: Flask) -> None:
    settings: Settings = app.extensions["context"].settings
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
    except Exception as error:
        return _failed(error, session["next"], WRONG_ANSWER)
    return away


@blueprint.get("/callback")
@public
def callback() -> ResponseReturnValue:
    provider, onward = _provider(), session.pop("next", url_for("pages.fleet.index"))
    try:
        claims = _claims(provider)
    except Exception as error:
        return _failed(error, onward, "Try again" if isinstance(error, AuthlibBaseError) else WRONG_ANSWER)
    try:
        with writing() as tx:
            secret = sessions.start_for(tx, identities.actor_for(tx, claims))
    except Refusal as refusal:
        return turn_away(str(refusal), onward)
    return welcome(secret, onward)


def _claims(provider: Any) -> dict[str, Any]:
    """Those of the ID token. A provider may keep the address at its UserInfo endpoint instead."""
    token = provider.authorize_access_token()
    claims = dict(token["userinfo"])
    enough = "email" in claims and ("email_verified" in claims or current_context().settings.oidc_trust_email)
    if not enough and "userinfo_endpoint" in provider.server_metadata:
        more = provider.userinfo(token=token)  # Authlib checks that it is about the same person
        if "email" in more:
            claims |= more
    return claims


def _provider() -> Any:
    if "oidc" not in current_app.extensions:
        raise NotFound("Signing in with OpenID Connect is not set up here.")
    return current_app.extensions["oidc"]


def _failed(error: Exception, onward: str, advice: str) -> ResponseReturnValue:
    """Takes any exception, since Authlib raises all kinds on an answer of the wrong shape."""
    # Anybody can put words into the callback's address, so they go to the log and not onto our page.
    log.warning("sign_in.failed", error=f"{type(error).__name__}: {error}"[:500])
    return turn_away(f"Signing in did not work. {advice}; the service's log says more.", onward)
