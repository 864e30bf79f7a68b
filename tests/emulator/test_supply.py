import pytest
from google.api_core import exceptions as google

from tests.support.emulated import PARENT, ZONE, Emulated

SPOT = {"scheduling_config": {"spot": True}}


def test_a_stockout_shows_a_node_that_then_vanishes_with_the_reason():
    api = Emulated({"zone": ZONE, "type": "v6e-*", "capacity": 1})
    api.create("first")
    second = api.create("second")
    api.create("elsewhere", zone="us-east5-a")
    assert api.states()["second"] == "CREATING"
    api.wait(10)
    error = api.operation(second).error
    assert error.code == 8
    assert error.message.startswith(f'There is no more capacity in the zone "{ZONE}"')
    assert set(api.states()) == {"first", "elsewhere"}


def test_a_stockout_can_refuse_the_call_itself():
    with pytest.raises(google.ResourceExhausted, match="no more capacity"):
        Emulated({"capacity": 0, "node_stockout": "call"}).create()


def test_a_stopped_node_gives_up_its_capacity_and_may_not_get_it_back():
    api = Emulated({"capacity": 1})
    name = api.ready()
    api.v2.stop_node({"name": name})
    api.wait(10)
    api.ready("other")
    starting = api.v2.start_node({"name": name})
    api.wait(10)
    assert (api.operation(starting).error.code, api.states()) == (8, {"n": "STOPPED", "other": "READY"})


def test_a_preempted_node_holds_spot_quota_until_it_is_deleted():
    api = Emulated({"quota": 8})
    api.ready(**SPOT)
    api.cloud.preempt("n")
    words = f"'TPUV6EPreemptiblePerProjectPerZoneForTPUAPI' has been exceeded. Limit: 8 in zone {ZONE}"
    with pytest.raises(google.ResourceExhausted, match=words):
        api.create("next", **SPOT)
    api.create("on-demand")
    api.cloud.delete("n", at_once=True)
    api.create("next", **SPOT)


def test_regional_quota_spans_zones():
    api = Emulated({"region_quota": 8})
    api.create()
    with pytest.raises(google.ResourceExhausted, match="Limit: 8 in region us-east5"):
        api.create(zone="us-east5-a")


def test_the_create_rate_counts_the_last_minute_in_all_zones():
    api = Emulated({"creates_per_minute": 2})
    api.create("a")
    api.create("b", zone="us-east5-a")
    api.wait(59)
    with pytest.raises(google.ResourceExhausted, match="CreateNode requests per minute"):
        api.create("c")
    api.wait(1)
    api.create("c")


def test_reserved_nodes_draw_on_the_reservation_alone():
    api = Emulated({"capacity": 0}, reservations=[{"name": "r", "zone": ZONE, "type": "v6e-*", "chips": 8}])
    api.queue(reservation_name=f"{PARENT}/reservations/r")
    api.wait(110)
    assert api.states()["q-0"] == "READY"
    assert [each.standard.usage.total for each in api.alpha.list_reservations({"parent": PARENT})] == [8]
    over = api.create(scheduling_config={"reserved": True})
    api.wait(10)
    assert "Insufficient reserved capacity" in api.operation(over).error.message


def test_a_zone_can_lack_one_tier():
    api = Emulated({"tier": "spot", "offered": False})
    with pytest.raises(google.InvalidArgument, match=r"as preemptible \(true\) and reserved \(false\)"):
        api.create(**SPOT)


def churn(seed, looks):
    api = Emulated({"preemptions_per_hour": 1, "build_seconds": [1, 60]}, seed=seed, history=True)
    api.create("steady")
    for index in range(200):
        api.create(f"n{index}", **SPOT)
    for _ in range(looks):
        api.wait(3600 / looks)
        api.cloud.calls()
    return api


def test_spot_nodes_are_preempted_at_the_worlds_rate():
    states = churn(seed=1, looks=1).states()
    assert states["steady"] == "READY"
    assert list(states.values()).count("PREEMPTED") == pytest.approx(200 * 0.63, abs=20)


def test_a_run_depends_on_its_seed_and_not_on_how_often_anybody_looks():
    assert (
        churn(1, looks=1).cloud.history()
        == churn(1, looks=100).cloud.history()
        != churn(2, 1).cloud.history()
    )
