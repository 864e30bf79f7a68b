import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest
from flask import Flask, request, session

from launcher import http

FORWARDED = {"X-Forwarded-For": "203.0.113.9, 198.51.100.7", "X-Forwarded-Proto": "https"}


@pytest.fixture
def app(monkeypatch):
    app = Flask(__name__)
    app.secret_key = "key"

    @app.get("/")
    def echo():
        session["seen"] = True
        return [request.remote_addr, request.scheme]

    monkeypatch.setattr(http, "create_app", lambda yard: app)
    return app


@contextmanager
def serving(lab):
    listener = socket.create_server(("127.0.0.1", 0))
    client = httpx.Client(base_url=http.local_url(listener), trust_env=False, verify=False)
    part = http.web_part(lab.yard, listener)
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
def test_cookies_are_secure_behind_tls(app, make_lab, url, secure):
    with serving(make_lab(public_url=url)) as client:
        assert ("Secure" in client.get("/").headers["Set-Cookie"]) == secure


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
