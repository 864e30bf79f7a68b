from datetime import timedelta

import pytest

from tests.support.lab import OTHER_ZONE, REQUEST, ZONE
from tests.support.web import Api, refused

LIST_PRICE = 21.6
MINUTE = timedelta(minutes=1)


@pytest.fixture
def lab(make_lab):
    return make_lab(poll_interval="1m")


@pytest.fixture
def api(lab):
    return Api(lab)


@pytest.fixture
def ada(api):
    return api.user("ada", max_ttl="never")


@pytest.fixture
def end(lab):
    return lab.clock.now + 40 * MINUTE


@pytest.fixture
def grant(api, end):
    offer = api.post("/offers", {"name": "trc", "zone": ZONE, "price": 0, "until": end.isoformat()})
    return f"/offers/{offer.json['id']}"


def by_offer(api):
    return {row["key"]: row for row in api.items("/spend", by="offer")}


@pytest.mark.parametrize("ttl", ["4h", "never"])
def test_a_tpu_is_told_warned_and_off_the_grant_by_its_end(lab, api, ada, grant, end, ttl):
    (item,) = ada.post("/tpus/-/plan", REQUEST | {"ttl": ttl}).json["items"]
    assert (item["offer"], item["until"]) == ("trc", ada.ask(ttl=ttl).json["tpu"]["offer_ends_at"])
    assert "On the offer trc it expires by 2030-01-07 09:40 UTC" in lab.events()[0].message
    assert lab.until("ready").expires_at == end

    assert lab.until("deleted", within="1h").reason == "expired"
    (warning,) = lab.events(type="tpu.expiring")
    assert warning.message.endswith("when its offer ends.")
    assert 29 * MINUTE < end - warning.at <= 30 * MINUTE
    assert lab.tpu().estimated_cost == 0
    row = by_offer(api)["trc"]
    assert row["saved"] == pytest.approx(row["chip_hours"] * LIST_PRICE / 8, abs=0.01)
    assert row["saved"] > 10

    lab.run("2m")
    assert "trc ended on 2030-01-07 09:40 UTC" in str(refused(ada.ask(), 403))
    assert api.get(grant).json["ended"]


def test_only_a_later_end_gives_more_time(lab, api, ada, grant, end):
    ada.ask(ttl="2h")
    ready_at = lab.until("ready").ready_at
    assert "when its offer ends" in str(refused(api.post("/tpus/bert/extend", {"by": "1m"}), 403))
    for until, expiry in [(end + 10 * MINUTE,) * 2, (None, ready_at + 120 * MINUTE), (end,) * 2]:
        api.patch(grant, {"until": until and until.isoformat()})
        lab.run("30s")
        assert lab.tpu().expires_at == expiry


def test_ending_a_grant_now_ends_its_tpus_and_passes_none_to_a_paid_offer(lab, api, ada, grant):
    api.post("/offers", {})
    ada.ask()
    lab.until("ready")
    api.patch(grant, {"until": "2030-01-01"})
    assert lab.until("deleted").reason == "expired"
    assert lab.tpu().estimated_cost < 0.5


@pytest.mark.parametrize("fields", [{"queued": False}, {"queued": True}])
def test_a_request_that_outwaits_its_grant_does_not_turn_into_a_paid_one(lab, api, ada, grant, fields):
    api.post("/offers", {})
    api.patch(grant, {"until": (lab.clock.now + 8 * MINUTE).isoformat()})
    lab.cloud.stock_out(ZONE)
    ada.ask(max_wait="2h", **fields)
    assert "Its offer has ended." in lab.until("failed", within="15m").message
    assert lab.hardware() == []


def test_the_end_binds_only_the_hardware_that_is_on_the_grant(lab, api, ada, grant):
    api.post("/offers", {})
    ada.ask(zones=[ZONE, OTHER_ZONE], provisioning_model="spot", on_preemption="recreate", race=1)
    first = lab.until("ready")
    lab.cloud.stock_out(ZONE)
    lab.cloud.preempt(lab.cloud.nodes()[0].name)
    lab.run_until(lambda: (lab.tpu().state, lab.tpu().zone) == ("ready", OTHER_ZONE), "20m")
    assert (lab.tpu().expires_at, lab.tpu().offer_ends_at) == (first.ready_at + 240 * MINUTE, None)


@pytest.mark.parametrize("down", ["25m", "95m"])
def test_downtime_is_given_back_only_up_to_the_end(lab, ada, grant, end, down):
    ada.ask()
    lab.until("ready")
    lab.run_until(lambda: end - lab.clock.now <= 35 * MINUTE)
    lab.outage(down)
    overrun = max(0, (lab.clock.now - end) / MINUTE)
    assert lab.until("deleted", within="15m").expires_at == end
    assert overrun <= lab.tpu().estimated_cost / (LIST_PRICE / 60) <= 1.05 * overrun


@pytest.mark.parametrize(("change", "hourly"), [({"price": 1}, 8), (None, LIST_PRICE)])
def test_a_new_price_counts_from_its_change_even_if_no_worker_is_up(
    lab, api, ada, grant, end, change, hourly
):
    ada.ask()
    lab.until("ready")
    lab.run("5m")
    api.patch(grant, change) if change else api.delete(grant)
    changed_at = lab.clock.now
    lab.outage("10m")
    lab.run("1m")
    tpu, cost = lab.tpu(), hourly * (lab.clock.now - changed_at) / (60 * MINUTE)
    assert (tpu.state, tpu.expires_at, tpu.estimated_hourly_cost) == ("ready", end, pytest.approx(hourly))
    for amount in (
        tpu.estimated_cost,
        ada.get("/me").json["spent"],
        api.get("/spend").json["total"]["known_cost"],
    ):
        assert amount == pytest.approx(cost, abs=0.01)
    assert list(by_offer(api)) == ["trc"] if change else list(by_offer(api)) == [None, "trc"]


@pytest.mark.parametrize("until", ["soon", 2031, "0001-01-01T00:00+05:00"])
def test_an_end_must_be_a_time(api, until):
    assert "until" in api.post("/offers", {"until": until}).json["errors"]
