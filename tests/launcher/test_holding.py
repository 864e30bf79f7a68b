import time
from concurrent.futures import ThreadPoolExecutor

import httpx
from sqlalchemy.exc import OperationalError

from launcher.server import THREADS
from tests.support.web import serving
from web.access import public
from web.holding import hold


def test_held_requests_take_no_thread_and_end_with_news_time_or_the_server(lab, app):
    versions, calls = {}, []

    def watch(context, keys):
        return dict(versions)

    @app.get("/held/<key>/<float:seconds>")
    @public
    def held(key, seconds):
        calls.append(key)
        hold(watch, key, None, seconds)
        return versions.get(key, "nothing")

    with httpx.Client() as client, ThreadPoolExecutor(2 * THREADS + 1) as pool:
        with serving(lab, app, pause=None) as url:
            waiting = [pool.submit(client.get, f"{url}/held/a/20.0") for _ in range(2 * THREADS)]
            unanswered = pool.submit(client.get, f"{url}/held/b/20.0")
            assert client.get(f"{url}/held/c/0.1").text == "nothing"
            deadline = time.monotonic() + 5
            while len(calls) < 2 * THREADS + 2 and time.monotonic() < deadline:
                time.sleep(0.01)
            assert not any(reply.done() for reply in waiting)
            versions["a"] = "news"
            assert {reply.result().text for reply in waiting} == {"news"}
        assert unanswered.result().text == "nothing"


def test_a_database_outage_ends_a_held_request_without_a_traceback(lab, app):
    def watch(context, keys):
        raise OperationalError("SELECT", None, Exception("the server closed the connection"))

    @app.get("/held")
    @public
    def held():
        hold(watch, "key", None, 60)
        return "nothing"

    with serving(lab, app, pause=None) as url:
        assert httpx.get(f"{url}/held", trust_env=False, timeout=10).text == "nothing"
