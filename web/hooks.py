"""Where senders call. The hook's own secret is their proof, so no token is asked for."""

from apiflask import APIBlueprint
from flask import Response, request

from orchestrator.hooks.message import Message
from orchestrator.hooks.receive import receive
from tpuyard.models.hooks import HookAnswer
from web.access import public
from web.api.endpoint import endpoint
from web.context import yard

blueprint = APIBlueprint("inbound", __name__, tag="Hooks", url_prefix="/hooks")


@blueprint.post("/<name>", strict_slashes=False)
@public
@endpoint()
def deliver(name: str) -> HookAnswer:
    """Deliver a sender's event to a hook

    The body is JSON or a form, whatever its Content-Type. The proof depends on the hook's sender.
    """
    headers = {header.lower(): value for header, value in request.headers}
    return receive(yard(), name, Message(headers, request.get_data()))


@blueprint.after_request
def _consent(response: Response) -> Response:
    """Some CloudEvents senders deliver nothing until OPTIONS has given them leave."""
    if request.method == "OPTIONS":
        response.headers.update({"WebHook-Allowed-Origin": "*", "WebHook-Allowed-Rate": "*"})
    return response
