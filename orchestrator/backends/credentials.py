"""The service's own Google credentials."""

from typing import Any

import google.auth
from google.auth.exceptions import DefaultCredentialsError

from orchestrator.model.errors import CannotStart

CHECK_CREDENTIALS = "Run `tpuyard doctor` to check the service's credentials."
CHECK_PERMISSIONS = "Run `tpuyard doctor` to check the service's permissions."


def find_credentials() -> Any:
    try:
        credentials, _ = google.auth.default(scopes=["https://www.googleapis.com/auth/cloud-platform"])
    except DefaultCredentialsError as error:
        raise CannotStart(
            "No usable Google credentials were found: run `gcloud auth application-default login`, "
            "point GOOGLE_APPLICATION_CREDENTIALS at a key file, or try `tpuyard up --emulator`."
        ) from error
    return credentials
