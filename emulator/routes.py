"""From a REST call to its status and body."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

from werkzeug.exceptions import HTTPException
from werkzeug.routing import Map, MapAdapter, Rule

from emulator import protos, tasks, transcoding
from emulator.call import Endpoint
from emulator.cloud import Cloud
from emulator.compute import errors as compute_errors
from emulator.compute.call import ComputeCall
from emulator.compute.methods import METHODS
from emulator.errors import ApiError
from emulator.http import HttpCall, Json, http_status
from emulator.rpcs import ENDPOINTS

_PAUSE_SECONDS = 0.2


def respond(cloud: Cloud, http: HttpCall) -> tuple[int, Json]:
    try:
        handler, arguments = match(http)
        answer: tuple[int, Json] = handler(cloud, http, **arguments)
        return answer
    except ApiError as error:
        return refusal(error)
    except HTTPException as error:
        return http_refusal(error)


def match(http: HttpCall) -> tuple[Any, Mapping[str, Any]]:
    """The call's handler, and the parts of its path."""
    return _routes().match(http.path, http.verb)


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
    for name, method in METHODS.items():
        for scope in method.scopes:
            place = f"{scope}/<place>" if scope in ("zones", "regions") else scope
            path = "/".join(filter(None, ["/compute/v1/projects/<project>", place, method.collection]))
            handler = partial(_compute_call, name, scope)
            rules.append(Rule(path + method.path, methods=[method.verb], endpoint=handler))
    for name, (verb, tail, _) in tasks.METHODS.items():
        path = f"/v2/projects/<project>/locations/<region>/queues/<queue>{tail}"
        rules.append(Rule(path, methods=[verb], endpoint=partial(_task_call, name)))
    return Map(rules).bind("")


def _tpu_call(
    endpoint: Endpoint, cloud: Cloud, http: HttpCall, project: str, zone: str = "", id: str = ""
) -> tuple[int, Json]:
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
    return 200, reply


def _compute_call(
    method: str, scope: str, cloud: Cloud, http: HttpCall, project: str, place: str = "", id: str = ""
) -> tuple[int, Json]:
    scope, collection = place and f"{scope}/{place}", METHODS[method].collection
    call = ComputeCall(method, http.origin, project, scope, collection, id, http.query, http.body)
    try:
        cloud.receive_compute(call)
        if call.delay:
            http.wait(call.delay)
        reply = cloud.answer_compute(call)
    except ApiError as error:
        return compute_errors.refusal(error, call.name)
    if method == "WaitOperation" and reply["status"] != "DONE":
        http.wait(_PAUSE_SECONDS)  # gcloud asks again at once.
    return 200, reply


def _task_call(
    method: str, cloud: Cloud, http: HttpCall, project: str, region: str, queue: str, id: str = ""
) -> tuple[int, Json]:
    call = tasks.TaskCall(
        method, f"projects/{project}/locations/{region}/queues/{queue}", id, http.query, http.body
    )
    cloud.receive_task(call)
    if call.delay:
        http.wait(call.delay)
    return 200, cloud.answer_task(call)
