"""Calls to Compute Engine, by full resource name."""

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.backends.compute.errors import classify
from orchestrator.backends.request_ids import request_id
from orchestrator.backends.rest import Api, Json, Rest
from orchestrator.model import hardware
from orchestrator.model.failure import FORGOTTEN, Cause, CloudError
from orchestrator.model.resource import OperationStatus

INSTANCES, GROUPS, OPERATIONS = "instances", "instanceGroupManagers", "operations"
TEMPLATES, POLICIES = "instanceTemplates", "resourcePolicies"
PARTS = (TEMPLATES, POLICIES)
"""What a group is made from. They belong to the region, and outlive the group."""

_API = Api("compute.googleapis.com", classify)


def collection(project: str, zone: str, name: str) -> str:
    scope = f"regions/{hardware.region(zone)}" if name in PARTS else f"zones/{zone}"
    return f"projects/{project}/{scope}/{name}"


def first(holder: Json, field: str) -> Json:
    """The first entry of a list, which Google leaves out when it is empty."""
    entries: list[Json] = holder.get(field) or [{}]
    return entries[0]


def last_verb(operation: Json) -> str:
    """Some types are bare verbs, and others have a prefix, as in compute.instanceGroupManagers.insert."""
    return str(operation.get("operationType", "")).rpartition(".")[2]


def status_of(operation: Json) -> OperationStatus:
    """A failed operation is an ordinary reply, with an error inside."""
    error, done = operation.get("error"), operation.get("status") == "DONE"
    made = done and not error and last_verb(operation) == "insert"
    return OperationStatus(
        name="projects/" + operation["selfLink"].partition("/projects/")[2],
        done=done,
        failure=classify(operation.get("httpErrorStatusCode", 0), error) if error else None,
        made=operation.get("targetId") if made else None,
    )


@dataclass
class Calls:
    """The calls that one method of the backend makes. The lease is renewed between them."""

    rest: Rest
    renew_lease: Callable[[], None]
    count: int = 0

    def send(self, method: str, verb: str, path: str, body: Json | None = None, **query: str) -> Json:
        if self.count:
            self.renew_lease()
        self.count += 1
        given = {name: value for name, value in query.items() if value}
        return self.rest.call(
            _API, f"{path.split('/')[4]}.{method}", verb, f"/compute/v1/{path}", given, body
        )

    def get(self, path: str, method: str = "get", **query: str) -> Json | None:
        try:
            return self.send(method, "GET", path, None, **query)
        except CloudError as error:
            if error.failure.cause == Cause.NOT_FOUND:
                return None
            raise

    def by_name(self, path: str, filter: str = "") -> dict[str, Json]:
        """Every page of a list."""
        found, token = dict[str, Json](), ""
        while True:
            page = self.send("list", "GET", path, filter=filter, pageToken=token)
            found |= {item["name"]: item for item in page.get("items", [])}
            if not (token := page.get("nextPageToken", "")):
                return found

    def insert(self, path: str, body: Json) -> OperationStatus:
        key = f"{path}/{body['name']}"  # the same for a create's repeats
        return status_of(self.send("insert", "POST", path, body, requestId=request_id(key)))

    def delete(self, path: str, key: str) -> OperationStatus:
        return status_of(self.send("delete", "DELETE", path, requestId=request_id(f"{key}/{path}")))

    def act(self, path: str, method: str, body: Json | None = None) -> OperationStatus:
        return status_of(self.send(method, "POST", f"{path}/{method}", body))

    def operation(self, name: str) -> OperationStatus:
        found = self.get(name)
        return status_of(found) if found else OperationStatus(name, True, FORGOTTEN)
