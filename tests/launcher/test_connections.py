"""Crowds of idle and slow clients at a real `tpuyard up`."""

import resource
import socket
from contextlib import ExitStack, contextmanager, suppress

import httpx
import psutil
import pytest

from tests.support.processes import Api, Up, wait_for

pytestmark = pytest.mark.system

MIB = 2**20
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
DOCUMENT = b"GET /openapi.json HTTP/1.1\r\nHost: x\r\n\r\n"
UPLOAD = b"POST /hooks/x HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n"


def up_with_files(folder, soft, hard):
    up = Up(folder / "data")
    up.command = ["sh", "-c", f'ulimit -Sn {soft}; ulimit -Hn {hard}; exec "$@"', "sh", *up.command]
    return up


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(before[0], 8192), before[1]))
    with up_with_files(tmp_path_factory.mktemp("up"), soft=1024, hard=8192) as started:
        yield started
    resource.setrlimit(resource.RLIMIT_NOFILE, before)


@contextmanager
def crowd(up, count, sent):
    """That many clients, which send this and read nothing."""
    with ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(count)]
        for client in clients:
            client.settimeout(10)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            client.connect(("127.0.0.1", httpx.URL(up.url).port))
            with suppress(ConnectionError):
                client.sendall(sent)
        yield clients


def assert_served(up):
    with Api(up.url, up.token) as newcomer:
        assert newcomer.get("/me").json()["name"] == "admin"


@pytest.mark.parametrize(
    ("count", "sent"),
    [
        pytest.param(2000, b"", id="idle"),
        pytest.param(2000, HEALTH, id="kept alive"),
        pytest.param(2000, HEALTH[:-5], id="slow headers"),
        pytest.param(2000, UPLOAD + b"{", id="slow bodies"),
        pytest.param(16, DOCUMENT * 200, id="slow readers"),
    ],
)
def test_a_crowd_leaves_others_served(up, count, sent):
    with crowd(up, count, sent):
        for _ in range(100 if sent.startswith(DOCUMENT) else 1):  # until the system's buffers are full
            assert_served(up)
    assert [line for line in up.logs if line["event"].startswith("web.") or line["level"] == "error"] == []


@pytest.mark.parametrize(
    ("count", "sent"),
    [
        pytest.param(500, UPLOAD + b" " * 999_999, id="unfinished bodies"),
        pytest.param(16, DOCUMENT * 20_000, id="requests in a row"),
    ],
)
def test_what_a_crowd_sends_takes_bounded_memory(up, count, sent):
    before = psutil.Process(up.pid).memory_info().rss
    with crowd(up, count, sent):
        assert_served(up)
        assert psutil.Process(up.pid).memory_info().rss - before < 250 * MIB


def test_short_of_open_files_the_longest_idle_make_room(tmp_path):
    with up_with_files(tmp_path, soft=256, hard=256) as up, crowd(up, 600, b"") as clients:
        assert_served(up)
        assert clients[0].recv(1) == b""
        clients[-1].sendall(HEALTH)
        assert b"200 OK" in clients[-1].recv(100)
        up.api.ask()
        up.api.until("ready")
        wait_for(lambda: "web.too_many_connections" in up.output)
        assert up.stop() == 0
