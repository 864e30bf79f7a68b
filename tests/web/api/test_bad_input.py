import json

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.lab import REQUEST
from tests.support.web import refused, serving
from tpuyard.models.request import TpuRequest
from web.app import MAX_BODY

GOOD = json.dumps(REQUEST).encode()


def good_and(member):
    return GOOD[:-1] + b", " + member + b"}"


BAD_BODIES = [
    (b"", 422, "name: Field required"),
    (GOOD[:-1], 400, "EOF"),
    (GOOD + GOOD, 400, "trailing"),
    (b"name=bert&ttl=4h", 400, "not valid JSON"),
    (b"[" + GOOD + b"]", 422, "JSON object"),
    (b"null", 422, "JSON object"),
    (b"[" * 500_000, 400, "recursion limit"),
    (good_and(b'"node": ' + b'{"a":' * 30 + b"1" + b"}" * 30), 422, "nested more than 20"),
    (good_and('"description": "é"'.encode("latin-1")), 400, "UTF-8"),
    (GOOD.decode().encode("utf-16"), 400, "UTF-8"),
    (good_and(b'"description": "\\ud800"'), 400, "not valid JSON"),
    (good_and(b'"description": "a\\u0000"'), 422, "NUL"),
    (good_and(b'"labels": {"\\u0000": ""}'), 422, "NUL"),
    (good_and(b'"slices": NaN'), 400, "not valid JSON"),
    (good_and(b'"slices": 1e999'), 422, "slices"),
    (good_and(b'"slices": ' + b"9" * 400), 422, "slices"),
    (good_and(b'"slices": ' + b"9" * 100_000), 400, "number out of range"),
    (good_and(b'"max_wait": "' + b"9" * 60 + b'd"'), 422, "ten years"),
    (good_and(b'"node": {"networkConfig": {"queueCount": 1e999}}'), 422, "node"),
    (good_and(b'"node": {"dataDisks": [{"mode": 1e999}]}'), 422, "node"),
    (good_and(b'"node": {"dataDisks": [{"mode": ' + b"9" * 400 + b"}]}"), 422, "node"),
    (good_and(b",".join(b'"%d":0' % n for n in range(20_000))), 422, "Extra inputs"),
    (GOOD.ljust(MAX_BODY + 1), 413, "1048576 bytes"),
]


def test_a_bad_body_is_refused_with_its_cause(api):
    for body, status, cause in BAD_BODIES:
        reply = api.post("/tpus", data=body, headers={"Idempotency-Key": "k"})
        assert cause in refused(reply, status), body[:200]
        assert len(reply.data) < 10_000
    assert api.items("/tpus", all="true") == []
    assert api.post("/tpus", data=GOOD.ljust(MAX_BODY), headers={"Idempotency-Key": "k"}).status_code == 202


def test_a_byte_order_mark_and_the_content_type_do_not_matter(api):
    kinds = [None, "text/plain", "application/x-www-form-urlencoded", "multipart/form-data", "a/b; charset=x"]
    for n, kind in enumerate(kinds):
        body = json.dumps(REQUEST | {"name": f"tpu-{n}", "description": "é"}, ensure_ascii=False, indent=1)
        reply = api.post("/tpus", data=body.replace("\n", "\r\n").encode("utf-8-sig"), content_type=kind)
        assert reply.json["tpu"]["request"]["description"] == "é"


def test_the_size_limit_holds_for_a_chunked_body(api, lab):
    with serving(lab, api.app, pause=None) as url, httpx.Client(headers=api.headers, trust_env=False) as http:
        large = http.post(f"{url}/api/v1/tpus", content=iter([GOOD, b" " * MAX_BODY]))
        assert large.request.headers["Transfer-Encoding"] == "chunked"
        assert (large.status_code, large.json()["status"], api.items("/tpus")) == (413, 413, [])
        assert http.post(f"{url}/api/v1/tpus", content=iter([GOOD[:9], GOOD[9:]])).status_code == 202


def test_odd_paths_are_refused(api):
    for place in ("tpus", "jobs", "users", "tokens", "offers", "zones", "zones/us-east5-b/runtime-versions"):
        assert "NUL" in refused(api.get(f"/{place}/a%00b"), 400)
        for odd in ("%ff%fe", "%ed%a0%80", "%0d%0aSet-Cookie:x", "%25", "' OR 1=1 --", "é", "x" * 50_000):
            assert len(refused(api.get(f"/{place}/{odd}"), 404)) < 300


def test_odd_queries_are_refused_by_name(api):
    for path in (
        "/tpus?limit=0",
        "/tpus?limit=501",
        f"/tpus?limit={'9' * 5000}",
        "/tpus?limit=1&limit=2",
        "/tpus?all=perhaps",
        "/tpus?state=gone",
        "/tpus?label=team",
        "/tpus?label=a%3D%00",
        "/tpus?cursor=%00",
        "/tpus?onwer=ada",
        "/jobs?kind=%00",
        "/audit?cursor=abc",
        f"/audit?cursor={2**63}",
        "/zones?project=a/b",
    ):
        assert refused(api.get(path), 422).startswith(path.partition("?")[2].partition("=")[0]), path
    assert api.items("/tpus?owner=%ff&cursor=%ed%a0%80") == []
    assert "UTF-8" in refused(api.call("GET", "/tpus", environ_overrides={"QUERY_STRING": "owner=\xff"}), 400)


def test_odd_headers_are_refused(api):
    for key in ("", "a\x00", "\x85", "k" * 256):
        assert "Idempotency-Key" in refused(api.post("/tpus", REQUEST, headers={"Idempotency-Key": key}), 422)
    for value in ("", "Bearer", "Bearer \x00", "Bearer é", "Bearer a=b, c", "Basic YTpi", api.token):
        reply = api.call("GET", "/me", headers={"Authorization": value})
        refused(reply, 401)
        assert reply.www_authenticate.type == "bearer"
    assert api.call("GET", "/me", headers={"Authorization": f"bearer  {api.token} "}).status_code == 200


WORDS = ["never", "1h", "spot", "reserved", "v6e-16", "us-east5-b", "V6E", "2x4", "a"]
FIELDS = [name for name in TpuRequest.model_fields if name != "callback_url"]  # nothing may be sent
NODE_KEYS = ["acceleratorConfig", "type", "topology", "dataDisks", "mode", "networkConfigs", "queueCount"]
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.sampled_from(WORDS),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NODE_KEYS + WORDS), inner, max_size=2)
    ),
    max_leaves=4,
)


@pytest.mark.parametrize("target", ["request", "defaults"])
def test_any_value_in_any_field_is_stored_whole_or_refused(api, lab, target):
    ada = api.user("ada", max_chips=64)

    @settings(
        max_examples=120,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(st.dictionaries(st.sampled_from(FIELDS), VALUES, min_size=1, max_size=2))
    def check(fields):
        if target == "defaults":
            assert api.put("/defaults", fields).status_code in (200, 422)
        reply = ada.ask(**fields if target == "request" else {})
        assert reply.status_code in (202, 403, 422), reply.text
        stored = api.items("/tpus")
        answered = [reply.json["tpu"]] if reply.status_code == 202 else []
        assert [tpu["request"] for tpu in stored] == [tpu["request"] for tpu in answered]
        for tpu in stored:
            lab.work()  # whatever was accepted can be sent to Google
            api.post(f"/tpus/{tpu['id']}/release")

    check()
