import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import pytest
from pydantic import ValidationError
from standardwebhooks import WebhookVerificationError

from orchestrator.callbacks import send
from orchestrator.callbacks.send import THREADS_PER_RECEIVER, retry_callbacks, send_callbacks
from orchestrator.settings import Settings
from orchestrator.tpus import outbox
from orchestrator.tpus.unit_of_work import unit_of_work
from tests.support.hooks import SECRET
from tests.support.lab import VirtualClock
from tests.support.receiver import Receiver
from tests.support.servers import wait_for


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def lab(make_lab):
    return make_lab(callback_allow="127.0.0.1/32")


def ended(lab, url, name="bert"):
    """Makes a TPU that ends before it has hardware, and so has one callback waiting."""
    lab.ask(name=name, callback_url=url)
    lab.delete(name)
    lab.work()


def host(receiver):
    return f"127.0.0.1:{receiver.port}"


def test_the_manuals_receiver_verifies_a_callback(make_lab, receiver, monkeypatch):
    monkeypatch.setattr(VirtualClock, "__init__", lambda clock: setattr(clock, "now", datetime.now(UTC)))
    lab = make_lab(callback_allow="127.0.0.1/32", callback_secret=SECRET)
    example = {}
    manual = (Path(__file__).parents[3] / "docs/callbacks.md").read_text()
    exec(re.search("```python\n(.*?)```", manual, re.S)[1], example)

    tpu = lab.ready(callback_url=receiver.url)
    lab.run_until(lambda: receiver.seen)

    (seen,) = receiver.seen
    assert example["on_callback"](SECRET, seen.headers, seen.body) == tpu.nodes[0].endpoints[0].ip_address
    with pytest.raises(WebhookVerificationError):
        example["on_callback"](lab.context.installation.callback_secret, seen.headers, seen.body)


def test_each_event_goes_once_to_the_tpus_receiver_and_the_fleets(make_lab, receiver):
    lab = make_lab(callback_allow="127.0.0.1/32", notify_url=f"{receiver.url}/fleet")
    lab.ready(callback_url=f"{receiver.url}/hunter2", ttl="20s", metadata={"a": "hunter2"}, command="hunter2")
    lab.until("deleted")
    lab.run("40s")

    for path in ("/fleet", "/hunter2"):
        bodies = [seen.json for seen in receiver.seen if seen.path == path]
        assert [body["type"] for body in bodies] == ["tpu.ready", "tpu.expiring", "run.failed", "tpu.deleted"]
        assert all(
            body["text"].startswith(("admin's bert (v6e-8): ", "admin's run bert ")) for body in bodies
        )
        assert "hunter2" not in str(bodies)


def test_an_alarms_text_holds_no_mention_or_link(make_lab, receiver):
    lab = make_lab(callback_allow="127.0.0.1/32", notify_url=receiver.url)
    with unit_of_work(lab.context) as tx:
        outbox.announce(tx, "alarm.raised", "ada@lab.org:\n<!channel> @everyone [here](https://a.test)")
    lab.step()
    text = receiver.seen[0].json["text"]
    assert text == "ada@lab.org: (!channel) @\u200beveryone (here)(https:\u200b//a.test)"


def test_retries_begin_at_one_poll_interval_double_and_keep_their_id(lab, receiver):
    times = []
    receiver.answer = lambda _: times.append(lab.clock.timestamp()) or (500 if len(times) < 5 else 204)
    ended(lab, receiver.url)
    lab.run("80s")

    waits = [later - earlier for earlier, later in pairwise(times)]
    assert waits == pytest.approx([2, 4, 8, 16], rel=0.25)
    assert len({(seen.headers["webhook-id"], seen.body) for seen in receiver.seen}) == 1


def test_retry_after_is_obeyed(lab, receiver):
    receiver.answer = lambda _: (429, {"Retry-After": 20}, b"")
    ended(lab, receiver.url)
    lab.run("25s")
    assert len(receiver.seen) == 2


def test_after_a_day_the_timeline_says_that_it_was_given_up(lab, receiver):
    receiver.answer = lambda _: 503
    ended(lab, f"{receiver.url}/hunter2")
    for hours, failures in [("23h", 0), ("2h", 1), ("2h", 1)]:
        lab.outage(hours)
        lab.step()
        assert len(lab.events(type="callback.failed")) == failures
    assert len(receiver.seen) == 2
    assert lab.events()[-1].message == "Gave up sending tpu.deleted to callback_url: it answered 503."


def test_by_default_a_private_receiver_is_refused_and_the_timeline_says_why(make_lab, receiver):
    lab = make_lab()
    ended(lab, receiver.url)
    lab.step()
    assert receiver.seen == []
    assert "TPUYARD_CALLBACK_ALLOW" in lab.events(type="callback.failed")[0].message


def test_a_callback_survives_the_death_of_its_worker(lab, receiver, monkeypatch):
    ended(lab, receiver.url)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(send, "post", lambda *_: 1 / 0)
        lab.step()
    lab.run_until(lambda: receiver.seen, within="40s")


def test_a_receiver_that_hangs_holds_few_threads_and_delays_nobody_else(lab, receiver):
    answer = threading.Event()
    with Receiver(lambda _: answer.wait(30) and 200) as slow, ThreadPoolExecutor(8) as threads:
        for number in range(8):
            ended(lab, f"{slow.url}/{number}", f"slow-{number}")
        ended(lab, receiver.url)

        tasks = [threads.submit(send_callbacks, lab.context, host(slow)) for _ in range(8)]
        wait_for(lambda: sum(task.done() for task in tasks) == 8 - THREADS_PER_RECEIVER)
        wait_for(lambda: len(slow.seen) == THREADS_PER_RECEIVER)
        retry_callbacks(lab.context, host(slow))
        send_callbacks(lab.context, host(receiver))
        assert (len(receiver.seen), len(slow.seen)) == (1, THREADS_PER_RECEIVER)

        answer.set()
        for task in tasks:
            task.result()
    assert sorted(seen.path for seen in slow.seen) == [f"/{number}" for number in range(8)]


def test_a_secret_that_cannot_sign_is_refused_at_the_start():
    with pytest.raises(ValidationError, match="whsec_"):
        Settings(project="demo", callback_secret="my password")
