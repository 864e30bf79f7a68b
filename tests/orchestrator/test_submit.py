from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator.refusals import Conflict, Invalid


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
