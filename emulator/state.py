"""Everything that the cloud holds, and the timers that move it along."""

import heapq
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from random import Random
from typing import Any

from emulator import catalogue, names
from emulator.records import (
    Node,
    Operation,
    Part,
    Place,
    Queued,
    Record,
    Resource,
    Script,
    Serial,
    Task,
    UsedName,
)
from emulator.statefile import StateFile
from emulator.table import Table
from emulator.world import Conditions, Rule, World


@dataclass(frozen=True, slots=True)
class Event:
    """A call that arrived (`what` is its method), or a state that a resource entered (GONE is the last)."""

    time: float
    what: str
    name: str
    chips: int = 0  # Of a node.


class State:
    def __init__(self, world: World, now: float, file: StateFile | None) -> None:
        self.world = world
        self.now = now  # While a step runs, the time at which it was due.
        self.nodes = Table[Node]()
        self.queued = Table[Queued]()
        self.operations = Table[Operation]()
        self.parts = Table[Part]()
        self.tasks = Table[Task]()
        self.used_names = Table[UsedName]()
        self.script = Script(name="script")

        self.used = Counter[str]()  # By pool of quota or capacity.
        self.capacity_changed = True
        self.waiting: dict[Place, dict[str, Queued]] = {}
        self.pending: dict[str, Node] = {}  # Those that wait in Compute Engine, oldest first.
        self.requests: dict[str, Operation] = {}  # By request id.
        self.recent_creates = defaultdict[str, deque[float]](deque)
        self.projects: dict[str, str] = {}  # By number.
        self.zones = set(catalogue.ZONES)
        self.calls = Counter[str]()
        self.history: list[Event] = []

        self._tables: dict[type, Table[Any]] = {
            Node: self.nodes,
            Queued: self.queued,
            Operation: self.operations,
            Part: self.parts,
            Task: self.tasks,
            UsedName: self.used_names,
        }
        self._serial = Serial(name="serial")
        self._heap: list[tuple[float, int, str, Record]] = []
        self._pushes = 0
        self._tidy_at = 1024
        self._file = file
        self._changes: dict[str, Record | None] = {}
        if file:
            self._restore(list(file.read()))
        self.random = Random(f"{world.seed}/{self._serial.last}")
        self.conditions = lru_cache(4096)(self._conditions)
        self.rules_changed()

    def _restore(self, records: list[Record]) -> None:
        for record in records:
            if isinstance(record, Script):
                self.script = record
            elif isinstance(record, Serial):
                self._serial = record
            self.add(record)
            for step, due in record.timers.items():
                self.at(due, step, record)
        for queued in sorted(self.queued, key=lambda each: each.serial):
            if queued.state == "WAITING_FOR_RESOURCES":
                self.waiting.setdefault(queued.place, {})[queued.name] = queued
        by_age = sorted(self.nodes, key=lambda each: each.created_at)
        self.pending = {node.name: node for node in by_age if node.state == "PENDING"}
        self._changes.clear()

    # Records

    def add(self, record: Record) -> None:
        if table := self._tables.get(type(record)):
            table.add(record)
        if isinstance(record, Resource):
            self.used.update(record.quota | record.capacity)
            self.zones.add(record.place.zone)
            self.projects[names.project_number(record.place.project)] = record.place.project
        elif isinstance(record, Operation) and record.request_id:
            self.requests[record.request_id] = record
        self.changed(record)

    def remove(self, record: Record) -> None:
        if table := self._tables.get(type(record)):
            table.remove(record.name)
        if isinstance(record, Resource):
            self.used.subtract(record.quota)
            self.capacity_changed |= bool(self.pending)  # Those may wait for quota too.
        elif isinstance(record, Operation):
            self.requests.pop(record.request_id, None)
        record.timers.clear()
        if self._file:
            self._changes[record.name] = None

    def changed(self, record: Record) -> None:
        if isinstance(record, Resource):
            record.views.clear()
        if self._file:
            self._changes[record.name] = record

    def save(self) -> None:
        if self._file and self._changes:
            self._file.write(self._changes)
            self._changes.clear()

    def serial(self) -> int:
        self._serial.last += 1
        self.changed(self._serial)
        return self._serial.last

    def note(self, what: str, name: object, chips: int = 0) -> None:
        if self.world.history:
            self.history.append(Event(self.now, what, str(name), chips))

    # Timers

    def at(self, due: float, step: str, record: Record) -> None:
        """Run `step` on `record` at that time. To call it off, take it out of `record.timers`."""
        record.timers[step] = due
        self.changed(record)
        self._pushes += 1
        heapq.heappush(self._heap, (due, self._pushes, step, record))
        if len(self._heap) > self._tidy_at:
            self._heap = [entry for entry in self._heap if entry[3].timers.get(entry[2]) == entry[0]]
            heapq.heapify(self._heap)
            self._tidy_at = 2 * len(self._heap) + 1024

    def after(self, span: tuple[float, float], step: str, record: Record) -> None:
        self.at(self.now + self.random.uniform(*span), step, record)

    def pop_due(self, until: float) -> tuple[str, Record] | None:
        """The next step that is due by `until`, with the clock moved to it."""
        while self._heap and self._heap[0][0] <= until:
            due, _, step, record = heapq.heappop(self._heap)
            if record.timers.get(step) == due:
                del record.timers[step]
                self.changed(record)
                self.now = due
                return step, record
        return None

    # Rules

    def rules_changed(self) -> None:
        rules = [*self.world.rules, *map(Rule.model_validate, self.script.rules)]
        self._rules = [(rule.patterns, rule.stated) for rule in rules]
        self.zones.update(rule.zone for rule in rules if names.is_zone(rule.zone))
        self.conditions.cache_clear()
        self.capacity_changed = True

    def _conditions(self, project: str, zone: str, type: str = "", tier: str = "") -> Conditions:
        stated: dict[str, Any] = {}
        for patterns, conditions in self._rules:
            if all(map(fnmatchcase, (project, zone, type, tier), patterns)):
                stated |= conditions
        return _DEFAULTS.model_copy(update=stated)

    def conditions_for(self, place: Place) -> Conditions:
        return self.conditions(*place[:4])

    def is_held(self, resource: Resource) -> bool:
        *_, zone, _, id = resource.name.split("/")
        collection = "nodes" if isinstance(resource, Node) else "queuedResources"
        return any(all(map(fnmatchcase, (collection, zone, id), hold)) for hold in self.script.holds)


_DEFAULTS = Conditions()
