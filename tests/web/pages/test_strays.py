from tests.support.outsider import make_node, swept
from tests.support.pages import send, text


def test_adopting_a_dead_node_asks_again_and_keeps_what_was_typed(api, lab, admin):
    name = make_node(lab, "old", scheduling_config={"spot": True})
    lab.outage("1m")
    lab.cloud.preempt(name)
    swept(lab)

    again = send(admin.get("/strays").click("Adopt"), {"ttl": "3h"}).maybe_follow()
    assert "adopting it deletes it at once" in text(again)
    assert api.items("/tpus") == []

    assert "Deleting old." in text(send(again, status=303).follow())
    assert [(tpu["state"], tpu["request"]["ttl"]) for tpu in api.items("/tpus")] == [("deleting", "3h")]


def test_what_a_sweep_finds_can_be_adopted_together_without_a_reload(lab, admin):
    for name in ("one", "two"):
        make_node(lab, name)
    swept(lab)
    assert "Adopt these" in text(admin.get("/strays"), "[data-refresh]")
