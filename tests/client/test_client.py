import socket

import httpx
import pytest

from tests.support.examples import examples
from tests.support.lab import ZONE
from tpuyard import Yard, errors
from tpuyard.models.tpus import Tpu
from tpuyard.replies import parse

WANTED = {"zones": [ZONE], "ttl": "4h"}


class LosesAnswers(httpx.HTTPTransport):
    """The service gets each call, but the first answers to one method never come back."""

    def __init__(self, method, times=1, meanwhile=lambda: None):
        super().__init__()
        self.method, self.times, self.meanwhile = method, times, meanwhile

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.method == self.method and self.times:
            self.times -= 1
            response.close()
            self.meanwhile()
            raise httpx.ReadTimeout("timed out")
        return response


def answering(*answers):
    """A client whose calls get these answers, or errors, in turn."""
    left = list(answers)

    def answer(request):
        if isinstance(each := left.pop(0), Exception):
            raise each
        return each

    return Yard("http://mock.test", "secret", patience=0, transport=httpx.MockTransport(answer))


def test_the_documented_examples_run(lab, url, capsys):
    for example in examples("client.md", "python"):
        if "yard.run(" not in example:  # that one needs hosts: see cli/test_running.py
            exec(example, {})
    printed = capsys.readouterr().out
    assert f"{ZONE} 10." in printed and "['bert']" in printed and "write a zone" in printed
    assert lab.hardware() == []


def test_the_installations_defaults_fill_what_is_not_given(api, yard):
    api.put("/defaults", {"provisioning_model": "spot", "accelerator_type": "v6e-4", **WANTED})
    request = yard.create("bert", ttl="1h").tpu.request
    assert (request.provisioning_model, request.accelerator_type, request.ttl) == ("spot", "v6e-4", "1h")


def test_a_create_whose_answer_is_lost_makes_one_tpu(yard):
    tpu = Yard(transport=LosesAnswers("POST", 2)).create("bert", "v6e-8", **WANTED).tpu
    assert [each.id for each in yard.tpus(all=True)] == [tpu.id]


def test_a_repeated_delete_spares_the_next_tpu_of_that_name(lab, yard):
    def replace():
        yard.wait_until_ended(first)
        lab.ask()

    first = lab.ask()
    assert Yard(transport=LosesAnswers("DELETE", meanwhile=replace)).delete("bert").tpu.id == first.id
    assert yard.wait_until_ready("bert").id != first.id


def test_an_extension_whose_answer_is_lost_counts_once(lab, yard):
    before = yard.wait_until_ready(lab.ask()).expires_at
    Yard(transport=LosesAnswers("POST", 2)).extend("bert", "1h")
    assert (yard.extend("bert", "1h").expires_at - before).total_seconds() == 7200


def test_what_is_not_safe_to_repeat_is_sent_once(lab, yard):
    yard.wait_until_ready(lab.ask(queued=True))
    with pytest.raises(errors.OutcomeUnknown, match="may have been made"):
        Yard(transport=LosesAnswers("POST")).act("bert", "reset")
    assert len(lab.events(type="job.requested")) == 1


def test_what_never_arrived_is_sent_again():
    yard = answering(httpx.ConnectError("refused"), httpx.Response(429), httpx.Response(200, json={"a": 1}))
    assert yard.api.call("POST", "/tpus/tpu_1/extend") == {"a": 1}


@pytest.mark.parametrize("status", [502, 504])
def test_a_gateway_error_leaves_the_outcome_unknown(status):
    with pytest.raises(errors.OutcomeUnknown, match=str(status)):
        answering(httpx.Response(status)).act("tpu_1", "reset")


def test_googles_refusal_is_not_taken_for_an_outage(lab, yard):
    lab.cloud.inject("fail", "GenerateServiceIdentity", error="api_disabled")
    with pytest.raises(errors.Refused, match="gcloud services enable"):
        yard.api.call("POST", "/service-identity")


def test_a_service_on_this_machine_is_reached_without_the_proxy(url, monkeypatch):
    monkeypatch.setenv("no_proxy", "")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert list(Yard(patience=0).tpus()) == []


@pytest.mark.parametrize("answer", [httpx.Response(200, html="<p>Hi"), httpx.Response(404, json=[])])
def test_another_kind_of_server_is_named_as_the_cause(answer):
    with pytest.raises(errors.Refused, match="Check the address"):
        answering(answer).get("bert")


def test_waiting_sits_out_a_restart(lab):
    tpu = lab.ready()
    down = [httpx.ConnectError("refused")] * 3
    yard = answering(*down, httpx.Response(200, text=tpu.model_dump_json()))
    assert yard.wait_until_ready(tpu).nodes == tpu.nodes


def test_errors_say_what_to_do(lab, url, yard):
    lab.cloud.stock_out()
    with pytest.raises(errors.TpuUnavailable, match=r"no_capacity.*more zones"):
        yard.wait_until_ready(lab.ask(max_wait="5s"))
    with pytest.raises(errors.Unauthorized, match="tpuyard login"):
        Yard(url, "wrong").get("bert")
    for name in ("../me", "..", "", "bert?x=1"):
        with pytest.raises(errors.NotFound):
            yard.get(name)


def test_lists_follow_their_pages(lab, yard, monkeypatch):
    monkeypatch.setattr("tpuyard.transport.PAGE_SIZE", 2)
    names = [lab.ask(name=f"t{number}").name for number in range(5)]
    assert [tpu.name for tpu in yard.tpus()] == names[::-1]


def test_a_newer_service_is_understood(lab):
    tpu = lab.ready()
    reply = tpu.model_dump(mode="json") | {"state": "hibernating", "colour": "blue"}
    reply["request"] |= {"provisioning_model": "barter", "race": 1000, "priority": 1}
    newer = parse(Tpu, reply)
    assert (newer.state, newer.request.provisioning_model) == ("hibernating", "barter")
    assert (newer.nodes, newer.expires_at, newer.request.ttl) == (tpu.nodes, tpu.expires_at, "4h")


@pytest.mark.parametrize("key", ["build-7\r", "build-7 ", "\udcff"])
def test_a_key_that_no_header_can_hold_is_refused_and_not_taken_for_an_outage(yard, key):
    with pytest.raises(errors.Invalid, match="idempotency key"):
        yard.create("bert", "v6e-8", idempotency_key=key, **WANTED)
