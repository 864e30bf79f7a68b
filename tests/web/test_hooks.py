"""Real senders, over HTTP."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime

import httpx
import pytest
from cloudevents.core.bindings.http import to_binary_event, to_structured_event
from cloudevents.core.v1.event import CloudEvent

from tests.support.hooks import MANUAL, RECIPES, SECRET, Hooked, standard_proof
from tests.support.programs import need
from tests.support.web import serving


@pytest.fixture
def url(lab, app):
    with serving(lab, app, pause=None) as url:
        yield url


def deliver(url, body, headers):
    return httpx.post(url, content=body, headers=headers, trust_env=False, verify=False).json()


def test_the_manuals_curl_session(url, api):
    need("curl", "apt install curl")
    session = re.search("```bash\n(.*?)```", MANUAL, re.S)[1]
    variables = {"TPUYARD_URL": url, "TPUYARD_TOKEN": api.token, "HOOK_SECRET": SECRET}

    subprocess.run(["bash", "-ec", session], env=variables | {"PATH": os.environ["PATH"]}, check=True)

    (tpu,) = api.items("/tpus")
    assert (tpu["request"]["accelerator_type"], tpu["state"]) == ("v6e-4", "deleting")


def test_the_standard_webhooks_library(url, api):
    hook, payloads = RECIPES["Standard Webhooks"]
    address = url + Hooked(api, hook).path
    answers = [deliver(address, body, standard_proof(body)) for body in map(json.dumps, payloads)]
    assert [answer["outcome"] for answer in answers] == ["provisioned", "torn_down"]


def test_the_cloudevents_library_in_both_its_modes(url, api):
    address = url + Hooked(api, RECIPES["CloudEvents"][0]).path

    def send(mode, type):
        attributes = {"specversion": "1.0", "id": "e1", "source": "/ci", "time": datetime.now(UTC)}
        message = mode(CloudEvent(attributes | {"type": type, "subject": "学習 100%"}, {"step": 1}))
        answer = deliver(address, message.body, message.headers | {"Authorization": f"Bearer {SECRET}"})
        return answer["outcome"], answer["key"]

    assert send(to_binary_event, "run.started") == ("provisioned", "学習 100%")
    assert send(to_structured_event, "run.started") == ("duplicate", "学習 100%")
    assert send(to_structured_event, "run.finished") == ("torn_down", "学習 100%")


def test_a_cloudevents_sender_that_asks_first_is_given_leave(api):
    reply = api.client.options(Hooked(api).path, headers={"WebHook-Request-Origin": "events.example"})

    assert (reply.status_code, reply.headers["WebHook-Allowed-Origin"]) == (200, "*")
    assert "POST" in reply.headers["Allow"]


def test_an_error_also_holds_the_documented_answer(api):
    hook = Hooked(api, fields={"ttl": "ttl"})
    started = {"run": 1, "status": "started", "ttl": "soon"}
    replies = [hook.post(started), hook.post(b"{"), hook.post(started, secret="wrong")]

    assert [(r.status_code, r.json["outcome"], r.json["key"], r.json["tpu"]) for r in replies] == [
        (422, "rejected", "1", None),
        (422, "rejected", None, None),
        (401, "unverified", None, None),
    ]
    assert [reply.json["reason"] for reply in replies] == [each["reason"] for each in hook.deliveries()]
    assert list(replies[0].json["errors"]) == ["ttl"]
