"""Where senders call. The hook's own secret is their proof, so no token is asked for."""

from flask import Blueprint, Response, request

from orchestrator.hooks.message import Message
from orchestrator.hooks.receive import Rejected, receive
from orchestrator.hooks.verifiers import Unverified
from tpuyard.models.hooks import HookAnswer, Outcome
from tpuyard.models.tpus import Problem
from web import problems
from web.access import public
from web.api.endpoint import endpoint
from web.context import current_context

blueprint = Blueprint("inbound", __name__, url_prefix="/hooks")


@blueprint.post("/<name>", strict_slashes=False)
@public
@endpoint()
def deliver(name: str) -> HookAnswer:
    """Deliver a sender's event to a hook

    The body is JSON or a form, whatever its Content-Type. The proof depends on the hook's sender.
    """
    headers = {header.lower(): value for header, value in request.headers}
    return receive(current_context(), name, Message(headers, request.get_data(), request.args.to_dict()))


class _Refused(HookAnswer, Problem):
    """An error like any other of the API, with the fields of every answer."""


@blueprint.errorhandler(Rejected)
@blueprint.errorhandler(Unverified)
def _refuse(error: Rejected | Unverified) -> Response:
    answer = (
        error.answer
        if isinstance(error, Rejected)
        else HookAnswer(outcome=Outcome.UNVERIFIED, reason=str(error))
    )
    body = _Refused(**dict(problems.describe(error)), **dict(answer))
    return Response(body.model_dump_json(), body.status, mimetype=problems.MEDIA_TYPE)


@blueprint.after_request
def _keep_from_caches(response: Response) -> Response:
    """The address may hold the secret."""
    response.headers["Cache-Control"] = "private, no-store"
    return response


@blueprint.after_request
def _consent(response: Response) -> Response:
    """Some CloudEvents senders deliver nothing until OPTIONS has allowed it."""
    if request.method == "OPTIONS":
        response.headers.update({"WebHook-Allowed-Origin": "*", "WebHook-Allowed-Rate": "*"})
    return response
