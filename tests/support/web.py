"""The web application on a `Lab`: in process, or on a loopback port."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from launcher.http import local_url
from launcher.server import server_part
from orchestrator.accounts import sessions, tokens, users
from tests.support.lab import REQUEST
from tpuyard.models.people import NewToken, NewUser
from web.access import SESSION_KEY
from web.app import MAX_BODY, create_app

ADMIN_TOKEN = "the-admin-token-of-the-tests"


class Api:
    """Calls /api/v1 as one user: `api.post("/tpus", body)` as the admin, `api.member.get("/me")`.

    `api.client` is Flask's test client, for every other path.
    """

    def __init__(self, lab, app=None, token=ADMIN_TOKEN):
        self.lab, self.app, self.token = lab, app or make_app(lab), token
        self.client = self.app.test_client()
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._users = {}

    def user(self, name, role="member", **limits):
        """The same calls as that user, who is made at first use."""
        if name not in self._users:
            self.lab.do(users.create, NewUser(name=name, role=role, **limits))
            token = self.lab.do(tokens.issue, NewToken(name="tests", user=name)).token
            self._users[name] = Api(self.lab, self.app, token)
        return self._users[name]

    @property
    def admin(self):
        return self

    @property
    def member(self):
        return self.user("member")

    @property
    def viewer(self):
        return self.user("viewer", "viewer")

    @property
    def nobody(self):
        return Api(self.lab, self.app, None)

    def browser(self):
        """A test client that has this user's session cookie."""
        client = self.app.test_client()
        if self.token:
            with client.session_transaction() as session:
                session[SESSION_KEY] = self.lab.do(lambda tx, _: sessions.start_with_token(tx, self.token))
        return client

    def call(self, method, path, json=None, headers=None, **options):
        body = {} if json is None else {"json": json}
        headers = self.headers | (headers or {})
        return self.client.open(f"/api/v1{path}", method=method, headers=headers, **body, **options)

    def get(self, path, **query):
        return self.call("GET", path, query_string=query or None)

    def post(self, path, json=None, **options):
        return self.call("POST", path, json, **options)

    def put(self, path, json=None, **options):
        return self.call("PUT", path, json, **options)

    def patch(self, path, json=None, **options):
        return self.call("PATCH", path, json, **options)

    def delete(self, path, **options):
        return self.call("DELETE", path, **options)

    def ask(self, key=None, **fields):
        return self.post("/tpus", REQUEST | fields, headers=key and {"Idempotency-Key": key})

    def items(self, path, **query):
        reply = self.get(path, **query)
        assert reply.status_code == 200, reply.text
        return reply.json["items"]


def make_app(lab):
    tokens.ensure_admin(lab.context, ADMIN_TOKEN)
    return create_app(lab.context)


@contextmanager
def serving(lab, app=None, pause=0.02):
    """Yields the address of the app, which takes `ADMIN_TOKEN`.

    Meanwhile a thread steps the lab's time, resting `pause` seconds between steps; None holds time still.
    """
    listener, done = socket.create_server(("127.0.0.1", 0)), threading.Event()
    url, server = local_url(listener), server_part(app or make_app(lab), listener, MAX_BODY)

    def keep_time():
        while not done.wait(pause):
            lab.step()

    threads = [threading.Thread(target=target, daemon=True) for target in (server.run, keep_time)]
    for thread in threads:
        thread.start()
    try:
        yield url
    finally:
        done.set()
        server.stop()
        for thread in threads:
            thread.join(10)


def refused(reply, status):
    """Checks that a reply is a problem of that status, and returns its detail."""
    assert (reply.status_code, reply.mimetype) == (status, "application/problem+json"), reply.text
    assert reply.json["status"] == status
    return reply.json["detail"]


def every_page(api, path, limit, **query):
    """The items of a list, read in pages of that size."""
    items, cursor = [], ""
    while cursor is not None:
        page = api.get(path, limit=limit, cursor=cursor, **query).json
        assert len(page["items"]) == limit or (page["next"] is None and len(page["items"]) < limit)
        items, cursor = items + page["items"], page["next"]
    return items


def at_once(api, count, call):
    """Runs `call(api, index)` on that many threads, released together. Returns the replies."""
    barrier = threading.Barrier(count)

    def run(index):
        own = Api(api.lab, api.app, api.token)
        barrier.wait()
        return call(own, index)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))
