"""A member's own tokens; for an admin, everybody's."""

from flask import Blueprint, render_template, request, url_for
from flask.typing import ResponseReturnValue

from orchestrator.accounts import ssh_keys, tokens
from orchestrator.model.errors import validated
from tpuyard.models.people import NewToken, Role, TokenQuery
from tpuyard.models.ssh import MeChange
from web.access import allow
from web.context import actor, now, reading
from web.pages.forms import Filters, Form
from web.pages.navigation import Question, confirm, do, done, public_address

blueprint = Blueprint("tokens", __name__, url_prefix="/tokens")


@blueprint.get("")
@allow(Role.MEMBER)
def index() -> str:
    with reading() as connection:
        return render_template(
            "tokens.html", page=tokens.page(connection, actor(), Filters().query(TokenQuery))
        )


@blueprint.route("/new", methods=["GET", "POST"])
@allow(Role.MEMBER)
def new() -> ResponseReturnValue:
    form = Form(initial={"user": request.args.get("user"), "ttl": "90d"})
    if form.sent:
        with form.keeping_refusals():
            issued = do(tokens.issue, form.to(NewToken))
            until = f"until {issued.expires_at:%Y-%m-%d %H:%M} UTC" if issued.expires_at else "until revoked"
            return render_template(
                "secret.html",
                title=f"The new token of {issued.user}",
                secret=issued.token,
                use=f"It works {until}. "
                f"Sign in with it, or set it as TPUYARD_TOKEN beside TPUYARD_URL={public_address()}",
                back=url_for(".index"),
            )
    return form.render("token.html")


@blueprint.route("/ssh-keys", methods=["GET", "POST"])
@allow(Role.MEMBER)
def keys() -> ResponseReturnValue:
    with reading() as connection:
        form = Form(initial={"ssh_keys": "\n".join(ssh_keys.of(connection, actor().name))})
    if form.sent:
        with form.keeping_refusals():
            lines = [line for line in request.form.get("ssh_keys", "").splitlines() if line.strip()]
            do(ssh_keys.replace, validated(MeChange, {"ssh_keys": lines}).ssh_keys)
            return done("Saved your ssh keys.", url_for(".index"))
    return form.render("ssh_keys.html")


@blueprint.route("/<token_id>/revoke", methods=["GET", "POST"])
@allow(Role.MEMBER)
def revoke(token_id: str) -> ResponseReturnValue:
    with reading() as connection:
        token = tokens.get(connection, actor(), token_id)
        is_last = tokens.is_last_of_admins(connection, token.id, now())
    consequence = (
        f"Whatever acts as {token.user} with it stops at once, and browsers that used it are signed out."
    )
    if is_last:
        consequence += (
            " No admin has another token that works. Make one first, or somebody may have to run "
            "`tpuyard admin-token` on the server."
        )
    return confirm(
        Question("Revoke", token.name, consequence),
        url_for(".index"),
        lambda _: do(tokens.revoke, token_id),
        f"Revoked {token.name}.",
    )
