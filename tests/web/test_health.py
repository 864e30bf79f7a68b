from tests.support.web import refused


def test_ready_only_while_ticks_run(api, lab):
    assert "No tick has run yet" in refused(api.client.get("/readyz"), 503)
    lab.step()
    assert api.client.get("/readyz").status_code == 200
    lab.outage("1m")
    refused(api.client.get("/readyz"), 503)
    assert api.client.get("/healthz").json == {"status": "ok"}
