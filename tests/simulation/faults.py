"""Everything that goes wrong. Each seed draws only some kinds, so that the rare ones are not drowned out."""

from contextlib import suppress

from google.api_core.exceptions import GoogleAPICallError

from emulator import protos
from emulator.errors import ApiError
from orchestrator.cloud.values import ATTEMPT_LABEL, INSTALLATION_LABEL
from tests.simulation.truth import names_of, short
from tests.support.emulated import node_spec, parent_in
from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE

ZONES = (ZONE, OTHER_ZONE, THIRD_ZONE, "us-east5-a")

# The chance of each, where it can strike.
CHANCES = {
    "crashes": 0.01,
    "pauses": 0.02,
    "lost wake-ups": 0.15,
    "late wake-ups": 0.15,
    "doubled wake-ups": 0.15,
    "slow calls": 0.4,
    "failed calls": 0.08,
    "lost replies": 0.15,
    "late creates": 0.2,
    "failed operations": 0.15,
    "taken names": 0.08,
    "failed lists": 0.15,
    "stale lists": 0.3,
    "partial lists": 0.3,
    "skewed clocks": 1,
}
# What strikes a zone or the whole service, for a while.
SPELLS = ("stockouts", "quotas", "rate limits", "unreachable zones", "stuck builds", "outages")
# What strikes one TPU's hardware.
MISHAPS = ("preemptions", "outside deletes", "swaps", "cleared labels", "repairs")
KINDS = (*CHANCES, *SPELLS, *MISHAPS)


class Faults:
    def __init__(self, simulation, kinds):
        self.simulation, self.random, self.cloud = simulation, simulation.random, simulation.cloud
        self.truth, self.poll = simulation.truth, simulation.poll
        self.kinds = list(kinds)
        self._pages = {}

    def strikes(self, kind):
        if kind not in self.kinds or self.random.random() >= CHANCES[kind]:
            return False
        self.simulation.struck[kind] += 1
        return True

    def plan(self, horizon, tpus):
        for kind in self.kinds:
            if kind in SPELLS:
                for _ in range(1 if kind == "outages" else 2):
                    self.simulation.loop.after(self.random.uniform(0, horizon), self._spell, kind)
            elif kind in MISHAPS:
                for _ in range((2 + tpus // 8) * (3 if kind == "preemptions" else 1)):
                    self.simulation.loop.after(self.random.uniform(0, horizon), self._mishap, kind)

    def stop(self):
        self.kinds.clear()
        self.cloud.configure(capacity=None, quota=None, creates_per_minute=None, access="open")
        self.cloud.release()

    # Calls

    def before_call(self, method, name, changes):
        """Scripts the emulator's fault, if any, for the call that is about to arrive."""
        random, creates = self.random, method.startswith("Create")
        if method == "CreateNode" and name not in self.truth.states and self.strikes("taken names"):
            self.make_stranger(*short(name).split("/")[::2])
        if method.startswith("List") and self.strikes("failed lists"):
            fault = {"action": "fail", "error": random.choice(["unavailable", "rate_limit"])}
        elif self.strikes("failed calls"):
            errors = ["unavailable", "internal", "busy", "rate_limit", "iam", *["type_not_in_zone"] * creates]
            fault = {"action": random.choice(["fail", "fail", "hang"]), "error": random.choice(errors)}
            self.truth.refusals += creates and fault["error"] in ("iam", "type_not_in_zone")
        elif changes and self.strikes("lost replies"):
            fault = {"action": "drop_reply"}
        elif creates and self.strikes("late creates"):
            window = self.simulation.settings.late_landing.total_seconds()
            fault = {"action": "land_late", "seconds": window * random.uniform(0, random.choice([0.1, 1.2]))}
        elif changes and self.strikes("failed operations"):
            building = method == "CreateQueuedResource" and random.random() < 0.5
            fault = {"action": "fail_build" if building else "fail_operation"}
            if creates:
                fault |= {"error": random.choice(["internal", "stockout"])}
                fault |= {"leaves": random.choice([None, None, "READY", "TERMINATED"])}
        else:
            return
        self.simulation.note(f"{short(name)}: the next {method} meets {fault}")
        self.cloud.inject(method=method, **fault)

    def distort_page(self, method, request, page):
        """A page of a list may be an old one, or silently lack some of its items."""
        if self.strikes("stale lists") and request in self._pages:
            self.simulation.note(f"{method} gets an old page")
            return self._pages[request]
        self._pages[request] = page
        if not self.strikes("partial lists"):
            return page
        reply = protos.message_class("v2alpha1", f"{method}Response").FromString(page)
        if items := (reply.nodes if method == "ListNodes" else reply.queued_resources):
            self.simulation.note(f"{method} omits {short(items.pop(self.random.randrange(len(items))).name)}")
        return reply.SerializeToString()

    # The world

    def make_stranger(self, zone, id, queued=False):
        """Somebody else's, with no labels or with those of another installation."""
        simulation, parent = self.simulation, parent_in(zone)
        labels = self.random.choice([{}, {INSTALLATION_LABEL: "another", ATTEMPT_LABEL: "att_1"}])
        node, client = node_spec(labels=labels), simulation.stranger
        name = f"{parent}/{'queuedResources' if queued else 'nodes'}/{id}"
        simulation.promises.look()
        with suppress(GoogleAPICallError):
            if queued:
                resource = {"tpu": {"node_spec": [{"parent": parent, "node_id": id, "node": node}]}}
                client.create_queued_resource(parent=parent, queued_resource_id=id, queued_resource=resource)
            else:
                client.create_node(parent=parent, node_id=id, node=node)
            simulation.note(f"somebody else makes {short(name)}", "outsider")
            self.truth.strangers.add(name)
        simulation.promises.look()

    def _spell(self, kind):
        if kind not in self.kinds:
            return
        simulation, random, cloud = self.simulation, self.random, self.cloud
        zone, length = random.choice(ZONES), self.poll * random.uniform(2, 15)
        simulation.struck[kind] += 1
        if kind == "outages":
            simulation.go_down(random.choice([3 * length, 3 * length, 4 * 3600]))
            return
        simulation.note(f"{kind} in {zone} for {length:.0f} s", "world")
        if kind == "stuck builds":
            cloud.hold(random.choice(["*", "*-1"]), zone, random.choice(["nodes", "queuedResources"]))
            simulation.loop.after(length, cloud.release)
            return
        setting, bad, good = {
            "stockouts": ("capacity", random.choice([0, 0, 1]), None),
            "quotas": ("quota", 16, None),
            "rate limits": ("creates_per_minute", 1 + simulation.size // 10, None),
            "unreachable zones": ("access", "unreachable", "open"),
        }[kind]
        cloud.configure(zone=zone, **{setting: bad})
        simulation.loop.after(length, lambda: cloud.configure(zone=zone, **{setting: good}))

    def _mishap(self, kind):
        promises, random, cloud = self.simulation.promises, self.random, self.cloud
        promises.look()
        if kind not in self.kinds or not (ours := promises.ours(self.truth.states)):
            return
        name = random.choice(ours)
        attempt, ready = promises.attempt_of[name], self.truth.states[name] == "READY"
        if kind in ("outside deletes", "swaps"):
            self.truth.deleted_outside.add(name)
            if kind == "swaps":
                name = names_of(attempt)[0]
            with suppress(ApiError):
                cloud.delete(name, at_once=kind == "swaps" or random.random() < 0.5)
            if kind == "swaps":
                self.make_stranger(attempt["zone"], attempt["name"], random.random() < 0.5)
        elif kind == "preemptions" and "/nodes/" in name:
            cloud.preempt(name)
        elif kind == "repairs" and ready:
            cloud.set_state(name, random.choice(["REPAIRING", "HIDDEN"]), self.poll * random.uniform(1, 8))
        elif kind == "cleared labels" and ready and attempt["uid"] and len(self.truth.births[name]) == 1:
            cloud.set_labels(name, {})
        else:
            return
        self.simulation.struck[kind] += 1
        self.simulation.note(f"{kind}: {short(name)}", "outsider")
