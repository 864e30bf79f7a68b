from sqlalchemy import select

from orchestrator.db.tables.hooks import deliveries
from orchestrator.hooks.deliveries import UNVERIFIED_PER_HOUR
from orchestrator.ops import retention
from tests.support.hooks import SECRET, Hooked

STARTED = {"run": 1, "status": "started"}


def test_each_delivery_is_recorded_with_its_outcome_and_reason(hook):
    tpu = hook.start()["tpu"]
    hook.post(STARTED, secret="wrong")
    hook.post({"status": "finished"})

    assert [(d["outcome"], d["reason"], d["key"], d["tpu_id"]) for d in hook.deliveries()] == [
        ("provisioned", "The run has started.", "1", tpu["id"]),
        ("unverified", "The authorization header does not match the hook's secret.", None, None),
        ("rejected", "key: run is missing from the payload", None, None),
    ]


def test_secrets_stay_out_of_the_record(api, lab):
    hook = Hooked(api, fields={"description": "note && join(',', note)"})
    hook.start(variables=[{"key": "TOKEN", "value": "hunter2"}])
    assert hook.post({"run": 2, "status": "started", "note": "hunter2"}).status_code == 422
    hook.post(b'{"token": "hunter2"')
    hook.post(STARTED, secret="hunter2")

    rows = lab.read(lambda connection: connection.execute(select(deliveries)).all())
    stored = str([tuple(row) for row in rows])
    assert len(rows) == 4
    assert "hunter2" not in stored
    assert SECRET not in stored


def test_strangers_cannot_fill_the_record(hook, lab):
    for _ in range(UNVERIFIED_PER_HOUR + 5):
        assert hook.post(STARTED, {}).status_code == 401
    assert len(hook.deliveries()) == UNVERIFIED_PER_HOUR
    lab.outage("61m")
    hook.post(STARTED, {})
    assert len(hook.deliveries()) == UNVERIFIED_PER_HOUR + 1


def test_old_deliveries_are_pruned_but_their_runs_are_not(hook, lab):
    hook.finish()
    lab.outage("401d")
    assert hook.start()["outcome"] == "ignored"
    retention.prune(lab.context)
    assert [delivery["outcome"] for delivery in hook.deliveries()] == ["ignored"]
    assert hook.start()["outcome"] == "ignored"


def test_a_huge_body_is_refused(hook):
    assert hook.post(b" " * 30_000_000).status_code == 413


def test_a_trial_says_what_would_happen_and_changes_nothing(api, lab):
    hook = Hooked(api, fields={"ttl": "header('x-ttl')"})

    def tried(payload, **headers):
        return api.post("/hooks/train/try", {"payload": payload, "headers": headers}).json

    assert tried(STARTED, **{"X-TTL": "1h"})["tpu"]["request"]["ttl"] == "1h"
    assert tried(STARTED, **{"X-TTL": "soon"})["outcome"] == "rejected"
    assert tried("run=1&status=finished")["outcome"] == "torn_down"
    assert (api.items("/tpus", all=True), hook.deliveries(), list(lab.queue)) == ([], [], [])

    assert hook.start()["outcome"] == "provisioned"
    assert tried({"run": 1, "status": "finished"})["tpu"]["state"] == "deleting"
    assert api.items("/tpus")[0]["state"] == "pending"
