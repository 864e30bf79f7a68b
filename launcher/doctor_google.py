"""The doctor's checks of Google Cloud: credentials, the TPU API and IAM. All are reads."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import requests
from google.auth.exceptions import GoogleAuthError
from google.auth.transport.requests import AuthorizedSession, Request

from launcher.findings import Finding, failed, fine, note
from orchestrator.cloud.clients import Clients, find_credentials, open_channel, sorted_errors
from orchestrator.cloud.errors import CloudError
from orchestrator.refusals import CannotStart
from orchestrator.settings import Settings

SECONDS = 10
TEST_PERMISSIONS = "https://cloudresourcemanager.googleapis.com/v1/projects/{project}:testIamPermissions"

# Queued resources and guest attributes come under the permissions for nodes.
NEEDED = [
    "tpu.locations.list",
    "tpu.nodes.create",
    "tpu.nodes.delete",
    "tpu.nodes.get",
    "tpu.nodes.list",
    "tpu.operations.get",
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
        yield from [api(settings)] if has_project else []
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
        yield api(settings)
        member = f"serviceAccount:{account}" if account else "user:YOUR_ADDRESS"
        yield permissions(credentials, settings.project, member)


def api(settings: Settings) -> Finding:
    try:
        with open_channel(settings) as channel, sorted_errors():
            request = {"name": f"projects/{settings.project}"}
            Clients(channel).v2.list_locations(request, timeout=SECONDS)
    except CloudError as error:
        said = str(error).partition(" Run `tpuyard doctor`")[0]
        address = "TPU_EMULATOR_HOST" if settings.emulator_host else "the way to tpu.googleapis.com:443"
        remedy = f"Check {address}." if error.failure.unknown_outcome else "Check TPUYARD_PROJECT too."
        return failed("API", said, remedy)
    return fine("API", f"The TPU API answers for {settings.project}.")


def permissions(credentials: Any, project: str, member: str) -> Finding:
    try:
        with AuthorizedSession(credentials) as session:
            asked = {"permissions": NEEDED + OPTIONAL}
            reply = session.post(TEST_PERMISSIONS.format(project=project), json=asked, timeout=SECONDS)
            reply.raise_for_status()
            granted = reply.json().get("permissions", [])
    except (requests.RequestException, GoogleAuthError) as error:
        remedy = f"Run: gcloud services enable cloudresourcemanager.googleapis.com --project {project}"
        return note("permissions", f"They could not be checked: {error}", remedy)
    grant = f"Run: gcloud projects add-iam-policy-binding {project} --member {member} --role roles/tpu.admin"
    if missing := [name for name in NEEDED if name not in granted]:
        return failed("permissions", f"Missing: {', '.join(missing)}.", grant)
    if missing := [name for name in OPTIONAL if name not in granted]:
        return note("permissions", f"TPUs can be made and deleted. Missing: {', '.join(missing)}.", grant)
    return fine("permissions", "Every TPU permission is granted.")
