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
