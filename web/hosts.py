"""The routes that the agent on a TPU's hosts calls. They take a host's key, and are not for users."""

from flask import Blueprint, Response, request
from pydantic import BaseModel

from orchestrator.model.errors import validated
from orchestrator.runs import hosts
from web.access import public
from web.api.endpoint import json_object
from web.context import API, current_context
from web.holding import hold

HOLD_SECONDS = 25

blueprint = Blueprint("hosts", __name__, url_prefix=f"{API}/hosts")


@blueprint.get("/orders")
@public
def get_orders() -> Response:
    orders = hosts.orders(current_context(), _key())
    if orders.tag == request.args.get("seen"):
        hold(hosts.tags, hosts.digest_of(_key()), orders.tag, HOLD_SECONDS)
    return _json(orders)


@blueprint.post("/report")
@public
def post_report() -> Response:
    return _json(hosts.report(current_context(), _key(), validated(hosts.Report, json_object())))


@blueprint.get("/uploads/<digest>")
@public
def get_upload(digest: str) -> Response:
    offset = validated(hosts.Piece, request.args.to_dict()).offset
    return Response(
        hosts.upload_piece(current_context(), _key(), digest, offset), mimetype="application/gzip"
    )


def _key() -> str:
    return request.headers.get("Authorization", "").partition(" ")[2].strip()


def _json(reply: BaseModel) -> Response:
    body = reply.model_dump_json(by_alias=True)
    return Response(body, mimetype="application/json", headers={"Cache-Control": "no-store"})
