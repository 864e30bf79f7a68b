import socket
import ssl
import time

import pytest

from orchestrator.callbacks import post as module
from orchestrator.callbacks.post import post
from orchestrator.settings import Settings
from tests.support.certificates import self_signed
from tests.support.receiver import Receiver


def send(url, allow="127.0.0.0/8", **settings):
    return post(url, "{}", {}, Settings(project="demo", callback_allow=allow, **settings))


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def resolve(monkeypatch):
    """Sets what the next look-ups of any name give, one list each."""

    def script(*answers):
        left = list(answers)
        entry = (socket.AF_INET, socket.SOCK_STREAM, 6, "")
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(*entry, (ip, 0)) for ip in left.pop(0)])

    return script


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
def test_a_private_address_is_never_called(receiver, host):
    miss = send(f"http://{host}:{receiver.port}", allow="")
    assert (miss.final, receiver.seen) == (True, [])
    assert "not public" in miss.cause


def test_a_name_is_looked_up_once_and_only_its_allowed_addresses_are_tried(receiver, resolve):
    resolve(["127.0.0.1"])
    assert send(f"http://chat.test:{receiver.port}/in?a=1") is None
    assert (receiver.seen[0].headers["host"], receiver.seen[0].path) == (
        f"chat.test:{receiver.port}",
        "/in?a=1",
    )

    resolve(["127.0.0.1", "127.0.0.2"])
    assert send(f"http://chat.test:{receiver.port}", allow="127.0.0.2/32").cause == "the connection failed"
    assert len(receiver.seen) == 1


def test_the_next_address_is_tried_when_one_is_down(receiver, resolve):
    resolve(["127.0.0.2", "127.0.0.1"])
    assert send(f"http://chat.test:{receiver.port}") is None


def test_a_name_that_cannot_be_called_is_given_up_on(resolve):
    resolve(["127.0.0.1"])
    miss = send("http://xn--ls8h.test")
    assert (miss.cause, miss.final) == ("its URL is not valid", True)


def test_a_redirect_is_not_followed(receiver):
    receiver.answer = lambda _: (307, {"Location": f"{receiver.url}/elsewhere"}, b"")
    assert send(receiver.url).cause == "it answered 307"
    assert len(receiver.seen) == 1


def test_proxy_variables_are_ignored(receiver, monkeypatch):
    with Receiver() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        assert send(receiver.url) is None
        assert proxy.seen == []


def test_a_password_in_the_url_is_sent_and_the_url_is_not_logged(receiver, caplog):
    caplog.set_level("INFO")
    assert send(f"http://ada:hunter2@127.0.0.1:{receiver.port}/hunter2") is None
    assert receiver.seen[0].headers["authorization"] == "Basic YWRhOmh1bnRlcjI="
    assert "hunter2" not in caplog.text


def test_a_receiver_that_trickles_is_cut_off(receiver):
    def trickle(_):
        yield b"HTTP/1.0 200 -\r\nSlow: "
        for _ in range(500):
            time.sleep(0.02)
            yield b"z"
        yield b"\r\n\r\n"

    receiver.answer = trickle
    assert send(receiver.url, call_timeout="0.3s").cause == "it did not answer within 0.3 seconds"


def test_the_certificate_must_be_for_the_urls_name(tmp_path, monkeypatch, resolve):
    (tmp_path / "both.pem").write_text("".join(self_signed("chat.test")))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "both.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "both.pem"))
    monkeypatch.setattr(module, "_trust", module._trust.__wrapped__)
    resolve(["127.0.0.1"], ["127.0.0.1"])

    with Receiver(tls=tls) as receiver:
        assert send(f"https://chat.test:{receiver.port}") is None
        assert send(f"https://other.test:{receiver.port}").cause == "its certificate is not trusted"
        assert len(receiver.seen) == 1
