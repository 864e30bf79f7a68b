"""What really happened, from the emulator's history and the users' own notes: never from the service."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime

from emulator.records import GONE

DEATHS = ("PREEMPTED", "TERMINATED", "UNKNOWN")


@dataclass
class Story:
    """What the users have asked of one TPU, and what its hosts have said. Times are the emulator's."""

    run: str = ""  # of the hook
    adopted_at: float | None = None
    deletion_asked: bool = False
    extended_by: float = 0
    heartbeat_at: float = 0
    hosts_said: set[str] = field(default_factory=set)
    jobs: list[str] = field(default_factory=list)


class Truth:
    def __init__(self, cloud, note):
        self.cloud, self.note = cloud, note
        self.states = {}  # of every node and queued resource that exists, by full name
        self.strangers = set()  # those of them that somebody else made
        self.births = defaultdict(list)
        self.first_ready = {}
        self.died = set()
        self.wiped = Counter()
        self.deleted_outside = set()
        self.stories = defaultdict(Story)
        self.refusals = 0  # answers that no retry can mend
        self.up_since = 0
        self._read = 0

    def catch_up(self):
        """Returns the name of each resource of ours that has appeared since the last look."""
        events = self.cloud.history(self._read)
        self._read += len(events)
        born = []
        for event in events:
            time, what, name = event.time, event.what, event.name
            if not what.isupper():  # a call
                continue
            self.note(f"{short(name)} is {what}", "google", time)
            if what == GONE:
                del self.states[name]
                self.strangers.discard(name)
                continue
            maker = name.replace("/nodes/", "/queuedResources/")
            if maker in self.strangers and self.states.get(maker) == "PROVISIONING":
                self.strangers.add(name)
            if name not in self.states and name not in self.strangers:
                born.append(name)
                self.births[name].append(time)
            self.states[name] = what
            if what == "READY":
                self.first_ready.setdefault(name, time)
            elif what in DEATHS:
                self.died.add(name)
            elif what in ("RESTARTING", "REIMAGING"):
                self.wiped[name] += 1
        return born


def names_of(attempt):
    """The full name of everything that an attempt's row stands for."""
    parent = f"projects/{attempt['project']}/locations/{attempt['zone']}"
    nodes = [f"{parent}/nodes/{name}" for name in re.findall(r"[\w-]+", attempt["node_names"])]
    queued = attempt["kind"] == "queued_resource"
    return [f"{parent}/queuedResources/{attempt['name']}", *nodes] if queued else nodes


def short(name):
    return name.partition("/locations/")[2] or name


def seconds(stored_time):
    return datetime.fromisoformat(f"{stored_time}Z").timestamp()
