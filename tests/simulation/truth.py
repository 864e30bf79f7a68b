"""What really happened, from the emulator's history and the users' own notes: never from the service."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from emulator.records import GONE


@dataclass
class Story:
    """What has happened to one TPU. Times are the emulator's."""

    run: str = ""  # of the hook
    asked_at: float = 0
    adopted_at: float | None = None
    deletion_asked: bool = False
    extended_by: float = 0
    lengthened_at: float = 0  # by an extension or a run
    reused_at: float = 0
    backstop_ran: bool = False
    heartbeat_at: float = 0
    warned_at: float | None = None  # first, for the expiry that it has now
    warning_answered: bool = False
    hosts_said: set[str] = field(default_factory=set)
    jobs: list[str] = field(default_factory=list)
    errors: set[tuple[str, str]] = field(default_factory=set)  # the zone and case of each that a create met
    met: set[str] = field(default_factory=set)  # the case of each that any call on its behalf met


@dataclass(eq=False)
class Life:
    """One node, or one queued resource with its nodes. A name can have one after another."""

    name: str
    born: float
    is_first: bool
    foreign: bool
    maker: str | None = None  # the attempt whose labels it has
    owner: str | None = None  # the attempt that may change it
    doubtful: bool = False  # its owner may as well leave it, as a stray
    left_to_sweep: bool = False


class Truth:
    def __init__(self, cloud, note):
        self.cloud, self.note = cloud, note
        self.states = {}  # of every node and queued resource that exists, by full name
        self.lives = {}  # of the same
        self.births = Counter()
        self.stranger_makes = None  # the name, during a stranger's create
        self.first_ready, self.first_built = {}, {}  # when it first was READY, and CREATING
        self.died = set()
        self.terminated = {}  # from when it first was, until when it last was
        self.wiped = Counter()
        self.deleted_outside = {}  # when
        self.stories = defaultdict(Story)
        self.on_change = lambda name, state: None
        self.on_task = lambda name, time: None
        self._read = 0
        self._building = None  # the history has the nodes of a queued resource right after its PROVISIONING

    def catch_up(self):
        """Returns each life that has begun since the last look."""
        events = self.cloud.history(self._read)
        self._read += len(events)
        born = []
        for event in events:
            time, what, name = event.time, event.what, event.name
            building, self._building = self._building, None
            if what == "RunTask":
                self.on_task(name, time)
            if not what.isupper():  # a call
                continue
            self.note(f"{short(name)} is {what}", "google", time)
            self.on_change(name, what)
            if self.states.get(name) == "TERMINATED":
                self.terminated[name] = self.terminated[name][0], time
            if what == GONE:
                del self.states[name], self.lives[name]
                continue
            if name not in self.states:
                if building and name.startswith(building.name.replace("/queuedResources/", "/nodes/")):
                    self.lives[name] = self._building = building
                else:
                    self.lives[name] = Life(name, time, not self.births[name], name == self.stranger_makes)
                    born.append(self.lives[name])
                self.births[name] += 1
            self.states[name] = what
            if what == "PROVISIONING":
                self._building = self.lives[name]
            elif what == "CREATING":
                self.first_built.setdefault(name, time)
            elif what == "READY":
                self.first_ready.setdefault(name, time)
            elif what == "TERMINATED":
                self.terminated[name] = self.terminated.get(name, (time,))[0], float("inf")
            elif what in ("PREEMPTED", "UNKNOWN"):
                self.died.add(name)
            elif what in ("RESTARTING", "REIMAGING"):
                self.wiped[name] += 1
        return born


def names_of(attempt):
    """The full name of everything that an attempt's row stands for."""
    if collection := {"instance": "instances", "instance_group": "instanceGroupManagers"}.get(
        attempt["kind"]
    ):
        return [f"projects/{attempt['project']}/zones/{attempt['zone']}/{collection}/{attempt['name']}"]
    parent = f"projects/{attempt['project']}/locations/{attempt['zone']}"
    nodes = [f"{parent}/nodes/{name}" for name in re.findall(r"[\w-]+", attempt["node_names"])]
    queued = attempt["kind"] == "queued_resource"
    return [f"{parent}/queuedResources/{attempt['name']}", *nodes] if queued else nodes


def is_node(name):
    """An instance or a slice of Compute Engine counts as one."""
    return "/queuedResources/" not in name


def on_compute(name):
    return "/zones/" in name


def variants_of(request):
    """A stored request, and each of its alternatives as a whole request."""
    return [request, *(request | each for each in request["alternatives"])]


def short(name):
    return name.split("/", 3)[-1]


def zone_of(name):
    return short(name).partition("/")[0]


def region_of(zone):
    return zone.rpartition("-")[0]


def tpu_in(name):
    """The name of the TPU that a resource is called after."""
    return name.rpartition("/")[2].partition("-")[0]
