from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from hashlib import sha256

import httpx
import pytest
from sqlalchemy import func, select

from orchestrator.db.tables.logs import log_chunks
from orchestrator.runs import logs, retention, uploads
from tests.support.lab import REQUEST
from tests.support.web import refused, serving
from tpuyard import Yard


@pytest.fixture
def lab(make_lab):
    return make_lab(host_url="https://yard.example")


def ask(api, **fields):
    reply = api.post("/runs", REQUEST | {"command": "train"} | fields)
    assert reply.status_code == 202, reply.text
    return reply.json["items"][0]["id"]


def say(lab, run_id, offset, data):
    with lab.context.transaction() as tx:
        logs.append(tx, run_id, 1, 0, offset, data)


def upload(api, data):
    digest = sha256(data).hexdigest()
    return digest, api.put(f"/uploads/{digest}?size={len(data)}", data=data)


def is_kept(lab, digest):
    with lab.context.database.read() as connection:
        return uploads.piece(connection, "admin", digest, 0) != b""


def test_only_the_owner_and_admins_read_a_log(lab, api):
    say(lab, ask(api.member), 0, b"private\n")
    for reader in (api.member, api):
        assert reader.items("/runs/bert/log") == [{"try": 1, "worker": 0, "text": "private\n", "note": False}]
    for other in (api.viewer, api.user("other")):
        assert "only to its owner" in refused(other.get("/runs/bert/log"), 403)
        page = other.browser().get("/runs/bert")
        assert page.status_code == 200 and "private" not in page.text and "train" not in page.text


@pytest.mark.parametrize("news", ["output", "end"])
def test_a_follower_is_held_until_there_is_news(lab, api, news):
    run_id = ask(api)
    with serving(lab, api.app, pause=None) as url, ThreadPoolExecutor() as pool:
        reply = pool.submit(httpx.get, f"{url}/api/v1/runs/bert/log?wait=20", headers=api.headers)
        with pytest.raises(TimeoutError):
            reply.result(0.2)
        say(lab, run_id, 0, b"hi") if news == "output" else api.delete("/runs/bert")
        page = reply.result(3).json()
    assert page["items"] if news == "output" else page["run"]["ended_at"]


def test_a_follower_loses_and_repeats_nothing_when_answers_get_lost(lab, api, monkeypatch):
    monkeypatch.setattr("tpuyard.transport.FIRST_PAUSE", 0)
    run_id, output, calls = ask(api), b"one\ntwo\nthree", iter(range(1000))

    class Flaky(httpx.WSGITransport):
        def handle_request(self, request):
            reply, call = super().handle_request(request), next(calls)
            say(lab, run_id, 0, output[:call]) if call <= len(output) else api.delete("/runs/bert")
            if call % 5:
                raise httpx.ReadError("The service has restarted.")
            return reply

    yard = Yard("http://localhost", api.token, patience=0, transport=Flaky(app=api.app))
    assert list(yard.logs("bert", follow=True)) == ["one", "two", "three"]


def test_logs_and_uploads_go_after_their_retention_unless_a_run_needs_them(lab, api):
    (needed, _), (spare, _) = upload(api, b"needed"), upload(api, b"spare")
    for run_id in (ask(api, name="going", workdir=needed), ask(api, name="over")):
        say(lab, run_id, 0, b"text")
    api.delete("/runs/over")
    lab.clock.now += timedelta(days=6)
    retention.prune(lab.context)
    assert is_kept(lab, spare) and api.items("/runs/over/log")[0]["text"] == "text"
    lab.clock.now += timedelta(days=25)
    lab.run_task("run_periodic", "prune")
    assert is_kept(lab, needed) and not is_kept(lab, spare)
    assert api.items("/runs/going/log")[0]["text"] == "text"
    assert "kept for 30d" in api.items("/runs/over/log")[0]["text"]
    with lab.context.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(log_chunks)) == 1


def test_old_uploads_make_room_unless_a_run_needs_them(lab, api, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_PER_OWNER", 12)
    (needed, _), (spare, _) = upload(api, b"needed"), upload(api, b"spare")
    ask(api, workdir=needed)
    assert "Upload less" in refused(upload(api, b"new")[1], 409)
    lab.clock.now += timedelta(hours=1)
    assert is_kept(lab, upload(api, b"new")[0]) and is_kept(lab, needed) and not is_kept(lab, spare)
