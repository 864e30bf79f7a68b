import pytest

from emulator.world import World
from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.web import every_page, refused


@pytest.fixture
def lab(make_lab):
    return make_lab(world=World(strict=True))


def places(api, **query):
    found = api.items("/accelerator-types", limit=500, **query)
    return {(each["zone"], each["provisioning_model"]): each for each in found}


def test_it_says_where_a_type_is_at_what_price_and_what_each_zone_last_answered(lab, api):
    lab.cloud.stock_out(ZONE)
    lab.ready(zones=[ZONE, OTHER_ZONE])

    found = places(api.viewer, accelerator_type="V6E-8")

    assert found[ZONE, "on_demand"]["hourly_cost"] == pytest.approx(21.6)
    assert found[ZONE, "spot"]["hourly_cost"] == pytest.approx(11.2)
    assert (found[ZONE, "on_demand"]["status"], found[ZONE, "on_demand"]["avoided"]) == ("stockout", True)
    assert found[OTHER_ZONE, "on_demand"]["status"] == "available"
    assert ("us-west4-a", "on_demand") not in found and (ZONE, "reserved") not in found
    assert set(places(api, accelerator_type="v6e-8", zone="europe-*", provisioning_model="spot")) == {
        (OTHER_ZONE, "spot")
    }
    assert ("us-central1-c", "on_demand") in places(api, accelerator_type="tpu7x-8")
    assert every_page(api, "/accelerator-types", 4, accelerator_type="v6e-8") == list(found.values())


def test_a_member_sees_what_the_offers_cover_at_their_price(api):
    api.post("/offers", {"accelerator_type": "v4-8", "provisioning_model": "reserved", "price": 0.5})

    assert {place: each["hourly_cost"] for place, each in places(api.member).items()} == {
        ("us-central2-b", "reserved"): 2
    }
    assert "No offer covers" in refused(api.member.get("/accelerator-types", project="other"), 403)


@pytest.mark.parametrize(
    ("query", "hint"), [({"accelerator_type": "v6-8"}, "v6e-8"), ({"zone": "europe-wets4"}, "europe-west4")]
)
def test_what_google_does_not_list_gets_the_nearest_name(api, query, hint):
    assert f"Did you mean {hint}?" in refused(api.get("/accelerator-types", **query), 422)


def test_spend_and_the_plan_go_by_each_candidates_own_type(lab, api):
    lab.cloud.stock_out(ZONE)
    lab.ready(alternatives=[{"accelerator_type": "v6e-1", "zones": [OTHER_ZONE]}])
    lab.outage("1h")

    assert api.get("/spend").json["total"]["chip_hours"] == pytest.approx(1, abs=0.02)
    assert [each.accelerator_type for each in lab.attempts()] == ["v6e-8", "v6e-1"]
