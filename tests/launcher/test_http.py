import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from queue import SimpleQueue

import httpx
import pytest
from flask import Flask, request

from launcher import http, parts
from orchestrator.db.tables.installation import Part
from orchestrator.ops import liveness
from tests.support.servers import wait_for

FORWARDED = {"X-Forwarded-For": "203.0.113.9, 198.51.100.7", "X-Forwarded-Proto": "https"}


@pytest.fixture
def app(monkeypatch):
    app = Flask(__name__)

    @app.get("/")
    def echo():
        return [request.remote_addr, request.scheme]

    @app.route("/mirror/<path:path>", methods=["GET", "POST"])
    def mirror(path):
        return {"path": path, "query": request.args, "body": request.get_data(as_text=True)}

    monkeypatch.setattr(http, "create_app", lambda context: app)
    return app


@contextmanager
def serving(lab):
    listener = socket.create_server(("127.0.0.1", 0))
    client = httpx.Client(base_url=http.local_url(listener), trust_env=False, verify=False)
    part = http.web_part(lab.context, listener)
    thread = threading.Thread(target=part.run, daemon=True)
    thread.start()
    with client:
        yield client
    part.stop()
    thread.join(30)
    assert not thread.is_alive()


@pytest.mark.parametrize(
    ("settings", "seen"),
    [
        ({}, ["127.0.0.1", "http"]),
        ({"trusted_proxy": "10.0.0.1"}, ["127.0.0.1", "http"]),
        ({"trusted_proxy": "127.0.0.1"}, ["198.51.100.7", "https"]),
        ({"trusted_proxy": "*", "proxy_hops": 2}, ["203.0.113.9", "https"]),
    ],
)
def test_forwarded_headers_count_only_from_the_trusted_proxy(app, make_lab, settings, seen):
    with serving(make_lab(**settings)) as client:
        assert client.get("/", headers=FORWARDED).json() == seen


@pytest.mark.parametrize(("url", "secure"), [("https://tpus.example", True), (None, False)])
def test_cookies_are_secure_behind_tls(make_lab, url, secure):
    with serving(make_lab(public_url=url)) as client:
        assert ("Secure" in client.get("/sign-in").headers["Set-Cookie"]) == secure


def test_a_request_under_way_is_answered_before_the_stop(app, lab):
    arrived = threading.Event()

    @app.get("/slow")
    def slow():
        arrived.set()
        threading.Event().wait(0.3)
        return "done"

    with ThreadPoolExecutor() as pool:
        with serving(lab) as client:
            reply = pool.submit(httpx.get, client.base_url.join("/slow"), trust_env=False, verify=False)
            assert arrived.wait(30)
        assert reply.result().text == "done"


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=30)


def test_the_trusted_proxy_names_the_host_and_an_underscore_does_not_pass_for_a_hyphen(app, make_lab):
    app.get("/host")(lambda: [request.host, request.remote_addr])
    headers = {"X-Forwarded-Host": "tpus.example", "X_Forwarded_For": "203.0.113.9"}
    with serving(make_lab(trusted_proxy="127.0.0.1")) as client:
        assert client.get("/host", headers=headers).json() == ["tpus.example", "127.0.0.1"]


def test_the_scheme_is_that_of_the_public_address(app, make_lab):
    with serving(make_lab(public_url="https://tpus.example")) as client:
        assert client.get("/").json()[1] == "https"


@pytest.mark.parametrize(
    "headers",
    [
        pytest.param({}, id="plain"),
        pytest.param({"Connection": "Upgrade", "Upgrade": "h2c"}, id="as Java's client sends it"),
        pytest.param({"Content-Encoding": "gzip"}, id="never unpacked"),
        pytest.param({"Cookie": "a=" + "b" * 20_000}, id="a long header"),
    ],
)
@pytest.mark.parametrize("chunked", [False, True])
def test_a_request_reaches_the_app_as_it_was_sent(app, lab, headers, chunked):
    with serving(lab) as client:
        for _ in range(2):
            body = iter([b"one ", b"two"]) if chunked else b"one two"
            reply = client.post("/mirror/é %2541?q=a%26b+é", content=body, headers=headers)
            assert reply.json() == {"path": "é %41", "query": {"q": "a&b é"}, "body": "one two"}


def test_head_gives_the_length_and_no_body(app, lab):
    with serving(lab) as client:
        assert int(client.head("/").headers["Content-Length"]) == len(client.get("/").content)


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"Content-Length: 2\r\nExpect: 100-continue\r\n\r\n", b"100"),
        (b"Content-Length: 70000000\r\n\r\n", b"413"),
        (b"Authorization: Bearer hush\x00\r\n\r\n", b"400"),
        (b"Transfer-Encoding: chunked\r\n\r\nhush\r\n", b"400"),
    ],
)
def test_what_the_server_answers_by_itself(app, lab, caplog, sent, status):
    with serving(lab) as client, connect(client) as connection:
        connection.sendall(b"POST /mirror/x HTTP/1.1\r\nHost: x\r\n" + sent)
        assert connection.recv(100).split()[1] == status
    assert caplog.text == ""


def test_a_body_that_is_still_arriving_is_answered_before_the_stop(app, lab):
    def send_the_rest(connection):
        with connection:
            threading.Event().wait(0.3)
            connection.sendall(b"late")
            return connection.makefile("rb").read()

    with ThreadPoolExecutor() as pool:
        with serving(lab) as client:
            connection = connect(client)
            head = b"POST /mirror/x HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\nExpect: 100-continue\r\n\r\n"
            connection.sendall(head)
            assert b"Continue" in connection.recv(100)
            reply = pool.submit(send_the_rest, connection)
        assert b'"late"' in reply.result()


def test_a_body_that_never_ends_is_given_up_on(app, lab, monkeypatch):
    monkeypatch.setattr("launcher.wsgi.BODY_SECONDS", 0.05)
    with serving(lab) as client, connect(client) as connection:
        connection.sendall(b"POST /mirror/x HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n\r\n")
        assert b" 408 " in connection.makefile("rb").read()


def test_no_request_is_begun_during_the_stop(app, lab):
    arrived, connected, done = threading.Event(), threading.Event(), threading.Event()
    app.get("/slow")(lambda: [arrived.set(), done.wait(30)])

    def ask_until_refused(url):
        with httpx.Client(trust_env=False, verify=False) as other:
            other.get(url)
            connected.set()
            try:
                return wait_for(lambda: other.get(url).status_code == 503)
            finally:
                done.set()

    with ThreadPoolExecutor() as pool:
        with serving(lab) as client:
            slow = pool.submit(httpx.get, client.base_url.join("/slow"), trust_env=False, verify=False)
            refused = pool.submit(ask_until_refused, client.base_url)
            assert arrived.wait(30) and connected.wait(30)
        assert refused.result() and slow.result().status_code == 200


def test_what_has_been_answered_takes_no_room(app, lab, monkeypatch):
    monkeypatch.setattr("launcher.server.MOST_BUFFERED", 20_000)
    with serving(lab) as client:
        replies = [client.post("/mirror/x", content=b"x" * 5000) for _ in range(200)]
        assert len({id(reply.extensions["network_stream"]) for reply in replies}) == 1


def test_the_web_part_counts_as_up_only_while_it_answers(app, make_lab):
    lab, statuses = make_lab(poll_interval="0.05s"), SimpleQueue()
    app.get("/healthz")(lambda: ("", statuses.get(timeout=30)))

    def beat_at():
        with lab.context.database.read() as connection:
            return liveness.last_beats(connection).get(Part.WEB)

    with serving(lab) as client:
        before = beat_at()
        later = lab.context.clock() + timedelta(seconds=1)
        check = parts.liveness_check(replace(lab.context, clock=lambda: later), str(client.base_url))
        thread = threading.Thread(target=check.run, daemon=True)
        thread.start()
        statuses.put(503)
        statuses.put(503)
        wait_for(statuses.empty)
        assert beat_at() == before
        statuses.put(200)
        wait_for(lambda: beat_at() == later)
        check.stop()
        statuses.put(200)
        thread.join(30)
