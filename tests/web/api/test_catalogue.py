import pytest

from emulator import catalogue
from emulator.world import World
from tests.support.lab import ZONE
from tests.support.web import every_page, refused

TYPES = f"/zones/{ZONE}/accelerator-types"


@pytest.fixture
def lab(make_lab):
    reservations = [{"name": f"grant-{n}", "zone": ZONE, "type": "v6e-*", "chips": 32} for n in range(4)]
    return make_lab(world=World(page_size=3, strict=True, reservations=reservations))


def ids(api, path):
    return [entry["id"] for entry in every_page(api, path, 2)]


def test_lists_hold_every_page_of_googles(api):
    assert ids(api.viewer, "/zones") == sorted(catalogue.ZONES)
    assert ids(api, TYPES) == sorted(name for name in catalogue.ACCELERATORS if name.startswith("v6e-"))
    assert ids(api, f"/zones/{ZONE}/runtime-versions") == sorted(catalogue.RUNTIME_VERSIONS)
    assert ids(api, f"/zones/{ZONE}/tensorflow-versions") == sorted(catalogue.TENSORFLOW_VERSIONS)
    assert api.items(f"/zones/{ZONE}/reservations")[3] == {
        "id": "grant-3",
        "name": f"projects/demo/locations/{ZONE}/reservations/grant-3",
        "state": "ACTIVE",
        "accelerator_type": "v6e",
        "size": 32,
        "capacity_units": "CHIPS",
    }


def test_single_entries_are_found_whatever_their_letter_case(api):
    assert api.get(f"/zones/{ZONE.upper()}").json["zone"] == ZONE
    found = api.get(f"{TYPES}/V6E-16").json
    assert (found["type"], found["chips"], found["topologies"]) == ("v6e-16", 16, ["4x4"])
    assert api.get(f"/zones/{ZONE}/runtime-versions/v2-alpha-tpuv6e").json["version"] == "v2-alpha-tpuv6e"
    assert api.get(f"/zones/{ZONE}/tensorflow-versions/2.12.0").json["version"] == "2.12.0"
    for unknown in (f"{TYPES}/v4-8", f"{TYPES}/a b", "/zones/mars/reservations", "/zones/us-nowhere1-a"):
        refused(api.get(unknown), 404)


def test_answers_are_kept_for_a_while_and_outlast_an_outage(api, lab):
    first = api.items(TYPES)
    calls = lab.cloud.calls()
    assert api.items(TYPES) == first
    assert lab.cloud.calls() == calls

    lab.outage("11m")
    lab.cloud.configure(type="v6e-8", offered=False)
    lab.cloud.inject("fail", "ListAcceleratorTypes")
    assert api.items(TYPES) == first
    assert api.items(TYPES) == [entry for entry in first if entry["id"] != "v6e-8"]


def test_googles_failures_become_problems_and_are_not_kept(api, lab):
    for error, status, words in [
        ("unavailable", 503, "currently unavailable"),
        ("timeout", 503, "Deadline"),
        ("iam", 502, "tpuyard doctor"),
        ("api_disabled", 502, "gcloud services enable"),
        ("zone_barred", 404, "may not use that zone"),
    ]:
        lab.cloud.inject("fail", "ListAcceleratorTypes", error=error, skip=1)
        assert words in refused(api.get(TYPES), status)
    lab.cloud.configure(zone=ZONE, access="unreachable")
    refused(api.get(TYPES), 503)
    lab.cloud.configure(zone=ZONE, access="open")
    assert "v6e-8" in ids(api, TYPES)


def test_another_project_needs_an_offer_or_an_admin(api):
    assert api.items("/zones", project="grant-1")[0]["name"].startswith("projects/grant-1/")
    assert "grant-1" in refused(api.member.get("/zones", project="grant-1"), 403)
    api.post("/offers", {"project": "grant-*"})
    assert api.member.items(TYPES, project="grant-1")[0]["name"].startswith("projects/grant-1/")
    refused(api.member.get(f"{TYPES}/v6e-8", project="payroll"), 403)


def test_the_service_identity_is_asked_for_each_time(api, lab):
    for _ in range(2):
        assert api.post("/service-identity").json["email"].endswith("@cloud-tpu.iam.gserviceaccount.com")
    assert lab.cloud.calls()["GenerateServiceIdentity"] == 2
