import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from orchestrator.hooks.mapping import PipelineRun
from tests.support.hooks import GOOGLE, TEMPLATE, Hooked, proof
from tpuyard.models.fields import Name

STARTED = json.dumps({"run": "прогон 7", "status": "started"}, indent=2, ensure_ascii=False)


def test_a_payload_sets_only_the_fields_that_the_hook_names(api):
    fields = {"accelerator_type": "tpu", "ttl": "hours", "labels.team": "team"}
    hook = Hooked(api, fields=fields, template=TEMPLATE | {"labels": {"by": "ci"}})

    request = hook.start(tpu=" V6E-4 ", hours=None, team="nlp", zones=["us-west4-a"])["tpu"]["request"]

    assert (request["accelerator_type"], request["ttl"], request["zones"]) == ("v6e-4", "6h", ["us-east5-b"])
    assert request["labels"] == {"by": "ci", "team": "nlp"}


def test_a_command_is_told_its_key_and_fields(lab, api):
    fields = {"env.COMMIT": "commit", "env.FILES": "files", "env.ABSENT": "absent"}
    template = TEMPLATE | {"command": "make test", "env": {"MODE": "ci"}}
    hook = Hooked(api, key=["run", "status"], fields=fields, template=template)

    answer = hook.start(run=7, commit="$(reboot)", files=["a", True])

    assert lab.tpu(answer["tpu"]["id"]).request.env == {
        "MODE": "ci",
        "COMMIT": "$(reboot)",
        "FILES": '["a", true]',
        "TPUYARD_KEY": "7/started",
    }
    assert "reboot" not in json.dumps(answer)


def test_a_body_reads_the_same_however_it_was_saved_or_labelled(hook):
    first = hook.send(STARTED.encode())["tpu"]["id"]
    bodies = [STARTED.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")]
    bodies += [f"\n {STARTED}\n\n".replace("\n", "\r\n").encode()]
    bodies += [b"status=started&run=%D0%BF%D1%80%D0%BE%D0%B3%D0%BE%D0%BD+7\n"]
    for body in bodies:
        for kind in ("application/x-www-form-urlencoded", "application/octet-stream", "multipart/form-data"):
            assert hook.send(body, proof(hook.hook, body) | {"Content-Type": kind})["tpu"]["id"] == first


def test_a_number_and_its_text_name_one_run(hook):
    outcomes = [hook.start(run)["outcome"] for run in (7, "7", 7.0, " 7\r\n", 0)]
    assert outcomes == ["provisioned", "duplicate", "duplicate", "duplicate", "provisioned"]


def test_a_key_is_shown_as_it_was_sent_but_for_control_characters(hook):
    key = "می\u200cرود\u00a07"
    assert [hook.start(run)["key"] for run in (key, "a\0\x1b[1m")] == [key, "a\ufffd\ufffd[1m"]


def test_a_key_that_names_no_run_is_refused_and_recorded(hook, api):
    keys = [None, "", " ", True, [1], {"a": 1}, float("nan"), "x" * 1001]
    for key in keys:
        reply = hook.post({"run": key, "status": "started"})
        assert (reply.status_code, list(reply.json["errors"])) == (422, ["key"])
    assert [delivery["outcome"] for delivery in hook.deliveries()] == ["rejected"] * len(keys)
    assert api.items("/tpus") == []


def test_other_senders_get_200_for_what_is_rejected(api):
    hook = Hooked(api, sender="standard", fields={"ttl": "ttl"})
    answers = [hook.start(None), hook.start(ttl="soon"), hook.send(b"{oops"), hook.send(b"[" * 100_000)]
    assert {answer["outcome"] for answer in answers} == {"rejected"}
    assert [answer["reason"].split(":")[0] for answer in answers] == ["key", "ttl", "body", "body"]


def test_conditions_say_why_a_delivery_was_ignored(api):
    hook = Hooked(api, provision_when="lower(status) == 'started'", filter="starts_with(branch, 'release')")
    assert "lower(status) == 'started'" in hook.send({"status": "queued"})["reason"]
    assert "filter" in hook.start()["reason"]
    assert hook.send({"run": 1, "status": "STARTED", "branch": "release-1"})["outcome"] == "provisioned"


def test_a_delivery_that_both_starts_and_ends_a_run_makes_nothing(api):
    assert Hooked(api, provision_when="run").finish()["tpu"] is None


def test_keys_that_look_alike_get_valid_names_of_their_own():
    keys = [
        ["a.b"],
        ["a_b"],
        ["A.B"],
        ["a", "b"],
        ["a/b"],
        ["日本"],
        ["中国"],
        ["x" * 99],
        ["x" * 100],
        ["\0"],
    ]
    names = [
        PipelineRun(hook, tuple(key), "run", None).tpu_name
        for key in keys
        for hook in ("h", "h" * 40, "h" * 39)
    ]
    assert len(set(names)) == len(names)
    assert TypeAdapter(list[Name]).validate_python(names) == names


TEXT = st.text(st.characters(exclude_categories=()), max_size=8) | st.sampled_from(["\0", "\ud800", "4h"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=3,
)
EVENTS = st.fixed_dictionaries(
    {"run": TEXT | VALUES, "status": st.sampled_from(["started", "started", "finished"])},
    optional=dict.fromkeys(["ttl", "team", "node", "size"], VALUES),
)
ENVELOPES = st.fixed_dictionaries(
    {"message": st.fixed_dictionaries({"messageId": TEXT}, optional={"data": VALUES, "attributes": VALUES})}
)
BODIES = st.one_of(
    (EVENTS | ENVELOPES | VALUES).map(lambda value: json.dumps(value).encode()),
    st.builds(
        bytes.__add__, st.sampled_from([b"", b"payload=", b"status=started&run="]), st.binary(max_size=9)
    ),
)


@pytest.mark.parametrize("sender", [{"sender": "token"}, {"sender": "google", **GOOGLE}])
def test_no_body_causes_a_server_error_and_each_is_recorded(api, sender):
    fields = {"ttl": "ttl", "labels.team": "team", "node": "node", "slices": "size && ceil(size)"}
    hook, statuses = Hooked(api, fields=fields, **sender), []
    headers = proof(hook.hook, b"")

    @settings(max_examples=100, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(BODIES)
    def deliver(body):
        statuses.append(hook.post(body, headers).status_code)
        assert statuses[-1] in (200, 422)

    deliver()
    assert len(hook.deliveries(limit=500)) == len(statuses)


def test_a_form_saved_by_an_editor_is_read(hook):
    assert hook.send(b"\xef\xbb\xbf\r\nrun=7&status=started\r\n")["key"] == "7"
