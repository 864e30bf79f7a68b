from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from orchestrator.tpus.submit import submit
from orchestrator.tpus.unit_of_work import unit_of_work
from tests.support.lab import ADMIN, OTHER_ZONE, REQUEST, THIRD_ZONE, ZONE
from tests.support.web import Api, at_once, refused


def accepted(reply):
    assert reply.status_code == 202, reply.text


def test_there_is_no_way_round_max_chips(api):
    ada = api.user("ada", max_chips=8)
    for fields in (
        {"accelerator_type": "v6e-16"},
        {"accelerator_type": "v6e-16", "metadata": {"accelerator-type": "v6e-1"}},
        {"slices": 2},
        {"race": 2, "zones": [ZONE, OTHER_ZONE]},
        {"accelerator_type": "v9z-16"},
        {"accelerator_type": "v9z-4x4"},
        {"accelerator_type": "v6e-256-1"},
        {"accelerator_type": "v6e-000256"},
        {"accelerator_type": "v6e"},
    ):
        assert "max_chips" in refused(ada.ask(**fields), 403), fields
    for node in ({"acceleratorType": "v6e-256"}, {"acceleratorConfig": {"type": "V6E", "topology": "16x16"}}):
        assert "node" in refused(ada.ask(node=node), 422)
    assert api.items("/tpus") == []
    accepted(ada.ask(accelerator_type="v5p-16", race=4))  # 8 chips, and only one zone to race in


def test_chips_come_back_as_attempts_close(api, lab):
    ada = api.user("ada", max_chips=16)
    accepted(ada.ask(race=2, zones=[ZONE, OTHER_ZONE]))
    refused(ada.ask(name="second"), 403)
    lab.run_until(
        lambda: (
            lab.tpu().state == "ready" and len(lab.hardware()) == 1 == ada.get("/me").json["chips_held"] / 8
        )
    )
    accepted(ada.ask(name="second"))
    ada.delete("/tpus/bert")
    refused(ada.ask(name="third"), 403)
    lab.until("deleted")
    accepted(ada.ask(name="third"))


def test_a_race_that_runs_again_uses_only_the_room_that_is_left(api, lab):
    ada = api.user("ada", max_chips=16)
    ada.ask(race=2, zones=[ZONE, OTHER_ZONE], on_preemption="recreate")
    lab.run("30s")
    (first,) = lab.hardware()
    accepted(ada.ask(name="second"))
    lab.until("ready", "second")
    lab.cloud.preempt(first)
    lab.run_until(lambda: len(lab.events(type="tpu.ready")) == 2)
    assert len(lab.attempts()) == 3  # two in the first race, and one in the second


def test_max_chips_holds_under_concurrent_requests(api):
    replies = at_once(api.user("ada", max_chips=24), 8, lambda own, n: own.ask(name=f"tpu-{n}"))
    assert sorted(reply.status_code for reply in replies) == [202] * 3 + [403] * 5


def test_an_offers_chips_hold_under_concurrent_requests_of_many_users(api):
    api.post("/offers", {"max_chips": 24})
    members = [api.user(f"user-{n}") for n in range(8)]
    replies = at_once(api, 8, lambda _, n: members[n].ask(name=f"tpu-{n}"))
    assert sorted(reply.status_code for reply in replies) == [202] * 3 + [403] * 5


def test_an_offer_counts_a_tpu_that_was_being_asked_for_as_it_was_added(api, lab):
    with ThreadPoolExecutor() as pool, unit_of_work(lab.context) as tx:
        submit(tx, ADMIN, REQUEST)
        wait([pool.submit(api.post, "/offers", {"max_chips": 8})], timeout=0.5)

    assert [offer["chips_held"] for offer in api.items("/offers")] == [8]


@pytest.mark.parametrize("state", ["pending", "ready"])
def test_max_ttl_bounds_the_whole_life(api, lab, state):
    ada = api.user("ada", max_ttl="6h")
    for ttl in ("never", " NEVER ", "6h1s"):
        assert "max_ttl" in refused(ada.ask(ttl=ttl), 403)
    accepted(ada.ask(ttl="4h"))
    if state == "ready":
        lab.until("ready")
        lab.outage("3h")
    replies = at_once(ada, 5, lambda own, _: own.post("/tpus/bert/extend", {"by": "1h"}))
    assert sorted(reply.status_code for reply in replies) == [200, 200, 403, 403, 403]
    assert api.post("/tpus/bert/extend", {"by": "1h"}).status_code == 200


def test_the_installations_limits_bind_members_without_their_own(api):
    api.put("/defaults", {"max_chips": 4, "max_ttl": "1h"})
    assert "max_chips" in refused(api.member.ask(ttl="1h"), 403)
    assert "max_ttl" in refused(api.member.ask(accelerator_type="v6e-4"), 403)
    refused(api.user("none", max_chips=0).ask(accelerator_type="v6e-1", ttl="1h"), 403)
    accepted(api.user("trusted", max_chips=8, max_ttl="never").ask(ttl="never"))
    accepted(api.ask(name="admins", ttl="never"))
    refused(api.user("modest", "admin", max_chips=4).ask(name="more"), 403)


def test_without_offers_members_keep_to_the_default_project(api):
    assert "demo" in refused(api.member.ask(project="payroll"), 403)
    accepted(api.member.ask(project="demo"))
    accepted(api.ask(name="admins", project="payroll"))


def test_with_offers_members_keep_to_what_they_cover(api):
    api.post("/offers", {"zone": "us-*", "accelerator_type": "v6e-?", "provisioning_model": "spot"})
    for fields in (
        {"provisioning_model": "on_demand"},
        {"zones": [ZONE, OTHER_ZONE]},
        {"accelerator_type": "v6e-16"},
        {"project": "payroll"},
    ):
        assert "No offer covers" in refused(api.member.ask(**{"provisioning_model": "spot"} | fields), 403)
    for node in ({"schedulingConfig": {"reserved": True}}, {"name": "projects/payroll"}):
        refused(api.member.ask(provisioning_model="spot", node=node), 422)
    accepted(api.member.ask(provisioning_model="spot", zones=[ZONE, THIRD_ZONE]))
    accepted(api.ask(name="admins"))


def test_the_most_exact_offer_sets_the_limit_and_the_price(api, lab):
    api.ask(name="earlier")
    grant = api.post("/offers", {"zone": ZONE, "max_chips": 16, "price": 0}).json
    api.post("/offers", {"zone": "*", "price": 2})
    assert grant["chips_held"] == 8

    accepted(api.member.ask(name="free"))
    assert "max_chips is 16" in refused(api.member.ask(name="full"), 403)
    accepted(api.member.ask(name="paid", zones=[OTHER_ZONE]))
    assert [lab.until("ready", name).estimated_hourly_cost for name in ("free", "paid")] == [0, 16]

    api.delete("/tpus/earlier")
    lab.until("deleted", "earlier")
    accepted(api.member.ask(race=2, zones=[ZONE, OTHER_ZONE]))
    assert [offer["chips_held"] for offer in api.items("/offers")] == [16, 16]


def test_members_cannot_borrow_from_another_project(api):
    reserved = {"provisioning_model": "reserved"}
    for fields in (
        reserved | {"reservation": f"projects/payroll/locations/{ZONE}/reservations/r"},
        reserved | {"reservation": f"projects/demo/../payroll/locations/{ZONE}/reservations/r"},
        {"network": "https://www.googleapis.com/compute/v1/projects/payroll/global/networks/n"},
        {"subnetwork": "projects/demo-2/regions/us-east5/subnetworks/s"},
        {"subnetwork": "payroll/us-east5/s"},
        {"node": {"networkConfigs": [{"subnetwork": "projects/payroll/regions/us-east5/subnetworks/s"}]}},
        {"node": {"data_disks": [{"source_disk": f"projects/payroll/zones/{ZONE}/disks/d"}]}},
        {"node": {"bootDiskConfig": {"customerEncryptionKey": {"kmsKeyName": "projects/payroll/k"}}}},
    ):
        assert "not in the project demo" in refused(api.member.ask(**fields), 403), fields
    own = {"network": "lab", "subnetwork": "projects/demo/regions/us-east5/subnetworks/s"}
    accepted(api.member.ask(**reserved, reservation="r", **own))

    api.put("/defaults", {"subnetwork": "projects/shared-vpc/regions/us-east5/subnetworks/s"})
    accepted(api.member.ask(name="shared"))


def test_members_name_only_allowed_service_accounts(make_lab):
    api = Api(make_lab(service_accounts="Trainer@demo.example"))
    assert "owner@demo.example" in refused(api.member.ask(service_account="owner@demo.example"), 403)
    refused(api.member.ask(node={"serviceAccount": {"email": "owner@demo.example"}}), 422)
    accepted(api.member.ask(service_account="trainer@demo.example"))
    accepted(api.ask(name="admins", service_account="owner@demo.example"))

    api.put("/defaults", {"service_account": "weak@demo.example"})
    refused(api.member.ask(name="usual", service_account=None), 403)
    accepted(api.member.ask(name="usual"))


def test_members_cannot_undo_a_default_of_internal_ips(api):
    api.put("/defaults", {"internal_ips": True})
    inside, outside = {"network": "a"}, {"network": "b", "enableExternalIps": True}
    for fields in ({}, {"node": {"networkConfigs": [inside, outside]}}):
        assert "internal_ips" in refused(api.member.ask(internal_ips=False, **fields), 403)
    for node in ({"networkConfigs": [outside]}, {"networkConfig": {"enableExternalIps": True}}):
        refused(api.member.ask(node=node), 422)
    accepted(api.member.ask(name="usual"))
    accepted(api.member.ask(name="several", internal_ips=False, node={"networkConfigs": [inside, inside]}))
    accepted(api.ask(name="admins", internal_ips=False))


def test_members_cannot_drop_or_change_a_default_label(api):
    accepted(api.member.ask(name="older"))
    api.put("/defaults", {"labels": {"lab": "nlp"}})
    assert "lab=nlp" in refused(api.member.ask(labels={"lab": "vision"}), 403)
    accepted(api.member.ask(labels={"run": "7"}))
    for labels in ({}, {"run": "8"}, {"lab": "vision"}):
        assert "lab=nlp" in refused(api.member.patch("/tpus/bert", {"labels": labels}), 403)
    accepted(api.member.patch("/tpus/bert", {"labels": {"lab": "nlp", "run": "8"}}))
    accepted(api.member.patch("/tpus/older", {"labels": {"run": "8"}}))
    accepted(api.patch("/tpus/bert", {"labels": {}}))
