"""Cloud Tasks, which makes one HTTP call for us at a set time, whether or not we are up."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from orchestrator.backends.rest import Api, Json, Rest
from orchestrator.model.failure import Cause, CloudError, Failure

FURTHEST = timedelta(days=29)
"""How far ahead we set a task. Google takes 30 days and drops a task after 31, and its retries need one."""

_CAUSES = {401: Cause.UNAUTHENTICATED, 404: Cause.NOT_FOUND, 409: Cause.NAME_TAKEN, 429: Cause.RATE_LIMIT}


def _classify(status: int, error: Json) -> Failure:
    words = str(error.get("message") or f"HTTP {status}")[:1000].replace("\0", "").rstrip(".")
    if status >= 500 or error.get("status") in ("ABORTED", "CANCELLED"):
        return Failure(Cause.UNAVAILABLE, f"{words}.", unknown_outcome=True)
    return Failure(_CAUSES.get(status, Cause.REFUSED), f"{words}.")


API = Api("cloudtasks.googleapis.com", _classify)


class CloudTasks:
    """Queues and tasks go by their full names. Each method raises `CloudError`, and may be repeated."""

    def __init__(self, rest: Rest) -> None:
        self._rest = rest

    def create(self, name: str, at: datetime, url: str, account: str) -> None:
        """Has Google send DELETE to the URL, as that service account."""
        http = {"httpMethod": "DELETE", "url": url, "oauthToken": {"serviceAccountEmail": account}}
        task = {"name": name, "scheduleTime": at.isoformat(), "httpRequest": http}
        try:
            self._rest.call(API, "CreateTask", "POST", f"/v2/{name.rpartition('/')[0]}", body={"task": task})
        except CloudError as error:
            if error.failure.cause != Cause.NAME_TAKEN:  # taken means that an earlier try got through
                raise

    def delete(self, name: str) -> None:
        try:
            self._rest.call(API, "DeleteTask", "DELETE", f"/v2/{name}")
        except CloudError as error:
            if error.failure.cause != Cause.NOT_FOUND:
                raise

    def names(self, queue: str) -> Iterator[str]:
        query: Json = {"pageSize": 1000}
        while True:
            page = self._rest.call(API, "ListTasks", "GET", f"/v2/{queue}/tasks", query)
            yield from (task["name"] for task in page.get("tasks", []))
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def is_running(self, queue: str) -> bool:
        """A paused queue takes tasks, but runs none."""
        return self._rest.call(API, "GetQueue", "GET", f"/v2/{queue}").get("state") == "RUNNING"
