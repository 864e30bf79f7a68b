from orchestrator.db.tables import people
from tests.support.lab import ZONE
from tests.support.web import every_page, refused


def test_offers_are_added_read_changed_and_removed(api):
    added = api.post("/offers", {"zone": " US-* ", "provisioning_model": "on-demand", "price": 1.5})
    path = f"/offers/{added.json['id']}"
    assert added.status_code == 201
    assert added.json | {"id": ""} == {
        "id": "",
        "project": "demo",
        "zone": "us-*",
        "accelerator_type": "*",
        "provisioning_model": "on_demand",
        "max_chips": None,
        "price": 1.5,
        "name": None,
        "until": None,
        "ended": False,
        "chips_held": 0,
    }
    refused(api.post("/offers", {"zone": "us-*", "provisioning_model": "on_demand"}), 409)
    for bad in ({"provisioning_model": "cheap"}, {"price": -1}, {"zone": "us east"}):
        assert next(iter(bad)) in refused(api.patch(path, bad), 422)

    changed = api.patch(path, {"max_chips": 64}).json
    assert changed == added.json | {"max_chips": 64} == api.viewer.get(path).json
    other = api.post("/offers", {"project": "grant"}).json
    assert every_page(api, "/offers", 1) == [other, changed]
    assert api.delete(path).status_code == 204
    refused(api.get(path), 404)


def test_defaults_fill_in_what_a_request_leaves_out(api):
    usual = {"zones": [ZONE], "ttl": "2h", "idle_timeout": "1h", "labels": {"lab": "nlp"}}
    assert api.put("/defaults", usual | {"ttl": " 2H "}).status_code == 200
    assert api.member.get("/defaults").json == usual | {"max_chips": 64, "max_ttl": "7d", "budget": None}

    own = {"name": "bert", "accelerator_type": "v6e-8", "idle_timeout": None, "labels": {"run": "7"}}
    request = api.member.post("/tpus", own).json["tpu"]["request"]
    assert request == request | usual | own | {"labels": {"lab": "nlp", "run": "7"}}

    api.put("/defaults", {})
    assert "ttl" in refused(api.member.post("/tpus", own | {"name": "other"}), 422)


def test_a_default_reservation_gives_way_to_another_provisioning_model(api):
    api.put("/defaults", {"provisioning_model": "reserved", "reservation": "grant"})
    assert api.ask().json["tpu"]["request"]["reservation"] == "grant"
    assert api.ask(name="spot", provisioning_model="spot").json["tpu"]["request"]["reservation"] is None


def test_bad_defaults_are_refused_and_the_old_ones_stay(api):
    before = api.put("/defaults", {"ttl": "2h"}).json
    for bad in (
        {"name": "x"},
        {"ttl": 2},
        {"colour": "red"},
        {"node": {"labels": {"a": "b"}}},
        {"max_ttl": 1},
    ):
        assert next(iter(bad)) in refused(api.put("/defaults", bad), 422)
    assert api.get("/defaults").json == before


def test_held_chips_move_with_what_the_offers_cover(api):
    def held():
        return [offer["chips_held"] for offer in api.items("/offers")]

    api.ask(name="small")
    api.ask(name="large", accelerator_type="v6e-16")
    api.post("/offers", {})
    exact = "/offers/" + api.post("/offers", {"accelerator_type": "v6e-8"}).json["id"]
    assert held() == [8, 16]
    assert api.patch(exact, {"max_chips": 8}).json["chips_held"] == 8
    api.patch(exact, {"accelerator_type": "v6e-16"})
    assert held() == [16, 8]
    api.delete(exact)
    assert held() == [24]


GUARDS = {
    "budget": 500,
    "max_chips": 16,
    "max_ttl": "3d",
    "service_account": "weak@demo.example",
    "internal_ips": True,
}


def test_a_new_installation_limits_its_members(api):
    assert api.get("/defaults").json == {"max_chips": 64, "max_ttl": "7d", "budget": None}
    assert "max_ttl" in refused(api.member.ask(ttl="never"), 403)
    assert "max_chips" in refused(api.member.ask(accelerator_type="v6e-128"), 403)


def test_an_installation_that_had_no_defaults_gets_none_by_a_restart(api, lab):
    with lab.context.database.write() as connection:
        connection.execute(people.defaults.delete())
    lab.open().database.engine.dispose()
    assert api.member.ask(ttl="never", accelerator_type="v6e-128").status_code == 202


def test_replacing_the_defaults_lifts_a_safeguard_only_by_null(api):
    api.put("/defaults", GUARDS | {"network": "lab"})
    assert api.put("/defaults", {"ttl": "8h"}).json == GUARDS | {"ttl": "8h"}
    assert api.put("/defaults", dict.fromkeys(GUARDS)).json == dict.fromkeys(
        ["max_chips", "max_ttl", "budget"]
    )
    [removal, *_] = api.items("/audit", type="defaults")
    assert all(name in removal["message"] for name in GUARDS)


def test_changing_the_defaults_keeps_what_is_not_named(api):
    api.put("/defaults", GUARDS | {"network": "lab", "ttl": "1h", "idle_timeout": "1h"})
    changed = api.patch("/defaults", {"ttl": "8h", "idle_timeout": None}).json
    assert changed == GUARDS | {"network": "lab", "ttl": "8h"}


def test_the_project_stays_closed_when_the_last_offer_goes(api):
    api.delete("/offers/" + api.post("/offers", {"zone": ZONE}).json["id"])
    api.put("/defaults", {})
    assert "No offer covers" in refused(api.member.ask(), 403)
    assert api.ask(name="admins").status_code == 202
    api.post("/offers", {"zone": "*"})
    assert api.member.ask().status_code == 202
