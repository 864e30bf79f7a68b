"""The backstop's tasks delete by name, with no get, even while the service is down. Each hit is judged."""

from datetime import timedelta
from typing import NamedTuple

from emulator import routes
from emulator.errors import known
from tests.simulation.broken import NO_LEAK, NO_WRONG_DELETE, Broken
from tests.simulation.reasons import HOUR, max_wait_of, seconds
from tests.simulation.truth import names_of, short, tpu_in, variants_of

GRACE = 2 * HOUR  # shorter than the longest outage
SETTINGS = {
    "backstop_queue": "projects/demo/locations/us-east5/queues/tpuyard",
    "backstop_account": "backstop@demo.iam.gserviceaccount.com",
    "backstop_grace": timedelta(seconds=GRACE),
}
_GUARDED = """SELECT attempts.id, unixepoch(expires_at) FROM attempts JOIN tpus ON tpus.id = tpu_id
    WHERE phase = 'live' AND NOT adopted AND expires_at IS NOT NULL"""


class Task(NamedTuple):
    target: str  # the full name that it deletes
    call: object  # that made it


class Backstop:
    def __init__(self, simulation):
        self.simulation, self.truth, self.ownership = simulation, simulation.truth, simulation.ownership
        # A step of the clock is nothing beside the default grace, and would be half of this one.
        self.is_on = "clock steps" not in simulation.kinds and simulation.faults.strikes("backstop")
        self._tasks = {}
        self._missed = set()  # tasks that our delete did not find
        self._troubled = set()  # names for which a call to Cloud Tasks has failed
        self._wrong_since = {}  # by name
        self.truth.on_task = self._runs

    def carry(self, method, http, timeout):
        """A call to Cloud Tasks. It meets the same faults as others."""
        simulation = self.simulation
        call = simulation.wire.begin(method)
        if method == "CreateTask":
            task = http.body["task"]
            target = "projects/" + task["httpRequest"]["url"].partition("/projects/")[2].partition("?")[0]
            self._tasks.setdefault(task["name"], Task(target, call))
            simulation.count((method, target))
        self.ownership.look()
        before = simulation.cloud.tasks() if method == "DeleteTask" else []
        if simulation.faults.before_task_call(method):
            simulation.loop.sleep(timeout)
            answer = routes.refusal(known("timeout"))
        else:
            answer = routes.respond(simulation.cloud, http)
        if method == "CreateTask":
            simulation.note(f"{method} for {short(target)} at {task['scheduleTime']}: {answer[0]}")
            call.is_doubtful = answer[0] != 200
            self._troubled |= {target} if call.is_doubtful else set()
        elif task := self._tasks.get(name := http.path.removeprefix("/v2/")):
            simulation.count((method, task.target))
            if method == "DeleteTask" and not any(each.name == name for each in before):
                self._missed.add(name)
            self._troubled |= {task.target} if answer[0] not in (200, 404) else set()
            simulation.note(f"{method} for {short(task.target)}: {answer[0]}")
        simulation.wire.hand_back(call)
        return answer

    def _runs(self, task_name, at):
        target, call = self._tasks[task_name]
        if not (life := self.truth.lives.get(target)):
            return
        simulation, ownership = self.simulation, self.ownership
        simulation.note(f"the backstop deletes {short(target)}", "google", at)
        simulation.done["backstop"] += 1
        attempt = ownership.attempts[ownership.maker_of[target]]
        story = self.truth.stories[attempt["tpu_id"]]
        # Its create may have landed after we had deleted that name, and then only the next sweep can find it.
        in_doubt = (call.is_doubtful or not call.was_heard()) and task_name in self._missed
        if life.owner != attempt["id"] and attempt["outcome"] != "released":
            ownership.limits["a task outlived its resource, and hit another of that name"] += 1
        elif attempt["phase"] in ("removing", "closed") and attempt["outcome"] != "released":
            return
        elif attempt["outcome"] != "released" and at >= self.due_at(attempt["tpu_id"]):
            story.backstop_ran = True
            return
        elif in_doubt:
            ownership.limits["a task landed after its delete, and ran before the next sweep"] += 1
        elif attempt["outcome"] != "released" and self._could_not_move(target, story.lengthened_at, at):
            ownership.limits["an extension's task could not be moved within an hour"] += 1
        else:
            raise Broken(NO_WRONG_DELETE, f"the backstop hit {short(target)} before its time", tpu_in(target))
        story.backstop_ran = True
        self.truth.deleted_outside[target] = at
        self.truth.died.add(target)

    def _could_not_move(self, target, lengthened_at, at):
        """A task that is less than an hour away must go before an extension is answered."""
        was_far = lengthened_at and lengthened_at <= at - HOUR + self.simulation.slack
        return was_far and (target in self._troubled or self.simulation.upset_until > lengthened_at)

    def due_at(self, tpu_id):
        """The earliest time at which the backstop may end the TPU."""
        simulation, story = self.simulation, self.truth.stories[tpu_id]
        request = simulation.promises.requests[tpu_id]
        if not self.is_on or story.adopted_at or request["ttl"] == "never":
            return float("inf")
        ready = min(
            filter(None, map(self.truth.first_ready.get, simulation.promises.names[tpu_id])), default=None
        )
        latest_ready = story.asked_at + max_wait_of(request) + 3 * HOUR
        began = story.reused_at or min(ready or latest_ready, latest_ready) + story.extended_by
        if any(each["provisioning_model"] == "flex_start" for each in variants_of(request)):
            births = filter(None, map(self.truth.first_built.get, simulation.promises.names[tpu_id]))
            began = min([began, *births])  # Google may count its run from there
        return began + seconds(request["ttl"]) + GRACE - simulation.slack

    def check(self):
        """While nothing hinders the service, a task is soon put right. Later its TPU would have ended."""
        simulation = self.simulation
        wrong = {name: problem for name, problem in self.problems() if name not in self._troubled}
        self._wrong_since = {name: self._wrong_since.get(name, simulation.now) for name in wrong}
        patience = 4 * simulation.poll + self.ownership.lease + simulation.slack
        for name, since in self._wrong_since.items():
            if simulation.now > max(since, simulation.upset_until) + patience:
                raise wrong[name]

    def problems(self):
        """Whatever expires has its task at the end of its grace, and what has ended has none."""
        if not self.is_on:
            return
        simulation, attempts = self.simulation, self.ownership.attempts
        latest_first = sorted(simulation.cloud.tasks(), key=lambda task: -task.at)
        due = {self._tasks[task.name].target: task.at for task in latest_first}
        for attempt_id, expires_at in simulation.database.rows(_GUARDED):
            name = names_of(attempts[attempt_id])[0]
            if due.get(name, float("inf")) > expires_at + GRACE + 1:
                yield name, Broken(NO_LEAK, f"{short(name)} has no task for its expiry", tpu_in(name))
            elif due[name] < self.due_at(attempts[attempt_id]["tpu_id"]):
                yield name, Broken(NO_WRONG_DELETE, f"{short(name)} has a task before its time", tpu_in(name))
        for name in due:
            maker = attempts.get(self.ownership.maker_of.get(name))
            if maker and maker["phase"] == "closed":
                yield name, Broken(NO_WRONG_DELETE, f"a task is left for {short(name)}", tpu_in(name))

    def leftover(self):
        """Once every TPU has ended, no task is left, not even for a slice's parts."""
        for task in self.simulation.cloud.tasks():
            name = self._tasks[task.name].target
            return Broken(NO_WRONG_DELETE, f"a task is left for {short(name)}", tpu_in(name))
        return None
