"""From a REST call to its status and body."""

from functools import cache, partial

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, MapAdapter, Rule

from emulator import protos, transcoding
from emulator.call import Endpoint
from emulator.cloud import Cloud
from emulator.errors import ApiError
from emulator.http import HttpCall, Json, http_status
from emulator.rpcs import ENDPOINTS


def respond(cloud: Cloud, http: HttpCall) -> tuple[int, Json]:
    try:
        handler, arguments = _routes().match(http.path, http.verb)
        return 200, handler(cloud, http, **arguments)
    except ApiError as error:
        return refusal(error)
    except HTTPException as error:
        return http_refusal(error)


def refusal(error: ApiError, status: int | None = None) -> tuple[int, Json]:
    status = status or http_status(error.code)
    return status, {"error": transcoding.to_json(error.status()) | {"code": status, "status": error.code}}


def http_refusal(error: HTTPException) -> tuple[int, Json]:
    code = {404: "NOT_FOUND", 405: "UNIMPLEMENTED", 500: "INTERNAL"}.get(error.code or 0, "INVALID_ARGUMENT")
    why = "The body is not valid JSON" if error.code == 400 else error.description or error.name
    return refusal(ApiError(code, why), error.code)


@cache
def _routes() -> MapAdapter:
    rules = [
        Rule(
            f"/{endpoint.version}/projects/<project>/locations{endpoint.rpc.path}",
            methods=[endpoint.rpc.verb],
            endpoint=partial(_tpu_call, endpoint),
        )
        for endpoint in ENDPOINTS
    ]
    return Map(rules).bind("")


def _tpu_call(
    endpoint: Endpoint, cloud: Cloud, http: HttpCall, project: str, zone: str = "", id: str = ""
) -> Json:
    name = f"projects/{project}" + (f"/locations/{zone}" if zone else "")
    if id:
        name += f"/{endpoint.rpc.path.split('/')[2]}/{id}"
    is_queued = endpoint.rpc.body == "queued_resource"
    flex_start_seconds = transcoding.take_provisioning_model(http.body) if is_queued else None
    call = cloud.receive(endpoint, transcoding.to_request(endpoint, name, http.query, http.body))
    call.flex_start_seconds = flex_start_seconds
    if call.delay:
        http.wait(call.delay)
    reply = transcoding.to_json(cloud.answer(call))
    if call.run_ends_at is not None and endpoint.version == "v2alpha1":
        for spec in reply["tpu"]["nodeSpec"]:
            config = spec["node"].setdefault("schedulingConfig", {})
            config["terminationTimestamp"] = protos.rfc3339(call.run_ends_at)
    return reply
