from tests.support.outsider import make_node, make_queued


def test_an_admin_sweeps_adopts_and_removes_the_dead(api, lab):
    lab.run("2s")
    node, dead = make_node(lab, "old"), make_queued(lab, "dead", fails=True)
    lab.outage("10s")
    assert api.post("/strays/sweep").status_code == 204
    lab.step()
    first = api.viewer.get("/strays", limit=1).json
    assert [stray["name"] for stray in first["items"] + api.items("/strays", cursor=first["next"])] == [
        node,
        dead,
    ]
    assert [stray["name"] for stray in api.items("/strays", dead="true")] == [dead]

    assert api.member.post("/strays/adopt", {"name": node, "ttl": "1h"}).status_code == 403
    assert "full name" in api.post("/strays/adopt", {"name": "old", "ttl": "1h"}).json["errors"]["name"]
    assert api.post("/strays/remove-dead", {"name": node}).status_code == 409
    adopted = api.post("/strays/adopt", {"name": node, "ttl": "1h", "owner": "member"})
    assert (adopted.status_code, adopted.json["owner"]) == (201, "member")
    assert api.post("/strays/remove-dead", {"name": dead}).json["state"] == "deleting"
    assert not api.items("/strays")


def test_a_project_that_an_offer_names_is_swept_and_its_price_applies_after_adoption(api, lab):
    offer = {"project": "grant", "zone": "*", "accelerator_type": "*", "provisioning_model": "*", "price": 0}
    assert api.post("/offers", offer).status_code == 201
    node = make_node(lab, "old", project="grant")
    lab.outage("10s")
    lab.run("2s")
    assert [stray["estimated_hourly_cost"] for stray in api.items("/strays", project="grant")] == [21.6]
    assert api.post("/strays/adopt", {"name": node, "ttl": "1h"}).json["estimated_hourly_cost"] == 0


def test_another_installations_node_is_adopted_only_when_confirmed(api, lab):
    body = {"name": make_node(lab, "theirs", labels={"tpuyard-installation": "0123abcd"}), "ttl": "1h"}
    refusal = api.post("/strays/adopt", body)
    assert refusal.status_code == 409
    assert "another installation of tpuyard (0123abcd)" in refusal.json["errors"]["confirm"]
    assert api.items("/tpus") == []
    assert api.post("/strays/adopt", body | {"confirm": True}).status_code == 201
