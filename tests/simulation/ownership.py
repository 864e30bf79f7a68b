"""Whose each resource really is, and so what counts as a leak or a wrong delete."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from greenlet import getcurrent

from tests.simulation.broken import NO_LEAK, NO_WRONG_DELETE, Broken
from tests.simulation.truth import names_of, short, tpu_in


@dataclass
class Creates:
    """Those of one attempt."""

    intended: int = 0
    last_intended_at: float = 0
    refusals: list = field(default_factory=list)  # the calls
    labels: dict | None = None
    last_birth: float = 0
    seen: bool = False  # whether its row has ever shown a resource
    adopted: bool = False  # something with its labels

    @property
    def unaccounted(self):
        """A second resource accounts for none, since it may be a copy of the first."""
        return self.intended - sum(call.was_heard() for call in self.refusals) - self.seen


class Ownership:
    def __init__(self, simulation):
        self.simulation, self.truth = simulation, simulation.truth
        self.attempts = {}  # their rows, by id
        self.maker_of = {}  # the id of the attempt that chose each full name
        self.named_by = {}  # the same, or of the one that has adopted it since
        self.creates = defaultdict(Creates)
        self.limits = Counter()  # how often a run met each stated limit
        self.window = simulation.settings.timings.landing_window.total_seconds()
        self.lease = simulation.settings.timings.lease.total_seconds()
        self._gets = {}
        self._given_up = set()  # the uids that a row has been removing

    def holder(self, name):
        """The row of the attempt that may change the resource, if that exists and has not been released."""
        life = self.truth.lives.get(name)
        attempt = life and self.attempts.get(life.owner)
        return attempt if attempt and attempt["outcome"] != "released" else None

    def ours(self, names):
        """Those that we answer for."""
        return [name for name in names if self.holder(name) and not self.truth.lives[name].doubtful]

    def held_by(self, attempt):
        return [
            name for name in self.ours(names_of(attempt)) if self.truth.lives[name].owner == attempt["id"]
        ]

    # Births

    def look(self):
        """Whatever we make has a row first, and that row is open unless the create was very late."""
        for life in self.truth.catch_up():
            if life.foreign:
                continue
            if life.name not in self.maker_of:
                raise Broken(NO_LEAK, f"{short(life.name)} exists, and no row knows of it", tpu_in(life.name))
            life.maker = life.owner = self.maker_of[life.name]
            self.creates[life.maker].last_birth = life.born
            attempt = self.attempts[life.maker]
            if attempt["phase"] == "closed" and attempt["outcome"] != "released":
                self._outlives_its_row(life, f"a row closed too soon for {short(life.name)}")
            self.simulation.limits.born(life)

    def _outlives_its_row(self, life, otherwise):
        creates = self.creates[life.owner]
        if life.foreign or life.born - creates.last_intended_at < self.window - self.simulation.slack:
            raise Broken(NO_LEAK, otherwise, tpu_in(life.name))
        life.doubtful = creates.seen or creates.adopted
        life.left_to_sweep = not life.doubtful
        fate = "it is swept" if life.left_to_sweep else "it is a stray"
        self.limits[f"a create landed after the window, and {fate}"] += 1

    def copied(self, life, attempt_id):
        """A stranger with an attempt's name and labels passes for ours only where nobody could tell."""
        creates, life.maker = self.creates[attempt_id], attempt_id
        in_time = life.born - creates.last_birth <= self.window + self.lease + self.simulation.slack
        attempt = self.attempts[attempt_id]
        # Only v1 does not show that a node belongs to a queued resource.
        same_kind = life.name == names_of(attempt)[0] or attempt["kind"] == "v1_node"
        if same_kind and creates.unaccounted > 0 and (not creates.seen or in_time):
            life.owner, life.doubtful, creates.last_birth = attempt_id, True, life.born

    # Rows

    def row_changed(self, before, attempt):
        self.attempts[attempt["id"]] = attempt
        creates = self.creates[attempt["id"]]
        creates.seen |= bool(attempt["uid"])
        if attempt["phase"] == "removing":
            self._given_up.add(attempt["uid"])
        # An intent can be all that there is of a create, so no call shows it.
        if attempt["create_sent_at"] != (before and before["create_sent_at"]):
            creates.intended += 1
            creates.last_intended_at = self.simulation.now
        if not before:
            names = dict.fromkeys(names_of(attempt), attempt["id"])
            self.named_by |= names
            if not attempt["uid"]:  # or it was adopted
                self.maker_of |= names
        if attempt["phase"] == "closed" and not (before and before["phase"] == "closed"):
            for life in dict.fromkeys(map(self.truth.lives.get, self.held_by(attempt))):
                left = f"a row closed, and {short(life.name)} is left"
                if life.is_first and self.simulation.now - life.born > self.lease + self.simulation.slack:
                    raise Broken(NO_LEAK, left, tpu_in(life.name))
                self._outlives_its_row(life, left)  # it landed after the last get, or too late to be known

    def adopted(self, attempt, asked_at):
        for life in filter(None, map(self.truth.lives.get, names_of(attempt))):
            if life.maker:
                self.creates[life.maker].adopted = True
            # One that was born since the admin asked may not be the one that was read.
            life.owner, life.doubtful, life.left_to_sweep = attempt["id"], life.born > asked_at, False

    # Calls

    def after_get(self, name):
        life = self.truth.lives.get(name)
        get = self.simulation.now, life, life and life.owner, bool(self.holder(name))
        getcurrent().gets[name] = get
        if not getcurrent().label.startswith("observe"):  # no change relies on an observer's get
            self._gets[name] = get

    def before_delete_by_id(self, method, name, uid):
        """It needs no get, since it cannot hit a namesake."""
        if (name, uid) not in ((node.name, str(node.uid)) for node in self.simulation.cloud.nodes()):
            return
        life, holder = self.truth.lives[name], self.holder(name)
        if not life.owner:
            raise Broken(NO_WRONG_DELETE, f"{method} hit {short(name)}, which is not ours", tpu_in(name))
        if uid not in self._given_up:
            raise Broken(NO_WRONG_DELETE, f"{method} hit {short(name)}, which is in use", tpu_in(name))
        if not holder or holder["phase"] not in ("removing", "closed"):
            self.limits["it was released while its delete was on its way"] += 1
            self.truth.deleted_outside[name] = self.simulation.now

    def last_get(self, name):
        """The one on which a call that begins now relies: the caller's own, or else the latest."""
        return getcurrent().gets.get(name) or self._gets.get(name) or [None] * 4

    def before_change(self, method, name, intended_at, get):
        if not (life := self.truth.lives.get(name)):
            return
        got_at, found, owner, was_held = get
        holder = self.holder(name)
        # Google changes things by name, so the age of the get is the window in which a name can change hands.
        if owner and intended_at - got_at > self.lease + self.simulation.slack:
            raise Broken(
                NO_WRONG_DELETE, f"{method} relies on a get that is older than a lease", tpu_in(name)
            )
        marks_a_release = method in ("UpdateNode", "SetLabels") and owner
        if ((was_held or marks_a_release) and (found, owner) != (life, life.owner)) or (
            was_held and not holder
        ):
            self.limits["a name changed hands between the get and the call"] += 1
            self.truth.deleted_outside[name] = self.simulation.now
        elif not holder and not marks_a_release:
            raise Broken(NO_WRONG_DELETE, f"{method} hit {short(name)}, which is not ours", tpu_in(name))
        elif method.startswith("Delete") and holder["phase"] not in ("removing", "closed"):
            raise Broken(NO_WRONG_DELETE, f"{method} hit {short(name)}, which is in use", tpu_in(name))
        elif life.foreign and life.doubtful:
            self.limits["a stranger's copy passed for an unanswered create"] += 1
