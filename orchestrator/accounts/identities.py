"""Whom an OpenID Connect provider may let in."""

from collections.abc import Mapping
from typing import Any

from orchestrator.accounts import users
from orchestrator.db.transaction import Transaction
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Forbidden
from tpuyard.models.people import Role


def actor_for(tx: Transaction, claims: Mapping[str, Any]) -> Actor:
    """The user whom the provider's checked claims stand for."""
    settings, address = tx.settings, str(claims.get("email", ""))
    verified = claims.get("email_verified", settings.oidc_trust_email)
    if address and "email_verified" not in claims and not verified:
        raise Forbidden(
            "Your provider does not say whether your e-mail address is verified. "
            "An admin who trusts its addresses can set TPUYARD_OIDC_TRUST_EMAIL."
        )
    # Lower case would turn some other alphabets' letters into ours, and one person into another.
    if verified not in (True, "true") or not (address and address.isascii()):
        raise Forbidden("Your provider did not give us a verified e-mail address.")
    address = address.lower()
    if address.rpartition("@")[2] not in settings.oidc_domains:
        raise Forbidden(f"{address} is not in a domain that may sign in here.")
    # A private Google account can have a verified work address, and keeps it when its holder leaves.
    if settings.oidc_provider == "Google" and str(claims.get("hd")).lower() not in settings.oidc_domains:
        raise Forbidden(f"{address} is a private Google account. Use your Google Workspace account.")
    if settings.oidc_role != "none":
        return users.for_address(tx, address, Role(settings.oidc_role))
    if actor := users.actor_named(tx.connection, address):
        return actor
    raise Forbidden(f"{address} is not a user here. Ask an admin to add you.")
