from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.model.errors import Conflict, Invalid
from orchestrator.tpus import commands


def test_a_request_sent_many_times_at_once_makes_one_tpu(lab):
    with ThreadPoolExecutor(8) as pool:
        assert len({tpu.id for tpu in pool.map(lambda _: lab.ask(key="once"), range(8))}) == 1
    lab.until("ready")
    lab.delete()
    lab.until("deleted")
    assert (lab.cloud.calls()["CreateNode"], lab.hardware()) == (1, [])
    assert lab.ask(key="once").state == "deleted"


def test_a_key_cannot_serve_another_request(lab):
    lab.ask(key="once")
    with pytest.raises(Invalid, match="different request"):
        lab.ask(key="once", ttl="5h")


def test_a_refused_request_does_not_use_up_its_key(lab):
    lab.ask()
    with pytest.raises(Conflict, match="has not ended"):
        lab.ask(key="once")
    lab.delete()
    lab.work()
    assert lab.ask(key="once").id == lab.tpu("bert").id


def test_a_repeat_gets_the_first_answer_after_the_defaults_have_changed(api):
    def ask():
        return api.member.post("/tpus", {"name": "bert"}, headers={"Idempotency-Key": "once"})

    api.put("/defaults", {"accelerator_type": "v6e-8", "zones": ["us-east5-b"], "ttl": "1h"})
    first = ask().json
    api.put("/defaults", {"zones": None, "max_chips": 0})
    again = ask()
    assert again.status_code == 202
    assert (again.json["tpu"]["id"], again.json["job"]["id"]) == (first["tpu"]["id"], first["job"]["id"])


def test_a_repeated_extension_is_not_refused_once_the_tpu_is_ending(lab):
    lab.ready()
    first = lab.do(commands.extend, "bert", "1h", "once")
    lab.delete()
    assert lab.do(commands.extend, "bert", "1h", "once").expires_at == first.expires_at
    with pytest.raises(Conflict, match="deleting"):
        lab.do(commands.extend, "bert", "1h", "another")
