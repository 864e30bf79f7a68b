"""Every case in one list, and what the list leaves out."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from click.testing import CliRunner

from benchmarks.wide import commands, hosts, routes
from benchmarks.wide.tasks import SCHEDULED
from orchestrator.scheduling.tasks import tasks_of
from tests.support.hooks import HOOK, proof, whole
from tests.support.pages import visitor
from tpuyard.cli import main
from tpuyard.models.hooks import Sender
from web.context import API


class Case(NamedTuple):
    group: str
    name: str
    prepare: Callable
    """Takes the scene, and returns what to time. That fails unless it did its work."""


def _call(scene, method, path, body=None, user=None):
    api = scene.api.user(user) if user else scene.api
    path, body = scene.fill([path, body])

    def run():
        reply = api.client.open(path, method=method, json=body, headers=api.headers)
        assert reply.status_code < 300, reply.text

    return run


def _page(scene, method, path, fields=None):
    path, fields = scene.fill([path, fields])
    if method == "GET":
        return partial(scene.browser.get, path, status=[200, 302, 303] if path == "/sign-in" else 200)
    return _post(scene.browser, path, fields)


def _post(browser, path, fields):
    token = browser.get("/users/new").html.select_one("[name=csrf_token]")["value"]
    return partial(browser.post, path, fields | {"csrf_token": token}, status=[200, 303])


def _sign_out(scene):
    return _post(visitor(scene.api), "/sign-out", {})


def _delivery(scene, sender, status, outcome):
    hook, key = scene.hooks[sender], scene.new
    if status == "finished":
        hook.start(key)
    body = json.dumps({"run": key, "status": status}).encode()
    headers = proof(hook.hook, body)

    def run():
        assert hook.send(body, headers)["outcome"] == outcome

    return run


def _command(scene, line):
    words = shlex.split(scene.fill(line))
    typed = json.dumps(whole(HOOK) if line.startswith("hooks") else {})
    environment = {"TPUYARD_URL": scene.url, "TPUYARD_TOKEN": scene.api.token}

    def run():
        result = CliRunner().invoke(main, words, typed, environment, catch_exceptions=False)
        assert result.exit_code in ((0, 1) if line == "alarms" else (0,)), result.output

    return run


def _startup(_):
    program = Path(sys.executable).with_name("tpuyard")
    return partial(subprocess.run, [program, "--help"], check=True, capture_output=True)


def _case(group, name, prepare, *arguments):
    return Case(group, name, lambda scene: prepare(scene, *arguments))


_CALLS = [*((method, API + path, *body) for method, path, *body in routes.API), *routes.MONITORING]

CASES = [
    *(_case("API", " ".join(call[:2]), _call, *call) for call in _CALLS),
    *(
        _case("API", f"POST {API}/tpus {how}", _call, "POST", f"{API}/tpus", body, "user-1")
        for how, body in routes.LIMITED.items()
    ),
    *(Case("API", name, prepare) for name, prepare in hosts.CALLS.items()),
    *(_case("pages", " ".join(page[:2]), _page, *page) for page in routes.PAGES),
    Case("pages", "POST /sign-out", _sign_out),
    *(
        _case("hooks", f"POST /hooks/{sender} {status}", _delivery, sender, status, outcome)
        for sender in Sender
        for status, outcome in [("started", "provisioned"), ("finished", "torn_down")]
    ),
    *(_case("CLI", line, _command, line) for line in commands.COMMANDS),
    Case("CLI", "startup, for --help", _startup),
    *(Case("tasks", name, prepare) for name, prepare in SCHEDULED.items()),
]


def forgotten(app, engine):
    """The routes, commands and tasks that are neither timed nor excused, or are both."""
    router, timed = app.url_map.bind("localhost"), set()
    for case in CASES:
        first, second, *_ = *case.name.split(), ""
        if case.group in ("CLI", "tasks"):
            timed |= {first, f"{first} {second}"}
        else:
            timed.add(f"{first} {router.match(second.partition('?')[0], first, return_rule=True)[0]}")
    served = {
        f"{method} {rule}"
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
    }
    untimed = {*served, *_command_names(main), *tasks_of(engine)} - timed
    return sorted(untimed ^ {*routes.EXCUSED, *commands.EXCUSED})


def _command_names(group):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from (f"{name} {inner}" for inner in _command_names(command))
        else:
            yield name
