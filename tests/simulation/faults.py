"""Everything that goes wrong. Each seed draws only some kinds, so that the rare ones are not drowned out."""

from contextlib import suppress

from google.api_core.exceptions import GoogleAPICallError

from emulator import protos
from emulator.errors import ApiError
from orchestrator.model.resource import ATTEMPT_LABEL, INSTALLATION_LABEL
from tests.simulation.truth import is_node, names_of, on_compute, short, zone_of
from tests.support.emulated import node_spec, parent_in
from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE

ZONES = (ZONE, OTHER_ZONE, THIRD_ZONE, "us-east5-a")

# These need hosts that have an address to call.
HOST_CHANCES = {
    "lost calls of hosts": 0.1,
    "lost answers to hosts": 0.15,
    "repeated reports": 0.3,
    "new disks": 0.7,
}
HOST_MISHAPS = ("reboots", "killed agents")
HOST_KINDS = (*HOST_CHANCES, *HOST_MISHAPS)
# The chance of each, where it can strike.
CHANCES = {
    "crashes": 0.01,
    "pauses": 0.02,
    "pauses after a get": 0.05,
    "lost wake-ups": 0.15,
    "late wake-ups": 0.15,
    "doubled wake-ups": 0.15,
    "slow calls": 0.4,
    "failed calls": 0.08,
    "lost replies": 0.15,
    "late creates": 0.2,
    "twins": 0.5,
    "failed operations": 0.15,
    "taken names": 0.08,
    "failed lists": 0.15,
    "stale lists": 0.3,
    "partial lists": 0.3,
    "skewed clocks": 1,
    "outages after a warning": 0.5,
    "copied labels": 0.7,
    # These last for the whole run.
    "backstop": 1,  # no fault, but its tasks delete behind the service's back
    "slow Google": 1,
    "no v2alpha1": 1,
    "no list of operations": 1,
    **HOST_CHANCES,
}
# What strikes a zone or the whole service, for a while.
ZONE_SPELLS = ("stockouts", "quotas", "rate limits", "unreachable zones", "stuck builds", "refusing zones")
SPELLS = ("outages", "web outages", "clock steps", "slow spells", "failing credentials", "Google away")
# What strikes one TPU's hardware.
MISHAPS = (
    "preemptions", "reclaims", "lost slices", "terminations", "repairs",
    "outside deletes", "swaps", "reused names", "cleared labels",
)  # fmt: skip
INTERRUPTIBLE = ("spot", "preemptible")
SMALL_QUOTA = 16  # cores
UNHEARD_OF = {"code": "FAILED_PRECONDITION", "message": "Constraint gcp.resourceLocations rules this out"}
KINDS = (*CHANCES, *ZONE_SPELLS, *SPELLS, *MISHAPS, *HOST_MISHAPS)


class Faults:
    def __init__(self, simulation, kinds):
        self.simulation, self.random, self.cloud = simulation, simulation.random, simulation.cloud
        self.truth, self.poll = simulation.truth, simulation.poll
        self.kinds = list(kinds)
        self.ownership = simulation.ownership
        self._pages, self._held_up = {}, set()
        self._refusals = {}  # by zone: until when, and which
        self._every_call = 0, None  # until when it fails, and how
        self._slow = 0, 0  # until when a call takes which part of its timeout
        self._usual_delay = 0.25 * self.strikes("slow Google")
        self._outages_left = 2
        self._no_alpha, self._no_operations = (
            self.strikes("no v2alpha1"),
            self.strikes("no list of operations"),
        )

    def strikes(self, kind):
        if kind not in self.kinds or self.random.random() >= CHANCES[kind]:
            return False
        self.simulation.struck[kind] += 1
        return True

    def plan(self, horizon, tpus):
        for kind in self.kinds:
            if kind in ZONE_SPELLS:
                times, strike = 2, self._zone_spell
            elif kind in SPELLS:
                times, strike = 1, self._spell
            elif kind in HOST_MISHAPS:
                times, strike = 4 + tpus // 4, self.simulation.hosts.upset
            else:
                times, strike = (2 + tpus // 8) * (kind in MISHAPS), self._mishap
            for _ in range(times * (3 if kind == "preemptions" else 1)):
                self.simulation.loop.after(self.random.uniform(0, horizon), strike, kind)

    def stop_outages(self):
        self._outages_left = 0

    def stop(self):
        self.kinds.clear()
        self._refusals.clear()
        self._every_call = 0, None
        self.cloud.configure(capacity=None, quota=None, creates_per_minute=None, access="open")
        self.cloud.release()

    # Calls

    def delay(self):
        until, share = self._slow
        share = share if self.simulation.now < until else self._usual_delay
        return share * self.simulation.settings.call_timeout.total_seconds()

    def before_call(self, asked):
        """Scripts the fault, if any, for the call that is about to arrive. Returns its error's name."""
        method, name = asked.method, asked.name
        if method == "CreateNode" and name not in self.truth.states and self.strikes("taken names"):
            self.make_stranger(*short(name).split("/")[::2])
        if self._no_alpha and asked.version == "v2alpha1":
            self.cloud.inject("fail", method, code=self.random.choice(["PERMISSION_DENIED", "UNIMPLEMENTED"]))
            return "alpha_refused"
        case = self._standing_error(method, name)
        if case == "token_refresh" and asked.by_rest:  # those are the words of the gRPC library
            case = "unauthenticated"
        fault = {"action": "fail", "error": case} if case else self._draw(method, name, asked.changes)
        if not fault:
            return None
        self.simulation.note(f"{short(name)}: the next {method} meets {fault}")
        self.cloud.inject(
            method=method, **({"action": "fail", **UNHEARD_OF} if case == "unheard_of" else fault)
        )
        return fault["error"] if fault["action"] == "fail" else None

    def before_task_call(self, method):
        """As `before_call`, for Cloud Tasks. Returns whether the call hangs."""
        if self.simulation.now < self._every_call[0] or self.strikes("failed calls"):
            if self.random.random() < 0.2:
                return True
            self.cloud.inject("fail", method, error=self.random.choice(["unavailable", "iam", "rate_limit"]))
        elif self.strikes("lost replies"):
            self.cloud.inject("drop_reply", method)
        elif method == "CreateTask" and self.strikes("late creates"):
            self.cloud.inject("land_late", method, seconds=self.ownership.window * self.random.random())
        return False

    def _standing_error(self, method, name):
        now = self.simulation.now
        if now < self._every_call[0]:
            return self._every_call[1]
        if method == "ListOperations" and self._no_operations:
            return "iam"
        until, case = self._refusals.get(zone_of(name), (0, None))
        return case if method.startswith("Create") and now < until else None

    def _draw(self, method, name, changes):
        random, creates = self.random, method.startswith("Create")
        if method.startswith("List") and self.strikes("failed lists"):
            return {"action": "fail", "error": random.choice(["unavailable", "rate_limit"])}
        if self.strikes("failed calls"):
            errors = ["unavailable", "internal", "busy", "rate_limit", "iam", *["type_not_in_zone"] * creates]
            hang = (
                "fail" if self.delay() else "hang"
            )  # on top of a delay, it would outlast the call's timeout
            return {"action": random.choice(["fail", "fail", hang]), "error": random.choice(errors)}
        if changes and self.strikes("lost replies"):
            return {"action": "drop_reply"}
        if creates and self.strikes("late creates"):
            seconds = self.ownership.window * random.uniform(0, random.choice([0.1, 1.2]))
            return {"action": "land_late", "seconds": seconds}
        if (
            creates and name not in self._held_up and self.strikes("twins")
        ):  # its repeat can get through first
            self._held_up.add(name)
            return {"action": "land_late", "seconds": self.ownership.window * random.random()}
        if changes and self.strikes("failed operations"):
            building = method == "CreateQueuedResource" and random.random() < 0.5
            fault = {"action": "fail_build" if building else "fail_operation"}
            if creates:
                fault |= {"error": random.choice(["internal", "stockout"])}
                fault |= {"leaves": random.choice([None, None, "READY", "TERMINATED"])}
            return fault
        return None

    def distort_page(self, endpoint, payload, page):
        """A page of a list may be an old one, or silently lack some of its items."""
        method, request = endpoint.rpc.method, (endpoint.path, payload)
        if self.strikes("stale lists") and request in self._pages:
            self.simulation.note(f"{method} gets an old page")
            return self._pages[request]
        self._pages[request] = page
        if not self.strikes("partial lists"):
            return page
        reply = protos.message_class(endpoint.version, f"{method}Response").FromString(page)
        if items := (reply.nodes if method == "ListNodes" else reply.queued_resources):
            self.simulation.note(f"{method} omits {short(items.pop(self.random.randrange(len(items))).name)}")
        return reply.SerializeToString()

    # The world

    def make_stranger(self, zone, id, queued=False, after=None):
        """Somebody else's. It has no labels, another installation's, or those of the attempt `after`."""
        simulation, parent = self.simulation, parent_in(zone)
        labels = self.random.choice([{}, {INSTALLATION_LABEL: "another", ATTEMPT_LABEL: "att_1"}])
        copied = after and self.ownership.creates[after].labels
        if copies := copied and self.strikes("copied labels"):
            labels = copied
        node, client = node_spec(labels=labels), simulation.stranger
        name = f"{parent}/{'queuedResources' if queued else 'nodes'}/{id}"
        self.ownership.look()
        self.truth.stranger_makes = name
        with suppress(GoogleAPICallError):
            if queued:
                resource = {"tpu": {"node_spec": [{"parent": parent, "node_id": id, "node": node}]}}
                client.create_queued_resource(parent=parent, queued_resource_id=id, queued_resource=resource)
            else:
                client.create_node(parent=parent, node_id=id, node=node)
            simulation.note(
                f"somebody else makes {short(name)}{', with our labels' * bool(copies)}", "outsider"
            )
            self.ownership.look()
            if copies:
                self.ownership.copied(self.truth.lives[name], after)
        self.truth.stranger_makes = None

    def after_warning(self):
        if self._outages_left and self.strikes("outages after a warning"):
            self._outages_left -= 1
            self.simulation.loop.after(
                self.poll * self.random.uniform(0, 2), self._go_down, self.random.random() < 0.5
            )

    def _go_down(self, whole):
        length = self.poll * self.random.uniform(2, 30)
        if self.kinds and self.simulation.now >= self.simulation.uptime.web_down_until:
            self.simulation.go_down(
                self.random.choice([length, length, 4 * 3600]) if whole else length, whole
            )

    def _spell(self, kind):
        simulation, random = self.simulation, self.random
        until = simulation.now + self.poll * random.uniform(2, 15)
        simulation.struck[kind] += 1
        if kind in ("outages", "web outages"):
            self._go_down(whole=kind == "outages")
        elif kind == "clock steps":
            simulation.step_back(random.choice([random.uniform(120, 600), 3600]))
        elif kind == "slow spells":
            self._slow = until, random.uniform(0.3, 0.95)
            simulation.note(f"calls take {self.delay():.0f} s for {until - simulation.now:.0f} s", "world")
        else:
            cases = ["unavailable"] if kind == "Google away" else ["unauthenticated", "token_refresh"]
            self._every_call = until, random.choice(cases)
            simulation.note(f"{kind} for {until - simulation.now:.0f} s", "world")

    def _zone_spell(self, kind):
        simulation, random, cloud = self.simulation, self.random, self.cloud
        zone, length = random.choice(ZONES), self.poll * random.uniform(2, 15)
        simulation.struck[kind] += 1
        simulation.note(f"{kind} in {zone} for {length:.0f} s", "world")
        if kind == "stuck builds":
            cloud.hold(random.choice(["*", "*-1"]), zone, random.choice(["nodes", "queuedResources"]))
            simulation.loop.after(length, cloud.release)
            return
        if kind == "refusing zones":
            case = random.choice(["unheard_of", "no_reservation", "bad_subnetwork"])
            self._refusals[zone] = simulation.now + length, case
            return
        setting, bad, good = {
            "stockouts": ("capacity", random.choice([0, 0, 1]), None),
            "quotas": ("quota", SMALL_QUOTA, None),
            "rate limits": ("creates_per_minute", 1 + simulation.size // 10, None),
            "unreachable zones": ("access", "unreachable", "open"),
        }[kind]
        cloud.configure(zone=zone, **{setting: bad})
        simulation.loop.after(length, lambda: cloud.configure(zone=zone, **{setting: good}))

    def _mishap(self, kind):
        ownership = self.ownership
        ownership.look()
        if kind == "reused names":
            names = [
                name
                for name in ownership.maker_of
                if self.truth.births[name] and name not in self.truth.states
            ]
        else:
            names = [name for name in ownership.ours(self.truth.states) if self._is_open_to(kind, name)]
        if names:
            name = self.random.choice(names)
            self.simulation.struck[kind] += 1
            self.simulation.note(f"{kind}: {short(name)}", "outsider")
            self._befall(kind, name)

    def _is_open_to(self, kind, name):
        attempt, states = self.ownership.holder(name), self.truth.states
        ready = states[name] == "READY"
        match kind:
            case "preemptions":
                return is_node(name)
            case "reclaims":
                return any(node.name == name and node.tier in INTERRUPTIBLE for node in self.cloud.nodes())
            case "lost slices":
                return ready and states.get(names_of(attempt)[0]) == "ACTIVE"
            case "repairs" | "terminations":
                return ready
            case "cleared labels":
                return ready and attempt["uid"] and self.truth.births[name] == 1
        return True

    def _befall(self, kind, name):
        random, cloud, truth = self.random, self.cloud, self.truth
        attempt = self.ownership.holder(name) or self.ownership.attempts[self.ownership.maker_of[name]]
        if kind == "preemptions":
            cloud.preempt(name)
        elif kind == "reclaims":
            cloud.reclaim(name, at_once=random.random() < 0.5)
        elif kind == "lost slices":
            truth.died.add(name)
            cloud.lose_node(name)
        elif kind == "repairs":
            cloud.set_state(
                name,
                "REPAIRING" if on_compute(name) else random.choice(["REPAIRING", "HIDDEN"]),
                self.poll * random.uniform(1, 8),
            )
        elif kind == "terminations":  # it comes back: where polls are far apart, too late
            cloud.set_state(name, "TERMINATED", self.poll * random.uniform(1, 20))
        elif kind == "cleared labels":
            cloud.set_labels(name, {})
        elif kind in ("outside deletes", "swaps"):
            truth.deleted_outside.setdefault(name, self.simulation.now)
            with suppress(ApiError):
                target = names_of(attempt)[0] if kind == "swaps" else name
                cloud.delete(target, at_once=kind == "swaps" or random.random() < 0.5)
        if kind in ("swaps", "reused names"):
            queued = (attempt["kind"] == "queued_resource") != (random.random() < 0.25)
            self.make_stranger(attempt["zone"], attempt["name"], queued, after=attempt["id"])
