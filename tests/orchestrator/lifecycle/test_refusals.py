"""What a refusal rules out, and which cause is named."""

import pytest

from orchestrator.model.errors import Invalid
from orchestrator.placement.overview import overview
from tests.support.lab import OTHER_ZONE, ZONE
from tpuyard.models.capacity import CapacityQuery

NEXT_DOOR = "us-east5-a"
UNKNOWN = [
    {"error": "no_reservation"},
    {"code": "INVALID_ARGUMENT", "message": "The moon is in the wrong house"},
    {"code": "FAILED_PRECONDITION", "message": "The moon is in the wrong house"},
    {"code": "NOT_FOUND", "message": "The moon is missing"},
]
AWAY = [
    ("unauthenticated", "unauthenticated"),
    ("token_refresh", "unauthenticated"),
    ("unavailable", "google_unavailable"),
]


def asked(lab, ref="bert"):
    return [attempt.zone for attempt in lab.attempts(ref)]


def blamed(lab):
    memory = lab.read(overview, CapacityQuery(), lab.clock.now, lab.settings).items
    return [each.zone for each in memory if each.avoided or each.message]


@pytest.mark.parametrize("refusal", UNKNOWN)
@pytest.mark.parametrize(
    ("route", "queued"), [("fail", False), ("fail_operation", False), ("fail", True), ("fail_build", True)]
)
def test_a_refusal_that_we_do_not_know_rules_out_only_its_zone(lab, refusal, route, queued):
    lab.cloud.inject(route, "Create*", zone=ZONE, times=None, **refusal)
    assert lab.ready(zones=[ZONE, NEXT_DOOR], queued=queued).zone == NEXT_DOOR


def test_one_tpus_refusal_costs_no_other_its_first_choice(lab):
    lab.cloud.inject("fail", "CreateNode", **UNKNOWN[1])
    assert lab.ready(zones=[ZONE, OTHER_ZONE]).zone == OTHER_ZONE
    assert lab.ready(name="other", zones=[ZONE, OTHER_ZONE]).zone == ZONE


def test_it_is_rejected_when_every_zone_has_refused(lab):
    lab.cloud.inject("fail", "CreateNode", times=None, **UNKNOWN[1])
    lab.ask(zones=[ZONE, OTHER_ZONE])
    tpu = lab.until("failed", within="10s")
    assert (tpu.reason, asked(lab)) == ("rejected", [ZONE, OTHER_ZONE]) and "wrong house" in tpu.message


def test_a_missing_subnetwork_rules_out_its_region(lab):
    lab.cloud.inject("fail", "CreateNode", zone="us-east5-*", times=None, error="bad_subnetwork")
    lab.ready(zones=[ZONE, NEXT_DOOR, OTHER_ZONE], subnetwork="lab")
    assert asked(lab) == [ZONE, OTHER_ZONE]


PLACED = [
    {"subnetwork": "projects/demo/regions/europe-west4/subnetworks/lab"},
    {"node": {"networkConfigs": [{"subnetwork": "projects/demo/regions/europe-west4/subnetworks/lab"}]}},
    {"provisioning_model": "reserved", "reservation": f"projects/demo/locations/{OTHER_ZONE}/reservations/r"},
    {"node": {"dataDisks": [{"sourceDisk": f"projects/demo/zones/{OTHER_ZONE}/disks/data"}]}},
]


@pytest.mark.parametrize("fields", PLACED)
def test_a_path_that_names_a_place_rules_out_the_others(lab, fields):
    lab.ready(zones=[ZONE, OTHER_ZONE], **fields)
    assert asked(lab) == [OTHER_ZONE]


@pytest.mark.parametrize("fields", PLACED)
def test_a_path_that_names_none_of_the_zones_is_refused(lab, fields):
    with pytest.raises(Invalid, match="europe-west4"):
        lab.ask(**fields)


@pytest.mark.parametrize(
    ("limit", "fields"),
    [
        ({"quota": 4}, {"accelerator_type": "v5litepod-8"}),
        ({"region_quota": 4}, {"accelerator_type": "v5litepod-8"}),
        ({"quota": 8}, {"slices": 2}),
        ({"quota": 4}, {"accelerator_type": "v5p-8"}),  # quota counts its 8 cores, not its 4 chips
    ],
)
def test_a_quota_smaller_than_the_request_is_final_and_named(lab, limit, fields):
    lab.cloud.configure(**limit)
    lab.ask(**fields)
    tpu = lab.until("failed", within="10s")
    assert (tpu.reason, asked(lab)) == ("rejected", [ZONE])
    assert "ForTPUAPI" in tpu.message and "strays" not in tpu.message


def test_a_small_quota_of_a_region_rules_out_all_its_zones(lab):
    lab.cloud.configure(zone="us-east5-*", region_quota=4)
    lab.ready(zones=[ZONE, NEXT_DOOR, OTHER_ZONE])
    assert asked(lab) == [ZONE, OTHER_ZONE]


@pytest.mark.parametrize(("limit", "fields"), [({"quota": 8}, {}), ({"queued_quota": 1}, {"queued": True})])
def test_a_quota_that_is_only_in_use_is_waited_for(lab, limit, fields):
    lab.cloud.configure(**limit)
    lab.ready(name="first", **fields)
    lab.ask(**fields)
    lab.run("20s")
    lab.delete("first")
    lab.until("ready")


def test_running_out_of_addresses_suggests_internal_ips(lab):
    lab.cloud.inject("fail", "CreateNode", times=None, error="compute_quota")
    lab.ask()
    lab.run("5s")
    assert "internal_ips" in lab.tpu().message and "strays" not in lab.tpu().message


@pytest.mark.parametrize(("error", "reason"), AWAY)
@pytest.mark.parametrize("queued", [False, True])
def test_while_google_cannot_be_asked_no_zone_is_blamed_and_the_wait_is_paused(
    make_lab, error, reason, queued
):
    lab = make_lab(poll_interval="4s")
    lab.cloud.inject("fail", times=None, error=error)
    lab.ask(zones=[ZONE, OTHER_ZONE], max_wait="2m", queued=queued)
    lab.run("10m")
    tpu = lab.tpu()
    assert (tpu.state, tpu.reason, blamed(lab)) == ("pending", reason, [])

    lab.cloud.clear_faults()
    assert lab.until("ready").zone == ZONE
    assert blamed(lab) == []


@pytest.mark.parametrize(("error", "reason"), AWAY)
def test_it_fails_with_that_reason_after_three_hours_more(make_lab, error, reason):
    lab = make_lab(poll_interval="2m")
    lab.cloud.inject("fail", times=None, error=error)
    lab.ask(max_wait="10m")
    lab.run("3h")
    assert lab.tpu().state == "pending"
    lab.run_until(lambda: lab.tpu().state != "pending", within="1h")
    lab.cloud.clear_faults()
    assert lab.until("failed", within="1h").reason == reason


@pytest.mark.parametrize("error", [error for error, _ in AWAY])
@pytest.mark.parametrize("fields", [{}, {"queued": True}, {"zones": [ZONE, OTHER_ZONE], "race": 2}])
def test_an_outage_in_the_middle_of_a_search_does_not_use_up_the_wait(make_lab, error, fields):
    lab = make_lab(poll_interval="4s")
    lab.cloud.stock_out()
    lab.ask(max_wait="2m", **fields)
    lab.run("20s")
    lab.cloud.inject("fail", times=None, error=error)
    lab.run("4m")
    lab.cloud.clear_faults()
    lab.cloud.restock()
    lab.until("ready")


@pytest.mark.parametrize("queued", [False, True])
@pytest.mark.parametrize("restocked", [False, True])
def test_the_wait_of_those_in_line_is_paused_too_and_then_runs_on(make_lab, queued, restocked):
    lab = make_lab(poll_interval="4s")
    lab.cloud.stock_out()
    names = [lab.ask(name=f"tpu{index}", max_wait="2m", queued=queued).name for index in range(6)]
    lab.run("20s")
    lab.cloud.inject("fail", times=None)
    lab.run("4m")
    lab.cloud.clear_faults()
    if restocked:
        lab.cloud.restock()
    for name in names:
        tpu = lab.until("ready" if restocked else "failed", name)
        assert restocked or tpu.reason == "no_capacity"


@pytest.mark.parametrize("error", [error for error, _ in AWAY])
@pytest.mark.parametrize("already_going", [False, True])
def test_deletes_resume_as_soon_as_reads_do(make_lab, error, already_going):
    lab = make_lab(poll_interval="4s")
    lab.ready()
    if already_going:
        lab.cloud.inject("fail", "DeleteNode", error=error)
        lab.delete()
        lab.work()
    lab.cloud.inject("fail", times=None, error=error)
    lab.delete()
    lab.run("20m")
    lab.cloud.clear_faults()
    lab.until("deleted", within="80s")


@pytest.mark.parametrize("text", ["perminute", "rate-limit", "quota-exceeded"])
def test_users_text_that_google_quotes_does_not_steer_the_sorting(make_lab, text):
    lab = make_lab()
    words = f'Cloud TPU received an invalid argument. The field "RuntimeVersion" cannot be "{text}".'
    lab.cloud.inject("fail", "CreateNode", times=None, code="INVALID_ARGUMENT", message=words)
    lab.ask(runtime_version=text)
    assert lab.until("failed", within="10s").reason == "rejected"
    assert lab.cloud.calls()["CreateNode"] == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "perminute"}, "Resource projects/demo/nodes/perminute-abcdef is not allowed"),
        ({"runtime_version": 'a"perminute"b'}, 'The field "RuntimeVersion" cannot be "a"perminute"b".'),
        ({"description": "no more capacity"}, "Bad description: no more capacity"),
        ({"labels": {"perminute": "1"}}, "Label perminute is reserved"),
    ],
)
def test_nor_does_users_text_outside_quotes(lab, fields, words):
    lab.cloud.inject("fail", "CreateNode", times=None, code="INVALID_ARGUMENT", message=words)
    tpu = lab.ask(**fields)
    assert lab.until("failed", tpu.id, within="10s").reason == "rejected"


def test_a_zone_that_google_does_not_list_is_refused_with_the_nearest_name(lab):
    lab.run("2s")
    with pytest.raises(Invalid, match=r"europe-wset4-a.*europe-west4-a"):
        lab.ask(zones=[ZONE, "europe-wset4-a"])
    assert "CreateNode" not in lab.cloud.calls()


def test_requests_are_taken_while_googles_list_of_zones_is_unknown(lab):
    lab.cloud.inject("fail", "ListLocations", times=None)
    lab.ready(name="first")
    lab.ready(zones=[OTHER_ZONE])
