import pytest

from tests.support.fake_hosts import HOST_URL
from tests.support.lab import REQUEST
from tests.support.receiver import Receiver
from tests.support.runs import Runs
from tests.support.web import Api, make_app, refused

RUN = REQUEST | {"command": "train", "env": {"LR": "1"}}


@pytest.fixture
def lab(make_lab, tmp_path):
    return make_lab(poll_interval="20s", host_url=HOST_URL, data_dir=tmp_path, callback_allow="127.0.0.1")


def test_a_sweep_is_made_once_listed_and_cancelled(api):
    def send():
        return api.member.post("/runs", RUN | {"count": 3, "parallel": 1}, headers={"Idempotency-Key": "k"})

    first = send()
    assert (first.status_code, [run["name"] for run in first.json["items"]]) == (
        202,
        ["bert-1", "bert-2", "bert-3"],
    )
    assert send().json == first.json
    assert "has not ended" in refused(api.member.post("/runs", RUN), 409)
    seen = api.viewer.get("/runs/bert-2").json
    assert (seen["command"], seen["env"], api.get("/runs/bert-2").json["env"]) == (None, None, {"LR": "1"})

    assert api.member.delete("/runs/bert").status_code == 202

    assert (api.items("/runs"), len(api.items("/runs", sweep="bert"))) == ([], 3)


def test_a_requests_command_is_a_run_that_only_its_owner_and_admins_cancel(api):
    tpu = api.ask(command="train").json["tpu"]
    assert api.get("/runs/bert").json["tpu_id"] == tpu["id"]
    refused(api.member.delete("/runs/bert"), 403)
    api.delete("/runs/bert")
    assert api.get("/tpus/bert").json["state"] in ("deleting", "deleted")


@pytest.mark.parametrize(
    ("fields", "status", "words"),
    [
        (RUN | {"command": None}, 422, "a run needs one"),
        (RUN | {"secrets": ["TOKEN"]}, 422, "has no secret TOKEN"),
        (RUN | {"workdir": "0" * 64}, 422, "workdir"),
        (RUN | {"parallel": 2}, 422, "needs count"),
        (RUN | {"name": "a" * 39, "count": 10}, 422, "at most 40"),
        (RUN | {"env": {"TPUYARD_RANK": "1"}}, 422, "sets TPUYARD_RANK itself"),
        (RUN | {"on": "box"}, 422, "cannot be given with `on`"),
        ({"name": "a", "command": "x", "on": "nothing"}, 404, "no TPU"),
        ({"name": "a", "command": "x", "on": "box"}, 403, "only to its owner's TPUs"),
    ],
)
def test_a_refusal_names_its_cause_and_stores_nothing(api, fields, status, words):
    api.member.ask(name="box")
    assert words in refused(api.post("/runs", fields), status)
    assert (api.items("/runs"), len(api.items("/tpus"))) == ([], 1)


@pytest.mark.parametrize(
    ("url", "fields", "words"),
    [(None, {"retries": 1}, "TPUYARD_HOST_URL"), ("http://yard.example.org", {"secrets": ["A"]}, "https")],
)
def test_what_needs_a_fit_address_is_refused_without_one(make_lab, url, fields, words):
    lab = make_lab(host_url=url)
    api = Api(lab, make_app(lab))
    for path in ("/runs", "/tpus"):
        assert words in refused(api.post(path, RUN | fields), 422)


def test_a_failure_is_called_back_while_the_tpu_is_still_there(lab):
    runs = Runs(lab)
    with Receiver() as receiver:
        runs.start(callback_url=receiver.url)[0].exit(4)
        lab.run_until(lambda: len(receiver.seen) == 2, within="1m")
    body = receiver.seen[1].json
    assert (body["type"], body["data"]["exit_status"], body["data"]["command"]) == ("run.failed", 4, None)


def test_a_hosts_routes_take_its_key_and_nothing_else(api, lab):
    (host,) = Runs(lab).start()
    calls, own = lab.cloud.calls().copy(), {"Authorization": f"Bearer {host.key}"}
    for headers in ({}, api.headers):
        refused(api.client.get("/api/v1/hosts/orders", headers=headers), 401)
        refused(api.client.get(f"/api/v1/hosts/uploads/{'0' * 64}", headers=headers), 401)
    refused(api.client.get("/api/v1/runs", headers=own), 401)
    assert lab.cloud.calls() == calls

    said = {"address": "10.0.0.1", "setup": "done", "try": host.current | {"output": "aGkK"}}
    replies = [api.client.post("/api/v1/hosts/report", json=said, headers=own).json for _ in range(2)]
    assert [reply["offset"] for reply in replies] == [3, 3]
    refused(api.client.post("/api/v1/hosts/report", json=said | {"setup": 1}, headers=own), 422)
