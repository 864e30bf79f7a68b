"""Reads of a project's own set-up: its logins, networks and service accounts."""

from orchestrator.backends.rest import Api, Json, Rest
from orchestrator.model.failure import Cause, Failure

OS_LOGIN = "enable-oslogin"


def _classify(status: int, error: Json) -> Failure:
    cause = Cause.NOT_FOUND if status == 404 else Cause.UNAVAILABLE if status >= 429 else Cause.REFUSED
    return Failure(cause, str(error.get("message") or f"HTTP {status}")[:1000])


_COMPUTE, _IAM = Api("compute.googleapis.com", _classify), Api("iam.googleapis.com", _classify)


def os_login(rest: Rest, project: str) -> str:
    """What the project's metadata says of OS Login, or ""."""
    found = rest.call(_COMPUTE, "GetProject", "GET", f"/compute/v1/projects/{project}")
    items = found.get("commonInstanceMetadata", {}).get("items", [])
    return next((str(item.get("value", "")) for item in items if item["key"] == OS_LOGIN), "")


def subnet(rest: Rest, project: str, region: str, name: str) -> Json:
    """`name` may be a full one, as in a shared VPC."""
    path = name[name.index("projects/") :] if "projects/" in name else None
    path = path or f"projects/{project}/regions/{region}/subnetworks/{name.rpartition('/')[2]}"
    return rest.call(_COMPUTE, "GetSubnetwork", "GET", f"/compute/v1/{path}")


def has_nat(rest: Rest, subnet: Json) -> bool:
    region = subnet["region"][subnet["region"].index("projects/") :]
    routers = rest.call(_COMPUTE, "ListRouters", "GET", f"/compute/v1/{region}/routers").get("items", [])
    return any(router.get("nats") and router["network"] == subnet["network"] for router in routers)


def may_act_as(rest: Rest, account: str) -> bool:
    path = f"/v1/projects/-/serviceAccounts/{account}:testIamPermissions"
    asked = {"permissions": ["iam.serviceAccounts.actAs"]}
    return bool(rest.call(_IAM, "TestIamPermissions", "POST", path, body=asked).get("permissions"))
