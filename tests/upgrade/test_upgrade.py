"""What the release 3882681 stored is all there, and the work that it had begun finishes."""

import pytest

from orchestrator.lifecycle.claims import claims_of
from orchestrator.limits import usage
from tests.support.hooks import HOOK, proof
from tests.support.outsider import read_node
from tests.support.web import Api

SETTLED = {
    "ready": "ready slices v1 running protected adopted updating replaced calling-back building racing "
    "queued no-capacity unanswered in-flight slowed paced accepted",
    "stopped": "stopped stopping",
    "deleted requested": "deleted deleting",
    "deleted expired": "expiring",
    "deleted abandoned": "beating",
    "deleted cleanup_rule": "ruled-yesterday ruled-today",
    "failed rejected": "failed",
    "released released": "released",
}


def differences(old, new, where):
    """Where `new` lacks or changes something of `old`. An object may have gained fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            yield from differences(value, new.get(key, "(missing)"), f"{where}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}[{index}]")
    elif new != (pytest.approx(old, abs=0.01) if isinstance(old, float) else old):
        yield f"{where}: {old!r} became {new!r}"


def test_everything_is_there_with_the_same_values(api, lab, old, source):
    lab.context.clock = lambda: old.now
    if source == "backup":
        assert [alarm["kind"] for alarm in api.items("/alarms")] == ["restored"]
        del old.answers["/alarms"]
        for row in old.answers["/capacity"]["items"]:
            row["waiting"] = 0  # a held TPU waits in no line
    found = [each for path, was in old.answers.items() for each in differences(was, api.get(path).json, path)]
    assert found == []


def test_tokens_keys_and_hook_secrets_still_work(api, alice, lab, old):
    statuses = {name: Api(lab, api.app, token).get("/me").status_code for name, token in old.tokens.items()}
    assert statuses == {"alice": 200, "victor": 200, "revoked": 401}
    assert alice.ask(key="stopped", name="stopped", ttl="3d").json["tpu"]["id"] == lab.tpu("stopped").id

    def send(run, status):
        body = f'{{"run": {run}, "status": "{status}"}}'.encode()
        return api.client.post("/hooks/train", data=body, headers=proof(HOOK, body)).json

    assert send(2, "started")["outcome"] == "duplicate"
    assert send(2, "finished")["outcome"] == "torn_down"
    assert send(3, "started")["tpu"]["owner"] == "alice"


def test_chips_are_counted_as_today_and_old_requests_keep_to_plain_nodes(api, alice, lab, old):
    ids = [tpu["id"] for tpu in api.items("/tpus")]
    migrated = +lab.read(usage.read)
    assert lab.tpu("ready").accelerator_type == lab.tpu("deleted").accelerator_type == "v6e-8"
    assert lab.tpu("building").accelerator_type is None

    def count_again(tx, _):
        snapshots = tx.lock_all(ids)
        assert not any(candidate.may_queue for each in snapshots for candidate in each.tpu.candidates)
        assert {each.tpu.name for each in snapshots if each.tpu.most_attempts > 1} == {"racing"}
        return sum((usage.of_claims(each.tpu.owner, claims_of(each)) for each in snapshots), usage.Chips())

    assert lab.do(count_again) == migrated
    api.patch("/users/alice", {"max_chips": alice.get("/me").json["chips_held"] + 8})
    assert [alice.ask(name=name).status_code for name in ("fits", "too-many")] == [202, 403]


def test_the_work_finishes_and_leaves_nothing_behind(api, lab, old, source):
    def state(name):
        tpu = api.get(f"/tpus/{name}").json
        return " ".join(filter(None, [tpu["state"], tpu["reason"]]))

    def nodes(tpus):
        return {node["name"].rpartition("/")[2] for tpu in tpus for node in tpu["nodes"]}

    def at_google():
        return {node.name.rpartition("/")[2] for node in lab.cloud.nodes()}

    were_ready = [tpu for tpu in old.answers["/tpus?all=true"]["items"] if tpu["state"] == "ready"]
    kept = nodes(tpu for tpu in were_ready if tpu["name"] in SETTLED["ready"].split())
    unmanaged = {stray["name"].rpartition("/")[2] for stray in old.answers["/strays"]["items"]}
    if source == "backup":
        lab.resume()
    lab.cloud.release()
    lab.cloud.restock()
    lab.run("20m")

    expected = {name: outcome for outcome, names in SETTLED.items() for name in names.split()}
    assert {name: state(name) for name in expected} == expected
    assert api.items("/jobs", state="queued") + api.items("/jobs", state="running") == []
    assert kept <= nodes(api.items("/tpus")) == at_google() - unmanaged
    assert read_node(lab, lab.tpu("updating").nodes[0].name).labels["team"] == "speech"
    assert "tpu.ready" in [seen.json["type"] for seen in old.receiver.seen]

    lab.cloud.set_guest_attribute(lab.tpu("running").nodes[0].name, "tpuyard/exit", "0")
    assert lab.until("deleted", "running").reason == "finished"
    for tpu in api.items("/tpus"):
        api.delete(f"/tpus/{tpu['id']}")
    lab.run_until(lambda: not api.items("/tpus"))
    assert {name.rpartition("/")[2] for name in lab.hardware()} == unmanaged
    assert [offer["chips_held"] for offer in api.items("/offers")] == [0, 0]
