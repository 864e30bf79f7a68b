import pytest

from orchestrator.backends.compute.errors import classify
from orchestrator.model.failure import Cause

QUOTA = "Quota 'TPUS_PER_TPU_FAMILY' exceeded.  Limit: {} in region us-east5."


@pytest.mark.parametrize(
    "status, code, message, cause",
    [
        (503, "ZONE_RESOURCE_POOL_EXHAUSTED_WITH_DETAILS", "The zone does not have enough", Cause.STOCKOUT),
        (503, "backendError", "Try again", Cause.UNAVAILABLE),
        (503, "INTERNAL_ERROR", "Internal error", Cause.TRANSIENT),
        (403, "QUOTA_EXCEEDED", QUOTA.format("0.0"), Cause.NOT_IN_REGION),
        (403, "QUOTA_EXCEEDED", QUOTA.format("0.0").partition(" in")[0] + ".", Cause.NOT_IN_REGION),
        (0, "QUOTA_EXCEEDED", QUOTA.format("40.0"), Cause.QUOTA),
        (403, "rateLimitExceeded", "Rate Limit Exceeded", Cause.RATE_LIMIT),
        (403, "forbidden", "Required 'compute.instances.create' permission", Cause.REFUSED),
        (0, "PERMISSIONS_ERROR", "Required 'compute.images.useReadOnly' permission", Cause.REFUSED),
        (412, "conditionNotMet", "Constraint constraints/compute.vmExternalIpAccess violated", Cause.REFUSED),
        (412, "conditionNotMet", "Supplied fingerprint does not match", Cause.TRANSIENT),
        (400, "resourceInUseByAnotherResource", "It is already being used", Cause.TRANSIENT),
        (409, "alreadyExists", "The resource 'a' already exists", Cause.NAME_TAKEN),
        (400, "invalid", "Invalid value for field 'tags': 'rate limit, quota exceeded'", Cause.REFUSED),
    ],
)
def test_each_error_has_its_cause(status, code, message, cause):
    for key in ("reason", "code"):
        assert classify(status, {"errors": [{key: code, "message": message}]}).cause == cause
