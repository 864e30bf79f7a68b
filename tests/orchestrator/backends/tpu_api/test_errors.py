import pytest

from orchestrator.backends.tpu_api.errors import classify

BAD = "Cloud TPU received a bad request."


@pytest.mark.parametrize(
    ("code", "message", "cause"),
    [
        (8, 'There is no more capacity in the zone "us-east5-b"; you can try in another zone', "stockout"),
        (9, "Insufficient reserved capacity. Contact customer support", "stockout"),
        (8, "Something new", "stockout"),
        (8, "Quota limit 'Q' has been exceeded. Limit: 0 in region us-east5.", "not_in_region"),
        (8, "Quota limit 'Q' has been exceeded. Limit: 0 in zone us-east5-b.", "not_in_zone"),
        (8, "Quota limit 'Q' has been exceeded. Limit: 10 in region us-east5.", "quota"),
        (8, "Quota 'Q' exhausted. Limit 10000 in region us-west4", "quota"),
        (8, "Quota limit 'QueuedResourcePerProjectPerZone' has been exceeded", "quota"),
        (8, "You have reached IN_USE_ADDRESSES limit. Please request an increase", "quota"),
        (8, "Quota exceeded for limit 'Maximum number of CreateNode requests per minute'", "rate_limit"),
        (3, f"{BAD} the accelerator v4-128 was not found in zone us-east5-b", "not_in_zone"),
        (3, "Accelerator type v2-512 as preemptible (false) is not available in zone Z", "not_in_zone"),
        (3, f'{BAD} The requested zone "us-east5-z" is not supported.', "not_in_zone"),
        (3, f"{BAD} update is not supported while in state PREEMPTED", "transient"),
        (3, f'{BAD} The field "Network" cannot be "n": requested resource not found', "refused"),
        (3, f'{BAD} The field "Subnetwork" cannot be "n": requested resource not found', "refused_in_region"),
        (3, f'{BAD} The field "RuntimeVersion" cannot be "perminute".', "refused"),
        (3, f'{BAD} The field "Description" cannot be "it was not found in zone z".', "refused"),
        (8, "No more capacity for projects/p/locations/z/nodes/perminute-abcdef", "stockout"),
        (7, "Something new", "refused"),
        (16, "Request had invalid authentication credentials.", "unauthenticated"),
        (14, "Getting metadata from plugin failed with error: invalid_grant", "unauthenticated"),
        (14, "The service is currently unavailable.", "google_unavailable"),
        (7, "User does not have permission to submit requests into this queue", "not_in_zone"),
        (7, "Permission denied on 'locations/us-east5-b' (or it may not exist).", "not_in_zone"),
        (7, "Location europe-west1-b is not found or access is unauthorized.", "not_in_zone"),
        (7, "Permission 'tpu.nodes.get' denied on 'projects/p'", "rejected"),
        (7, "Cloud TPU API has not been used in project 1 before or it is disabled.", "rejected"),
        (9, "Your request to provision TPU Node has been denied.", "rejected"),
        (6, "Resource 'n' already exists", "name_taken"),
        (13, "an internal error has occurred", "transient"),
        (99, "", "transient"),
    ],
)
def test_words_come_before_codes(code, message, cause):
    assert classify(code, message).cause == cause


@pytest.mark.parametrize(("code", "unknown"), [(4, True), (13, True), (14, True), (3, False), (8, False)])
def test_only_a_clear_refusal_is_a_known_outcome(code, unknown):
    assert classify(code, "words").unknown_outcome is unknown
