"""Cloud Tasks. Every queue exists, and a task's DELETE goes to this emulator, never to the network."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from emulator import protos
from emulator.errors import ApiError
from emulator.faults import Fault, Faulty
from emulator.http import Json
from emulator.records import Task, UsedName
from emulator.state import State

DAY = 24 * 3600
FURTHEST = 30 * DAY
NAME_BLOCKED = DAY
MOST_TRIES, FIRST_RETRY, LONGEST_RETRY = 100, 60, 900  # Those of the queue that deploy/install.sh makes.
PAGE = 1000

_TARGET = re.compile(r"https://(tpu|compute)\.googleapis\.com/.+")


@dataclass
class TaskCall(Faulty):
    method: str
    queue: str
    id: str
    query: dict[str, str]
    body: Json
    fault: Fault | None = None
    error: ApiError | None = None  # The fault's.

    @property
    def name(self) -> str:
        return f"{self.queue}/tasks/{self.id}" if self.id else self.queue


def _create(state: State, call: TaskCall) -> Json:
    try:
        asked = call.body["task"]
        http, name = asked["httpRequest"], asked.get("name") or f"{call.queue}/tasks/{state.serial()}"
        when = asked.get("scheduleTime")
        at = max(datetime.fromisoformat(when).timestamp(), state.now) if when else state.now
        account = http.get("oauthToken", {}).get("serviceAccountEmail", "")
        is_named = re.fullmatch(re.escape(call.queue) + r"/tasks/[A-Za-z0-9_-]{1,500}", name)
        is_delete = http.get("httpMethod") == "DELETE" and _TARGET.fullmatch(http["url"])
    except (KeyError, TypeError, ValueError, AttributeError) as error:  # Bodies are plain JSON, of any shape.
        raise ApiError("INVALID_ARGUMENT", f"Invalid JSON payload received. {error!r}"[:300]) from error
    if not is_named:
        raise ApiError("INVALID_ARGUMENT", "The task's name must be that of its queue, /tasks/ and an id.")
    if not is_delete:
        raise ApiError("UNIMPLEMENTED", "The emulator's tasks can only DELETE in its own APIs.")
    if at > state.now + FURTHEST:
        raise ApiError("INVALID_ARGUMENT", "The schedule time must be no more than 720h in the future.")
    if name in state.tasks.by_name or _used(name) in state.used_names.by_name:
        raise ApiError("ALREADY_EXISTS", "Requested entity already exists")
    task = Task(name=name, url=http["url"], account=account, at=at)
    state.add(task)
    state.at(at, "run_task", task)
    return _view(task)


def _delete(state: State, call: TaskCall) -> Json:
    _remove(state, state.tasks.find(call.name))
    return {}


def _list(state: State, call: TaskCall) -> Json:
    found = state.tasks.under(f"{call.queue}/tasks/", call.query.get("pageToken", ""), PAGE)
    page: Json = {"tasks": list(map(_view, found))} if found else {}
    return page | ({"nextPageToken": found[-1].name} if len(found) == PAGE else {})


METHODS: dict[str, tuple[str, str, Callable[[State, TaskCall], Json]]] = {
    "GetQueue": ("GET", "", lambda state, call: {"name": call.queue, "state": "RUNNING"}),
    "CreateTask": ("POST", "/tasks", _create),
    "ListTasks": ("GET", "/tasks", _list),
    "GetTask": ("GET", "/tasks/<id>", lambda state, call: _view(state.tasks.find(call.name))),
    "DeleteTask": ("DELETE", "/tasks/<id>", _delete),
}
"""The verb, what follows the queue in the path, and the handler."""


def execute(state: State, call: TaskCall) -> Json:
    return METHODS[call.method][2](state, call)


def run(delete: Callable[[State, str], None], state: State, task: Task) -> None:
    """Sends the task's call. Any refusal is retried, a 404 too."""
    state.note("RunTask", task.name)
    task.tries += 1
    try:
        if not task.account:
            raise ApiError("UNAUTHENTICATED", "The task has no token.")
        delete(state, task.url)
    except ApiError:
        if task.tries < MOST_TRIES:
            task.at = state.now + min(FIRST_RETRY * 2 ** (task.tries - 1), LONGEST_RETRY)
            state.at(task.at, "run_task", task)
            return
    _remove(state, task)


def _remove(state: State, task: Task) -> None:
    state.remove(task)
    used = UsedName(name=_used(task.name))
    state.add(used)
    state.at(state.now + NAME_BLOCKED, "forget", used)


def _used(name: str) -> str:
    return f"used/{name}"


def _view(task: Task) -> Json:
    token = {"oauthToken": {"serviceAccountEmail": task.account}} if task.account else {}
    return {
        "name": task.name,
        "scheduleTime": protos.rfc3339(task.at),
        "dispatchCount": task.tries,
        "httpRequest": {"httpMethod": "DELETE", "url": task.url, **token},
    }
