from tests.support.lab import OTHER_ZONE, ZONE


def test_it_shows_the_last_answer_of_each_zone_until_bad_news_fades(api, lab):
    lab.cloud.stock_out(ZONE)
    lab.ready(zones=[ZONE, OTHER_ZONE])
    first = api.viewer.get("/capacity", limit=1).json
    good, bad = first["items"] + api.items("/capacity", cursor=first["next"])
    assert (good["zone"], good["status"], good["avoided"]) == (OTHER_ZONE, "available", False)
    assert (bad["accelerator_type"], bad["status"], bad["avoided"]) == ("v6e-8", "stockout", True)
    assert "no more capacity" in bad["message"]
    assert not api.items("/capacity", provisioning_model="spot")

    lab.outage("1h")
    (faded,) = api.items("/capacity", zone=ZONE, provisioning_model="on_demand")
    assert (faded["status"], faded["avoided"]) == ("stockout", False)
