"""The five promises, checked against the truth after every commit and every call."""

import json
from collections import Counter, defaultdict

from greenlet import getcurrent

from tests.simulation.truth import names_of, seconds, short
from tpuyard.models.fields import span

STORED, SINGLE, NO_LEAK, NO_WRONG_DELETE, EXPLAINED = (
    "Accepted means stored",
    "No duplicates",
    "No leaks",
    "No wrong deletes",
    "Always an explanation",
)
_TPU = """SELECT id, name, state, reason, message, next_try_at, ending, ended_at, last_answer
    FROM tpus WHERE id = ?"""
_ATTEMPTS = """SELECT id, tpu_id, project, zone, kind, name, node_names, phase, outcome, uid, operation_id,
    sent_at, last_answer, adopted, seen IS NOT NULL AS seen FROM attempts WHERE tpu_id = ? ORDER BY id"""


class Broken(BaseException):
    """Not an `Exception`, so that the service cannot swallow it."""

    def __init__(self, promise, what, about=""):
        super().__init__(f"{promise}: {what}")
        self.promise, self.about = promise, about


class Promises:
    def __init__(self, simulation):
        self.simulation, self.truth, self.rows = simulation, simulation.truth, simulation.database.rows
        self.tpus, self.attempts, self.requests = {}, {}, {}
        self.attempt_of = {}  # by the full name of a resource
        self.names = defaultdict(list)  # of all that a TPU has asked for
        self.create_sent_at = {}
        self.landed_late = set()
        self.ever_seen = set()  # ids of attempts
        self.limits = Counter()  # how often a run met each stated limit

    def require(self, condition, promise, tpu, what):
        if not condition:
            raise Broken(promise, f"{tpu['name']} {what}", tpu["name"])

    def holder(self, name):
        """The id of the attempt to which the resource belongs, if it exists and is ours."""
        if name not in self.truth.states or name in self.truth.strangers:
            return None
        attempt = self.attempt_of[name]
        return None if attempt["outcome"] == "released" else attempt["id"]

    def ours(self, names):
        return list(filter(self.holder, names))

    def held_by(self, attempts):
        return [name for each in attempts for name in names_of(each) if self.holder(name) == each["id"]]

    # The cloud

    def look(self):
        """Whatever we make has a row first, and that row is open unless the create was very late."""
        for name in self.truth.catch_up():
            attempt = self.attempt_of.get(name)
            if not attempt:
                raise Broken(NO_LEAK, f"{short(name)} exists, and no row knows of it", _tpu_in(name))
            if attempt["outcome"] == "released":
                continue
            if attempt["adopted"] and attempt["phase"] == "closed":  # it must show as a stray
                self.truth.strangers.add(name)
                self.limits["a create landed after its name was adopted"] += 1
                continue
            tpu, first = self.tpus[attempt["tpu_id"]], names_of(attempt)[0]
            if attempt["phase"] != "closed" or (name != first and first in self.landed_late):
                continue
            self._leave_to_sweep(tpu, attempt, name)

    def _leave_to_sweep(self, tpu, attempt, name):
        """Hardware that appeared after the last look at its attempt is a leak, but for two stated limits."""
        window = self.simulation.settings.late_landing.total_seconds() - self.simulation.slack
        overdue = self.truth.births[name][-1] - self.create_sent_at[attempt["id"]] >= window
        twin = len(self.truth.births[name]) > 1 and attempt["id"] in self.ever_seen
        self.require(overdue or twin, NO_LEAK, tpu, f"closed its row too soon for {short(name)}")
        self.limits["a create landed twice" if twin else "a create landed after the window"] += 1
        self.landed_late.update(names_of(attempt))

    def after_get(self, name):
        task = getcurrent()
        task.found[name], task.got_at[name] = self.holder(name), self.simulation.now

    def before_change(self, method, name):
        if name not in self.truth.states:
            return
        task = getcurrent()
        holder, found = self.holder(name), task.found.get(name)
        # Google changes things by name, so the age of the get is the window in which a name can change hands.
        if found and task.committed_at - task.got_at[name] > self.simulation.settings.lease.total_seconds():
            raise Broken(
                NO_WRONG_DELETE, f"{method} relies on a get that is older than a lease", _tpu_in(name)
            )
        if found and found != holder:
            self.limits["a name changed hands between the get and the call"] += 1
            self.truth.deleted_outside.add(name)
        elif not holder:
            raise Broken(NO_WRONG_DELETE, f"{method} hit {short(name)}, which is not ours", _tpu_in(name))
        elif method.startswith("Delete"):
            attempt = self.attempts[holder]
            given_up = attempt["phase"] in ("removing", "closed")
            self.require(given_up, NO_WRONG_DELETE, self.tpus[attempt["tpu_id"]], "loses hardware in use")

    # The database

    def after_commit(self, tpu_id):
        (tpu,), attempts = self.rows(_TPU, tpu_id), self.rows(_ATTEMPTS, tpu_id)
        before, self.tpus[tpu_id] = self.tpus.get(tpu_id), tpu
        if not before:
            self.requests[tpu_id] = json.loads(
                self.rows("SELECT request FROM tpus WHERE id = ?", tpu_id)[0][0]
            )
            if not attempts:  # an adopted one is stored with its attempt
                self.simulation.admins.stored(tpu, self.requests[tpu_id])
        if not before or (before["state"], before["message"]) != (tpu["state"], tpu["message"]):
            self.simulation.note(f"{tpu['name']} is {tpu['state']}: {tpu['message']}")
        for attempt in attempts:
            if attempt != self.attempts.get(attempt["id"]):
                self._attempt_changed(tpu, attempt)

        phases = [attempt["phase"] for attempt in attempts]
        most = 0 if "live" in phases or tpu["ending"] else self.requests[tpu_id]["race"]
        single = phases.count("live") <= (not tpu["ending"]) and phases.count("wanted") <= most
        self.require(single, SINGLE, tpu, f"keeps too much: {phases}")
        if before and before["ended_at"]:
            self.require(tpu["state"] == before["state"], STORED, tpu, "changed after it had ended")
        elif tpu["state"] in ("deleted", "failed"):
            left = [name for name in self.held_by(attempts) if name not in self.landed_late]
            self.require(not left, NO_LEAK, tpu, f"is {tpu['state']}, and {left} is left")
        if before and before["ending"]:
            self.require(tpu["ending"] in (before["ending"], "released"), STORED, tpu, "forgot its deletion")
        elif tpu["ending"]:
            just = self._is_just(tpu, tpu["ending"])
            self.require(just, NO_WRONG_DELETE, tpu, f"ends as {tpu['ending']}, which is not true")
        self._explains_itself(tpu, attempts)

    def _attempt_changed(self, tpu, attempt):
        before, self.attempts[attempt["id"]] = self.attempts.get(attempt["id"]), attempt
        names, phase, truth = names_of(attempt), attempt["phase"], self.truth
        if not before:
            self.names[tpu["id"]] += names
            if attempt["uid"]:  # adopted
                self.simulation.admins.adopted(tpu, names)
        for name in names:
            if not before or self.attempt_of[name]["id"] == attempt["id"]:  # or it has been adopted since
                self.attempt_of[name] = attempt
        if attempt["seen"] or attempt["uid"]:
            self.ever_seen.add(attempt["id"])
        if attempt["sent_at"] and not attempt["uid"]:
            self.create_sent_at[attempt["id"]] = seconds(attempt["sent_at"])
        self.create_sent_at.setdefault(attempt["id"], self.simulation.now)
        if before and before["phase"] == phase:
            return
        self.simulation.note(f"{attempt['name']} is {phase} {attempt['outcome'] or ''}")
        if phase == "closed" and (left := self.held_by([attempt])):
            found_nothing = getcurrent().found.get(names[0], "no get") is None
            self.require(found_nothing, NO_LEAK, tpu, f"closed its row, and {short(left[0])} is left")
            self._leave_to_sweep(tpu, attempt, left[0])
        elif phase == "live" and before:
            built = all(name in truth.first_ready for name in names if "/nodes/" in name)
            self.require(built, EXPLAINED, tpu, "is called ready, and never was")
        elif before and before["phase"] == "live" and not tpu["ending"]:
            self.require(truth.died.intersection(names), NO_WRONG_DELETE, tpu, "replaces healthy hardware")

    def _is_just(self, tpu, reason):
        truth, now, request = (
            self.truth,
            self.simulation.now + self.simulation.slack,
            self.requests[tpu["id"]],
        )
        story, names = truth.stories[tpu["id"]], self.names[tpu["id"]]
        ready_at = min((truth.first_ready[name] for name in names if name in truth.first_ready), default=None)
        ready_at = story.adopted_at or ready_at

        def has_passed(duration, since):
            return since is not None and now >= since + span(duration).total_seconds()

        match reason:
            case "requested" | "released":
                return story.deletion_asked or story.run in self.simulation.admins.finished_runs
            case "expired":
                return has_passed(request["ttl"], ready_at + story.extended_by) and self._was_warned(tpu, now)
            case "abandoned":
                return has_passed(
                    request["heartbeat_timeout"], max(ready_at, story.heartbeat_at, truth.up_since)
                )
            case "idle" | "finished" | "command_failed":
                return reason in story.hosts_said
            case "preempted":
                return bool(truth.died.intersection(names))
            case "deleted_outside":
                return bool(truth.deleted_outside.intersection(names))
            case "no_capacity" | "never_ready":
                asked_at = seconds(self.rows("SELECT created_at FROM tpus WHERE id = ?", tpu["id"])[0][0])
                return has_passed(request["max_wait"] or ("24h" if request["queued"] else "1h"), asked_at)
            case "rejected":
                return truth.refusals > 0
            case "cleanup_rule":
                return self.simulation.admins.rule_covers(request)
        return False

    def _was_warned(self, tpu, now):
        """A warning may be late by a moment that does not count as downtime, and no more."""
        lead = min(1800, span(self.requests[tpu["id"]]["ttl"]).total_seconds() / 2)
        lead -= min(lead / 2, self.simulation.settings.downtime.total_seconds())
        of_its_ttl = "type = 'tpu.expiring' AND actor = 'tpuyard'"  # a late cleanup rule warns too
        warnings = self.rows(f"SELECT at FROM events WHERE tpu_id = ? AND {of_its_ttl}", tpu["id"])
        return bool(warnings) and now - seconds(warnings[-1][0]) >= lead

    def _explains_itself(self, tpu, attempts):
        self.require(tpu["message"], EXPLAINED, tpu, "has no message")
        self.require(tpu["reason"] or tpu["state"] in ("ready", "stopped"), EXPLAINED, tpu, "has no reason")
        if tpu["reason"] in ("accepted", "paced", "retrying", "no_capacity") and not tpu["ending"]:
            self.require(tpu["next_try_at"], EXPLAINED, tpu, "does not say when the next try is")
        if not tpu["ended_at"]:
            phase = {"pending": "wanted", "provisioning": "wanted", "deleting": "removing"}.get(
                tpu["state"], "live"
            )
            answers = [
                each["last_answer"] for each in attempts if each["phase"] == phase and each["last_answer"]
            ]
            told = not answers or any(answer in tpu["message"] for answer in answers)
            self.require(told, EXPLAINED, tpu, f"does not pass on Google's answer: {answers}")


def _tpu_in(name):
    return name.rpartition("/")[2].partition("-")[0]
