"""The promises, checked against the truth after every commit."""

import json
from collections import defaultdict

from tests.simulation.broken import EXPLAINED, NO_LEAK, NO_WRONG_DELETE, SINGLE, STORED, require
from tests.simulation.reasons import Reasons
from tests.simulation.truth import is_node, names_of, variants_of

_TPU = "SELECT id, name, state, reason, message, next_try_at, ending, ended_at FROM tpus WHERE id = ?"
_ATTEMPTS = """SELECT id, tpu_id, project, zone, kind, name, node_names, phase, outcome, uid,
    create_sent_at FROM attempts WHERE tpu_id = ? ORDER BY id"""


class Promises:
    def __init__(self, simulation):
        self.simulation, self.truth, self.rows = simulation, simulation.truth, simulation.database.rows
        self.ownership = simulation.ownership
        self.tpus, self.requests = {}, {}
        self.names = defaultdict(list)  # of all that a TPU has asked for

    def after_event(self, tpu_id, type, actor, message):
        simulation, story = self.simulation, self.truth.stories[tpu_id]
        simulation.explanations.timelines[tpu_id].append(message)
        if type == "tpu.reused":
            story.reused_at = story.lengthened_at = simulation.now
            story.warning_answered = True
            self._read_request(tpu_id)
            simulation.note(f"{self.tpus[tpu_id]['name']}: {message}")
            simulation.done["reuse"] += 1
        elif type == "tpu.extended":
            story.lengthened_at, story.warning_answered = simulation.now, True
        elif type == "tpu.expiring" and actor == "tpuyard":  # a late cleanup rule warns too
            if story.warned_at is None or story.warning_answered:
                story.warned_at, story.warning_answered = simulation.now, False
            simulation.note(f"{self.tpus[tpu_id]['name']} is warned: {message}")
            simulation.faults.after_warning()

    def after_commit(self, tpu_id):
        (tpu,), attempts = self.rows(_TPU, tpu_id), self.rows(_ATTEMPTS, tpu_id)
        before, self.tpus[tpu_id] = self.tpus.get(tpu_id), tpu
        if not before:
            self._read_request(tpu_id)
            self.truth.stories[tpu_id].asked_at = self.simulation.now
            if not attempts:  # an adopted one is stored with its attempt
                self.simulation.admins.stored(tpu, self.requests[tpu_id])
        if not before or (before["state"], before["message"]) != (tpu["state"], tpu["message"]):
            self.simulation.note(f"{tpu['name']} is {tpu['state']}: {tpu['message']}")
        for attempt in attempts:
            if attempt != self.ownership.attempts.get(attempt["id"]):
                self._attempt_changed(tpu, attempt)

        phases = [attempt["phase"] for attempt in attempts]
        most = (
            0
            if "live" in phases or tpu["ending"]
            else _most_attempts(self.requests[tpu_id], self.simulation.has_address)
        )
        single = phases.count("live") <= (not tpu["ending"]) and phases.count("wanted") <= most
        require(single, SINGLE, tpu, f"keeps too much: {phases}")
        if before and before["ended_at"]:
            require(tpu["state"] == before["state"], STORED, tpu, "changed after it had ended")
        elif tpu["state"] in ("deleted", "failed"):
            held = [name for attempt in attempts for name in self.ownership.held_by(attempt)]
            left = [name for name in held if not self.truth.lives[name].left_to_sweep]
            require(not left, NO_LEAK, tpu, f"is {tpu['state']}, and {left} is left")
        if before and before["ending"]:
            require(tpu["ending"] in (before["ending"], "released"), STORED, tpu, "forgot its deletion")
        elif tpu["ending"]:
            just = self._reasons(tpu).holds(tpu["ending"])
            require(just, NO_WRONG_DELETE, tpu, f"ends as {tpu['ending']}, which is not true")
        self.simulation.explanations.after_commit(tpu)

    def _read_request(self, tpu_id):
        self.requests[tpu_id] = json.loads(self.rows("SELECT request FROM tpus WHERE id = ?", tpu_id)[0][0])

    def _attempt_changed(self, tpu, attempt):
        before, names, phase = self.ownership.attempts.get(attempt["id"]), names_of(attempt), attempt["phase"]
        moved = not before or before["phase"] != phase
        if moved:
            self.simulation.note(f"{attempt['name']} is {phase} {attempt['outcome'] or ''}")
        self.ownership.row_changed(before, attempt)
        if not before:
            self.names[tpu["id"]] += names
            if attempt["uid"]:
                self.simulation.admins.adopted(tpu, attempt)
        elif moved and phase == "live":
            self.simulation.runs.won.add(attempt["id"])
            built = all(name in self.truth.first_ready for name in names if is_node(name))
            require(built, EXPLAINED, tpu, "is called ready, and never was")
        elif moved and before["phase"] == "live" and not tpu["ending"]:
            require(
                self._reasons(tpu).was_lost(names),
                NO_WRONG_DELETE,
                tpu,
                "replaces hardware that Google did not take",
            )

    def _reasons(self, tpu):
        return Reasons(self.simulation, tpu, self.requests[tpu["id"]], self.names[tpu["id"]])


def _most_attempts(request, has_address):
    """A hedge is one attempt for each candidate, and never runs a command on a loser."""
    candidates = sum(len(each["zones"]) for each in variants_of(request))
    return request["race"] or (1 if request["command"] and not has_address else candidates)
