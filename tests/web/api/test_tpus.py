from datetime import datetime, timedelta

from tests.support.lab import REQUEST, ZONE
from tests.support.web import at_once, every_page, refused


def names(items):
    return [item["name"] for item in items]


def test_a_tpu_goes_from_request_to_ready_to_deleted(api, lab):
    reply = api.member.ask(name=" Bert ", zones=[ZONE.upper()])
    tpu, job = reply.json["tpu"], reply.json["job"]
    assert reply.status_code == 202
    assert (tpu["name"], tpu["owner"], tpu["state"], job["kind"]) == (
        "bert",
        "member",
        "pending",
        "provision",
    )

    lab.until("ready")
    ready = api.viewer.get("/tpus/BERT").json
    assert (ready["id"], ready["zone"], names(ready["nodes"])) == (tpu["id"], ZONE, lab.hardware())
    assert ready["ready_at"].endswith("Z")
    assert [attempt["phase"] for attempt in api.items("/tpus/bert/attempts")] == ["live"]

    deleting = api.member.delete(f"/tpus/{tpu['id']}")
    assert (deleting.status_code, deleting.json["job"]["kind"]) == (202, "teardown")
    lab.until("deleted")
    again = api.member.delete(f"/tpus/{tpu['id']}")
    assert (again.status_code, again.json["job"]["id"]) == (202, deleting.json["job"]["id"])
    assert lab.hardware() == []

    events = [event["type"] for event in every_page(api, "/tpus/bert/events", 2)]
    assert (events[0], events[-1]) == ("tpu.requested", "tpu.deleted")
    assert [each["kind"] for each in every_page(api, "/jobs", 1, tpu="bert")] == ["teardown", "provision"]
    assert [each["id"] for each in api.items("/jobs", kind="provision", state="succeeded")] == [job["id"]]
    assert [op["verb"] for op in api.get(f"/jobs/{job['id']}").json["operations"]] == ["create"]


def test_a_name_is_taken_until_its_tpu_ends(api, lab):
    first = api.ask().json["tpu"]["id"]
    assert "bert" in refused(api.member.ask(), 409)
    api.delete("/tpus/bert")
    lab.until("deleted")
    second = api.ask().json["tpu"]["id"]
    assert api.get("/tpus/bert").json["id"] == second != first


def test_a_refusal_names_each_bad_field(api):
    reply = api.post("/tpus", {"name": "7up", "zones": ["mars"], "ttl": 4, "colour": "red"})
    refused(reply, 422)
    assert set(reply.json["errors"]) == {"name", "accelerator_type", "zones.0", "ttl", "colour"}
    assert api.items("/tpus", all="true") == []


def test_what_does_not_exist_is_not_found(api):
    for path in ("", "/events", "/attempts", "/guest-attributes"):
        for ref in ("bert", "tpu_00"):
            assert ref in refused(api.get(f"/tpus/{ref}{path}"), 404)
    refused(api.get("/jobs/job_00"), 404)
    refused(api.delete("/tpus/tpu_00"), 404)


def test_lists_filter_and_page(api, lab):
    api.ask(name="a", labels={"team": "nlp", "size": "s"})
    api.member.ask(name="b", labels={"team": "nlp", "size": "l"})
    api.member.ask(name="c", labels={"size": "l"})
    api.delete("/tpus/a")
    lab.until("deleted", "a")

    assert names(every_page(api, "/tpus", 1)) == ["c", "b"]
    assert names(every_page(api, "/tpus", 2, all="true")) == ["c", "b", "a"]
    assert names(api.items("/tpus", state="Deleted")) == ["a"]
    assert names(api.items("/tpus", all="true", owner="admin")) == ["a"]
    assert names(api.items("/tpus", all="true", label=["team=nlp", "size=l"])) == ["b"]
    assert names(api.items("/tpus", state="", label="")) == ["c", "b"]


def test_an_idempotency_key_belongs_to_one_user_and_one_body(api):
    first = api.ask(key="k").json
    reordered = api.post("/tpus", dict(reversed(REQUEST.items())), headers={"Idempotency-Key": "k"})
    assert (reordered.status_code, reordered.json["job"]["id"]) == (202, first["job"]["id"])
    assert "different request" in refused(api.ask(key="k", ttl="5h"), 422)
    assert api.member.ask(key="k", name="other").json["tpu"]["id"] != first["tpu"]["id"]


def test_a_refused_request_does_not_use_up_its_key(api):
    member = api.user("ada", max_chips=8)
    refused(member.ask(key="k", accelerator_type="v6e-16"), 403)
    assert member.ask(key="k").status_code == 202


def test_concurrent_repeats_of_one_key_make_one_tpu(api):
    replies = at_once(api.user("ada", max_chips=8), 8, lambda own, _: own.ask(key="k"))
    assert {reply.status_code for reply in replies} == {202}
    assert {reply.json["job"]["id"] for reply in replies} == {job["id"] for job in api.items("/jobs")}
    assert len(api.items("/tpus")) == 1


def test_extending_and_heartbeats_work_until_it_is_deleting(api, lab):
    api.member.ask()
    before = lab.until("ready").expires_at
    extended = api.member.post("/tpus/bert/extend", {"by": "2h"})
    assert datetime.fromisoformat(extended.json["expires_at"]) == before + timedelta(hours=2)
    assert "by" in refused(api.member.post("/tpus/bert/extend", {"by": 2}), 422)
    assert api.member.post("/tpus/bert/heartbeat").json["state"] == "ready"

    api.delete("/tpus/bert")
    refused(api.post("/tpus/bert/extend", {"by": "2h"}), 409)
    refused(api.post("/tpus/bert/heartbeat"), 409)


def test_a_change_reaches_the_request_and_the_node(api, lab):
    lab.ready(labels={"old": "1"})
    reply = api.patch("/tpus/bert", {"labels": {"new": "2"}, "protected": True})
    assert (reply.status_code, reply.json["tpu"]["request"]["protected"]) == (202, True)
    lab.run_until(lambda: api.get(f"/jobs/{reply.json['job']['id']}").json["state"] == "succeeded")
    assert {key for key in lab.cloud.nodes()[0].labels if not key.startswith("tpuyard-")} == {"new"}
    for body in ({}, {"ttl": "never"}, {"labels": {"tpuyard-id": "x"}}):
        refused(api.patch("/tpus/bert", body), 422)


def test_release_leaves_the_hardware(api, lab):
    lab.ready()
    assert api.post("/tpus/bert/release").json["state"] == "released"
    lab.run("10s")
    assert len(lab.hardware()) == 1


def test_a_member_changes_only_their_own(api, lab):
    lab.ready()
    calls = [("DELETE", "", None), ("PATCH", "", {"protected": True}), ("POST", "/extend", {"by": "1h"})]
    calls += [("POST", "/reimage", {"tensorflow_version": "2.12.0"})]
    plain = ("heartbeat", "stop", "start", "reset", "perform-maintenance", "simulate-maintenance")
    for method, path, body in calls + [("POST", f"/{action}", None) for action in plain]:
        assert "belongs to admin" in refused(api.member.call(method, f"/tpus/bert{path}", body), 403)


def test_secrets_are_for_the_owner_and_admins(api):
    secrets = {"command": "s3cret", "startup_script": "s3cret", "metadata": {"key": "s3cret"}}
    assert api.member.ask(**secrets).status_code == 202
    for path in ("/tpus", "/tpus/bert"):
        assert [caller.get(path).text.count("s3cret") for caller in (api, api.member)] == [3, 3]
        assert "s3cret" not in api.viewer.get(path).text + api.user("other").get(path).text


def test_guest_attributes_come_from_every_host_of_every_slice(api, lab):
    api.member.ask(accelerator_type="v6e-16", slices=2)
    assert api.items("/tpus/bert/guest-attributes") == []
    nodes = [node.name for node in lab.until("ready").nodes]
    for node in nodes:
        for worker in (0, 3):
            lab.cloud.set_guest_attribute(node, "train/step", "7", worker)
    lab.cloud.set_guest_attribute(nodes[1], "tpuyard/output", "czNjcmV0")

    found = every_page(api.member, "/tpus/bert/guest-attributes", 2)
    assert found == api.items("/tpus/bert/guest-attributes")
    steps = [(each["node"][-1], each["worker"]) for each in found if each["key"] == "step"]
    assert steps == [("0", 0), ("0", 3), ("1", 0), ("1", 3)]
    assert "czNjcmV0" in [each["value"] for each in found]
    assert "czNjcmV0" not in api.viewer.get("/tpus/bert/guest-attributes").text


def test_an_extension_with_a_key_is_harmless_to_repeat(api, lab):
    before = lab.ready().expires_at

    def extend(by):
        headers = api.headers | {"Idempotency-Key": "more"}
        return api.client.post("/api/v1/tpus/bert/extend", json={"by": by}, headers=headers).status_code

    assert [extend(by) for by in ("1h", "1h", "2h")] == [200, 200, 422]
    assert (lab.tpu().expires_at - before).total_seconds() == 3600
