"""What admins set going: a hook with a sender that repeats and reorders, a cleanup rule, and adoption."""

import json
from contextlib import suppress

from orchestrator.accounts.users import add_if_new
from orchestrator.cleanup_rules import execution, rules
from orchestrator.hooks import saved
from orchestrator.hooks.message import Message
from orchestrator.hooks.receive import receive
from orchestrator.model.errors import Conflict, NotFound, Unavailable
from orchestrator.strays import adoption
from tests.simulation.broken import NO_WRONG_DELETE, SINGLE, Broken
from tests.simulation.faults import ZONES
from tests.simulation.loop import Crash
from tests.simulation.truth import names_of, short
from tests.support.lab import ADMIN
from tpuyard.models.cleanup import Adoption, NewCleanupRule
from tpuyard.models.hooks import NewHook
from tpuyard.models.people import NewUser

SECRET = "a-secret-that-is-long-enough"
HOOK = NewHook(
    name="ci",
    secret=SECRET,
    user=ADMIN.name,  # whom no limit binds
    key="run",
    provision_when="status == 'started'",
    teardown_when="status == 'finished'",
    template={"accelerator_type": "v6e-8", "zones": list(ZONES[:2]), "ttl": "1h"},
    fields={"description": "run"},
)


class Admins:
    def __init__(self, simulation):
        self.simulation, self.random, self.users = simulation, simulation.random, simulation.users
        self.rule_deletes = False
        self.finished_runs = set()
        self.adopting = {}  # when each name was first asked for
        self._tpu_of_run = {}

    def plan(self, horizon, size):
        random, later = self.random, self.users.later
        self.simulation.prepare(add_if_new, NewUser(name=ADMIN.name, role=ADMIN.role))
        if count := (size + random.randrange(10)) // 10:
            self.simulation.prepare(saved.create, HOOK)
        for number in range(count):
            for status in ["started"] * random.randint(1, 3) + ["finished"] * random.randint(0, 2):
                longest = horizon if status == "finished" else horizon / 2
                later(random.uniform(0, longest), self._deliver, f"h{number:03}", status)
        if random.random() < 0.3:
            action = random.choice(["delete", "stop"])
            rule = NewCleanupRule(
                name="tidy", cron="*/2 * * * *", action=action, match={"labels": {"tidy": "me"}}
            )
            self.simulation.prepare(rules.create, rule)
            self.rule_deletes = action == "delete"
            later(random.uniform(0, horizon), self._run_rule)
        for number in range((size + random.randrange(10)) // 10):
            stranger = random.choice(ZONES), f"s{number:03}-by-hand", random.random() < 0.3
            self.simulation.loop.after(
                random.uniform(0, horizon / 4), self.simulation.faults.make_stranger, *stranger
            )
            later(random.uniform(horizon / 4, horizon), self._adopt)

    def _deliver(self, context, run, status):
        if status == "finished":
            self.finished_runs.add(run)
        body = json.dumps({"run": run, "status": status}).encode()
        try:
            answer = receive(context, HOOK.name, Message({"authorization": f"Bearer {SECRET}"}, body))
        except Crash:
            self.users.later(self.random.uniform(0, self.simulation.poll), self._deliver, run, status)
            raise
        self.simulation.note(f"run {run} has {status}: {answer.outcome}")
        self.simulation.done["hook"] += 1
        if answer.tpu:
            self.users.acknowledged(run, answer.tpu)

    def _run_rule(self, context):
        execution.run_now(context, ADMIN, "tidy")
        self.simulation.done["rule"] += 1

    def _adopt(self, context):
        """Any stray: one made by hand, one that took a name of ours, or one that we released."""
        ownership = self.simulation.ownership
        ownership.look()
        if strays := [name for name in self.simulation.truth.states if not ownership.ours([name])]:
            name = self.random.choice(strays)
            self.simulation.note(f"adopt {short(name)}")
            self.adopting.setdefault(name, self.simulation.now)
            with suppress(Conflict, NotFound, Unavailable):
                tpu = adoption.adopt(context, ADMIN, Adoption(name=name, ttl=self.users.polls(2, 10)))
                self.simulation.done["adopt"] += 1
                self.users.acknowledged(tpu.id, tpu)

    # What the checks ask

    def stored(self, tpu, request):
        run = request["description"]
        if run and self._tpu_of_run.setdefault(run, tpu["id"]) != tpu["id"]:
            raise Broken(SINGLE, f"run {run} got a second TPU", run)
        self.simulation.truth.stories[tpu["id"]].run = run

    def adopted(self, tpu, attempt):
        truth, names = self.simulation.truth, names_of(attempt)
        if not (asked_at := [self.adopting[name] for name in names if name in self.adopting]):
            raise Broken(
                NO_WRONG_DELETE, f"{tpu['name']} was adopted, and nobody asked for that", tpu["name"]
            )
        truth.stories[tpu["id"]].adopted_at = self.simulation.now
        self.simulation.ownership.adopted(attempt, min(asked_at))
        if not all(truth.states.get(name) in ("READY", "ACTIVE", "STOPPED") for name in names):
            # It may be on its way out already.
            truth.deleted_outside |= dict.fromkeys(names, self.simulation.now)
            truth.died.update(names)
            truth.stories[tpu["id"]].deletion_asked = True

    def rule_covers(self, request):
        return self.rule_deletes and request["labels"].get("tidy") == "me" and not request["protected"]
