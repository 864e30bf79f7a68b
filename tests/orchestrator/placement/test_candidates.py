"""Alternatives, regions and patterns: what a request expands to, and which of those it gets."""

import pytest

from emulator.world import World
from tests.support.lab import OTHER_ZONE, REQUEST, THIRD_ZONE, ZONE
from tests.support.outsider import read_node
from tests.support.web import refused

V5E_ZONE = "europe-west4-b"
V5E = {"accelerator_type": "v5litepod-8", "zones": [V5E_ZONE]}


@pytest.fixture
def lab(make_lab):
    return make_lab(world=World(strict=True), poll_interval="20s")


def plan(api, **fields):
    reply = api.post("/tpus/-/plan", REQUEST | fields)
    assert reply.status_code == 200, reply.text
    return reply.json


def zones(items):
    return [item["zone"] for item in items]


def disk(zone, mode):
    return {"data_disks": [{"source_disk": f"projects/demo/zones/{zone}/disks/data", "mode": mode}]}


def test_with_plenty_the_first_choice_is_the_only_one_asked(lab):
    tpu = lab.ready(alternatives=[V5E])
    assert (tpu.accelerator_type, tpu.provisioning_model, tpu.zone) == ("v6e-8", "on_demand", ZONE)
    assert len(lab.attempts()) == 1


def test_an_alternative_is_made_with_its_own_type_model_runtime_and_price(api, lab):
    lab.cloud.stock_out(type="v6e-*")
    alternatives = [V5E | {"provisioning_model": "spot", "network": "other"}]
    first, second = plan(api, alternatives=alternatives)["items"]
    assert lab.ask(alternatives=alternatives).accelerator_type is None

    tpu = lab.until("ready")
    node = read_node(lab, tpu.nodes[0].name)
    assert (tpu.accelerator_type, tpu.provisioning_model, tpu.zone) == ("v5litepod-8", "spot", V5E_ZONE)
    assert (node.accelerator_type, node.runtime_version) == ("v5litepod-8", "v2-alpha-tpuv5-lite")
    assert node.network_config.network.endswith("other")
    assert tpu.estimated_hourly_cost == pytest.approx(second["hourly_cost"])
    assert second["hourly_cost"] < first["hourly_cost"]
    assert "as a v5litepod-8 (spot)" in lab.events(type="tpu.ready")[0].message


def test_a_runtime_that_was_given_is_inherited_unless_an_alternative_gives_its_own(api):
    alternatives = [{"accelerator_type": "v6e-4"}, V5E | {"runtime_version": "its-own"}]
    items = plan(api, runtime_version="mine", alternatives=alternatives)["items"]
    assert [(each["runtime_version"], each["chips"]) for each in items] == [
        ("mine", 8),
        ("mine", 4),
        ("its-own", 8),
    ]


def test_an_alternative_is_not_asked_before_its_after(lab):
    lab.cloud.configure(tier="spot", capacity=0)
    lab.ask(provisioning_model="spot", alternatives=[{"provisioning_model": "on_demand", "after": "10m"}])
    lab.run("9m")
    assert lab.cloud.nodes() == []
    assert lab.until("ready", within="3m").provisioning_model == "on_demand"
    lab.run_until(lambda: len(lab.hardware()) == 1)


def test_after_counts_anew_for_a_replacement(lab):
    later = {"provisioning_model": "on_demand", "after": "5m"}
    tpu = lab.ready(provisioning_model="spot", on_preemption="recreate", alternatives=[later])
    lab.run("6m")
    lab.cloud.configure(tier="spot", capacity=0)
    lab.cloud.preempt(tpu.nodes[0].name)
    lab.until("pending")
    lab.run("4m")
    assert lab.tpu().state == "pending"
    assert lab.until("ready").provisioning_model == "on_demand"


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["europe-west4"], {OTHER_ZONE}),
        (["us-east5"], {ZONE, "us-east5-a"}),
        (["us-east*"], {ZONE, "us-east5-a", "us-east1-d"}),
        ([ZONE, "us-east5", "europe-*"], {ZONE, "us-east5-a", OTHER_ZONE}),
    ],
)
def test_a_region_or_pattern_stands_for_its_zones_that_list_the_type(api, entries, expected):
    assert sorted(zones(plan(api, zones=entries)["items"])) == sorted(expected)


def test_entries_keep_their_order_and_within_a_pattern_the_cheaper_comes_first(api):
    api.post("/offers", {"zone": "us-east5-b", "price": 0})
    first, second, *others = plan(api, zones=[OTHER_ZONE, "*"])["items"]
    assert (first["zone"], second["zone"], second["hourly_cost"]) == (OTHER_ZONE, ZONE, 0)
    prices = [each["hourly_cost"] for each in others if each["hourly_cost"] is not None]
    assert prices == sorted(prices) and len(set(prices)) > 1


@pytest.mark.parametrize(("policy", "zone"), [("recreate", OTHER_ZONE), ("recreate_in_region", V5E_ZONE)])
def test_a_replacement_is_sought_through_the_patterns_and_alternatives(lab, policy, zone):
    lab.cloud.stock_out()
    lab.cloud.restock(*([ZONE] if policy == "recreate" else [OTHER_ZONE]))
    other = {"accelerator_type": "v5litepod-8", "zones": ["us-west1", "europe-*"]}
    fields = {"zones": ["us-east5", "europe-*"], "provisioning_model": "spot", "alternatives": [other]}
    tpu = lab.ready(on_preemption=policy, **fields)
    lab.cloud.stock_out()
    lab.cloud.restock(zone)
    lab.cloud.restock("us-west1-c")
    lab.cloud.preempt(tpu.nodes[0].name)
    lab.until("pending")
    assert lab.until("ready").zone == zone
    lab.run_until(lambda: len(lab.hardware()) == 2)  # the node and its queued resource


@pytest.mark.parametrize(
    ("fields", "kept"),
    [
        ({"subnetwork": "projects/demo/regions/us-east5/subnetworks/lab"}, [ZONE]),
        ({"node": disk(OTHER_ZONE, "READ_ONLY")}, [OTHER_ZONE]),
        (
            {
                "provisioning_model": "reserved",
                "reservation": f"projects/demo/locations/{THIRD_ZONE}/reservations/ours",
            },
            [THIRD_ZONE],
        ),
    ],
)
def test_what_belongs_to_one_place_narrows_the_candidates(api, fields, kept):
    answer = plan(api, zones=[ZONE, OTHER_ZONE, THIRD_ZONE], **fields)
    assert zones(answer["items"]) == kept
    assert [" is in " in each["reason"] for each in answer["excluded"]] == [True, True]


def test_an_alternative_with_another_model_leaves_the_reservation_behind(api, lab):
    reservation = f"projects/demo/locations/{ZONE}/reservations/none-such"
    alternatives = [{"provisioning_model": "on_demand", "zones": [OTHER_ZONE]}]
    lab.cloud.inject("fail", "CreateQueuedResource", error="no_reservation")
    tpu = lab.ready(provisioning_model="reserved", reservation=reservation, alternatives=alternatives)
    assert (tpu.zone, "stop" in tpu.actions) == (OTHER_ZONE, True)


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"zones": ["europe-west44"]}, "zones", "europe-west44 matches no zone"),
        ({"zones": ["mars-*"]}, "zones", "mars-* matches no zone"),
        ({"zones": ["us-west1"]}, "zones", "no zone in us-west1 lists v6e-8"),
        ({"node": disk(OTHER_ZONE, "READ_ONLY")}, "zones", f"is in {OTHER_ZONE}"),
        ({"alternatives": [V5E, {"zones": ["mars-*"]}]}, "alternatives.1.zones", "mars-*"),
        ({"alternatives": [{"reservation": "ours"}]}, "alternatives.0.reservation", "reserved"),
        ({"alternatives": [{"queued": False}], "slices": 2}, "alternatives.0.queued", "several slices"),
        ({"alternatives": [V5E | {"after": "2h"}]}, "alternatives.0.after", "max_wait is 1h"),
        ({"alternatives": [{"after": "5m"}]}, "alternatives.0", "must change a field"),
        ({"alternatives": [{"ttl": "5m"}]}, "alternatives.0.ttl", ""),
        ({"alternatives": [V5E] * 17}, "alternatives", "16"),
        (
            {"alternatives": [{"provisioning_model": "flex_start"}], "ttl": "8d"},
            "alternatives.0.provisioning_model",
            "7d",
        ),
    ],
)
def test_an_error_names_its_cause(api, fields, field, words):
    for path in ("/tpus", "/tpus/-/plan"):
        detail = refused(api.post(path, REQUEST | fields), 422)
        assert f"{field}: " in detail and words in detail
    assert api.items("/tpus") == []


def test_a_members_pattern_leaves_out_what_no_offer_covers(api):
    api.post("/offers", {"accelerator_type": "v6e-*", "zone": ZONE})
    answer = plan(api.member, zones=["us-east5"])
    assert zones(answer["items"]) == [ZONE]
    assert [(each["zone"], each["reason"]) for each in answer["excluded"]] == [
        ("us-east5-a", "No offer covers it.")
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"zones": ["us-east5", OTHER_ZONE]}, f"No offer covers v6e-8 (on_demand) in demo/{OTHER_ZONE}."),
        ({"zones": ["europe-*"]}, f"No offer covers v6e-8 (on_demand) in demo/{OTHER_ZONE}."),
        ({"alternatives": [V5E]}, "alternatives.0: No offer covers v5litepod-8"),
        (
            {"alternatives": [{"project": "theirs"}]},
            "alternatives.0: No offer covers v6e-8 (on_demand)",
        ),
        (
            {"alternatives": [{"subnetwork": "projects/theirs/regions/us-east5/subnetworks/x"}]},
            "alternatives.0: subnetwork names projects/theirs",
        ),
    ],
)
def test_a_member_is_refused_a_zone_or_an_alternative_that_is_not_offered(api, fields, words):
    api.post("/offers", {"accelerator_type": "v6e-*", "zone": ZONE})
    assert words in refused(api.member.ask(**fields), 403)


def test_a_candidate_that_could_never_fit_is_left_out(api):
    small = api.user("small", max_chips=4)
    answer = plan(small, alternatives=[{"accelerator_type": "v6e-4"}])
    assert [each["accelerator_type"] for each in answer["items"]] == ["v6e-4"]
    assert "max_chips is 4" in answer["excluded"][0]["reason"]


def test_the_plan_stores_nothing_and_shows_the_order_in_which_it_would_ask(api, lab):
    lab.cloud.stock_out(ZONE)
    lab.ready(name="scout", zones=[ZONE, OTHER_ZONE])
    items = plan(api, zones=[ZONE, THIRD_ZONE])["items"]
    assert zones(items) == [THIRD_ZONE, ZONE]
    assert items[0]["last_answer"] is None and "capacity" in items[1]["last_answer"]
    assert [tpu["name"] for tpu in api.items("/tpus", all="true")] == ["scout"]

    lab.ready(zones=[ZONE, THIRD_ZONE])
    assert [attempt.zone for attempt in lab.attempts()] == [THIRD_ZONE]
