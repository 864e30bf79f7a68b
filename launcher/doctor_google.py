"""The doctor's checks of Google Cloud: credentials, the TPU API and IAM. All are reads."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import requests
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import AuthorizedSession, Request
from grpc import StatusCode

from launcher.findings import Finding, failed, fine, note
from orchestrator.backends.credentials import find_credentials
from orchestrator.backends.tpu_api.clients import Clients, as_cloud_errors, open_channel
from orchestrator.model.errors import CannotStart
from orchestrator.model.failure import Cause, CloudError, Failure
from orchestrator.settings import Settings

SECONDS = 10
ANY_NAME = "tpuyard-doctor"
TEST_PERMISSIONS = "https://cloudresourcemanager.googleapis.com/v1/projects/{project}:testIamPermissions"

# Queued resources and guest attributes come under the permissions for nodes.
NEEDED = [
    "tpu.locations.list",
    "tpu.nodes.create",
    "tpu.nodes.delete",
    "tpu.nodes.get",
    "tpu.nodes.list",
    "tpu.operations.get",
    "tpu.operations.list",
]
OPTIONAL = [
    "tpu.acceleratortypes.get",
    "tpu.acceleratortypes.list",
    "tpu.locations.get",
    "tpu.nodes.performMaintenance",
    "tpu.nodes.reimage",
    "tpu.nodes.reset",
    "tpu.nodes.simulateMaintenanceEvent",
    "tpu.nodes.start",
    "tpu.nodes.stop",
    "tpu.nodes.update",
    "tpu.runtimeversions.get",
    "tpu.runtimeversions.list",
    "tpu.tensorflowversions.get",
    "tpu.tensorflowversions.list",
]


def examine(settings: Settings, has_project: bool) -> Iterator[Finding]:
    if settings.emulator_host:
        yield note("credentials", f"The emulator at {settings.emulator_host} needs none, and no permissions.")
        yield from api(settings) if has_project else []
        return
    try:
        credentials = find_credentials()
        credentials.refresh(partial(Request(), timeout=SECONDS))
    except CannotStart as fault:
        yield failed("credentials", str(fault))
        return
    except GoogleAuthError as error:
        remedy = "Check the network and the clock, then make a new key or log in again."
        yield failed("credentials", f"They gave no access token: {error}", remedy)
        return
    account = getattr(credentials, "service_account_email", None)
    yield fine("credentials", f"Signed in as {account or 'a user'}.")
    if has_project:
        yield from api(settings)
        member = f"serviceAccount:{account}" if account else "user:YOUR_ADDRESS"
        yield permissions(credentials, settings.project, member)


def api(settings: Settings) -> list[Finding]:
    """Makes the reads that the service makes, in one zone."""
    with open_channel(settings) as channel:
        clients = Clients(channel)
        try:
            zone = _usable_zone(clients.v2, settings.project)
            _read_hardware(clients.v2, zone)
            _read("ListOperations", clients.v2.list_operations, name=zone)
        except _Failed as fault:
            return [_api_fault(fault, settings)]
        answers = fine("API", f"The TPU API answers for {settings.project}.")
        try:
            _read_hardware(clients.alpha, zone)
        except _Failed as fault:
            if fault.status not in (StatusCode.PERMISSION_DENIED, StatusCode.UNIMPLEMENTED):
                return [_api_fault(fault, settings, "Through v2alpha1, ")]
            return [answers, note("API", f"Maintenance is not shown, since v2alpha1 is refused. {fault}")]
    return [answers]


class _Failed(Exception):
    def __init__(self, call: str, status: StatusCode, failure: Failure) -> None:
        super().__init__(f"{call} failed: {failure.message.partition(' Run `tpuyard doctor`')[0]}")
        self.status, self.unanswered = status, failure.unknown_outcome


def _read(call: str, method: Callable[..., Any], **request: Any) -> Any:
    try:
        with as_cloud_errors():
            return method(request, timeout=SECONDS)
    except CloudError as error:
        status = getattr(error.__cause__, "grpc_status_code", None) or StatusCode.UNKNOWN
        if call.startswith("Get") and status == StatusCode.NOT_FOUND:
            return None  # allowed, and nothing has that name
        raise _Failed(call, status, error.failure) from error


def _usable_zone(client: Any, project: str) -> str:
    """The path of the first zone that lists its nodes: Google also lists zones that a project may not use."""
    zones = _read("ListLocations", client.list_locations, name=f"projects/{project}").locations
    refusals = []
    for path in (f"projects/{project}/locations/{zone.location_id}" for zone in zones):
        try:
            _read("ListNodes", client.list_nodes, parent=path, page_size=1)
            return path
        except _Failed as fault:
            if fault.unanswered:
                raise
            refusals.append(fault)
    no_zone = _Failed("ListLocations", StatusCode.NOT_FOUND, Failure(Cause.NOT_FOUND, "It names no zone."))
    raise refusals[0] if refusals else no_zone


def _read_hardware(client: Any, zone: str) -> None:
    _read("ListNodes", client.list_nodes, parent=zone, page_size=1)
    _read("ListQueuedResources", client.list_queued_resources, parent=zone, page_size=1)
    _read("GetNode", client.get_node, name=f"{zone}/nodes/{ANY_NAME}")
    _read("GetQueuedResource", client.get_queued_resource, name=f"{zone}/queuedResources/{ANY_NAME}")


def _api_fault(fault: _Failed, settings: Settings, prefix: str = "") -> Finding:
    address = "TPU_EMULATOR_HOST" if settings.emulator_host else "the way to tpu.googleapis.com:443"
    remedy = f"Check {address}." if fault.unanswered else "Check TPUYARD_PROJECT and the permissions too."
    return failed("API", f"{prefix}{fault}", remedy)


def granted(credentials: Any, project: str, names: list[str]) -> list[str] | Finding:
    """Those of the permissions that are granted, or why that cannot be told."""
    try:
        with AuthorizedSession(credentials) as session:
            asked = {"permissions": names}
            reply = session.post(TEST_PERMISSIONS.format(project=project), json=asked, timeout=SECONDS)
            reply.raise_for_status()
            return list(reply.json().get("permissions", []))
    except (requests.RequestException, GoogleAuthError) as error:
        remedy = f"Run: gcloud services enable cloudresourcemanager.googleapis.com --project {project}"
        return note("permissions", f"They could not be checked: {error}", remedy)


def permissions(credentials: Any, project: str, member: str) -> Finding:
    held = granted(credentials, project, NEEDED + OPTIONAL)
    if isinstance(held, Finding):
        return held
    grant = f"Run: gcloud projects add-iam-policy-binding {project} --member {member} --role roles/tpu.admin"
    if missing := [name for name in NEEDED if name not in held]:
        return failed("permissions", f"Missing: {', '.join(missing)}.", grant)
    if missing := [name for name in OPTIONAL if name not in held]:
        return note("permissions", f"TPUs can be made and deleted. Missing: {', '.join(missing)}.", grant)
    return fine("permissions", "Every TPU permission is granted.")
