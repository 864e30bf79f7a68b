"""The emulated cloud, with its controls. Each control is also `POST /control/<name>` over REST.

A control's `name` is a full resource name, or just the id if that is unique. One that names nothing
raises `ApiError` (NOT_FOUND); a bad argument raises `ValueError`.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from emulator import faults, nodes, queued
from emulator.catalogue import ACCELERATORS
from emulator.engine import Engine
from emulator.errors import known
from emulator.faults import Fault, NodeState
from emulator.inspection import NodeInfo, QueuedInfo, describe_node, describe_queued
from emulator.records import GONE, Node, Resource
from emulator.rpcs import RPCS
from emulator.state import Event, State
from emulator.statefile import StateFile
from emulator.world import Rule, Seconds, World

Kind = Literal["nodes", "queuedResources"]
Health = Literal["HEALTH_UNSPECIFIED", "HEALTHY", "TIMEOUT", "UNHEALTHY_TENSORFLOW", "UNHEALTHY_MAINTENANCE"]


class Cloud(Engine):
    """Safe to share between threads. With `state_file`, every change is saved before its reply."""

    def __init__(
        self,
        world: World = World(),  # noqa: B008 (it is frozen)
        now: Callable[[], float] = time.time,
        state_file: str | Path | None = None,
    ) -> None:
        self._file = StateFile(state_file) if state_file else None
        super().__init__(State(world, now(), self._file), now)

    def close(self) -> None:
        """Let go of the state file. Nothing is lost without this."""
        with self._lock:
            if self._file:
                self._file.close()

    # The world

    def configure(self, **rule: Any) -> None:
        """Add a `world.Rule`, which outranks all before it.

        configure(zone="us-east5-b", type="v6e-*", capacity=2)    # nodes of each type; None: no limit
        configure(zone="us-east5-*", region_quota=0)
        configure(build_seconds=300, creates_per_minute=91)
        configure(zone="us-east5-b", access="unreachable")        # or "forbidden", or "open" again
        """
        new = Rule.model_validate(rule)
        with self._present() as state:
            # Drop the rules that this one hides wholly, or a replayed trace would pile them up.
            added = new.model_dump(exclude_unset=True)
            state.script.rules = [old for old in state.script.rules if not _hides(added, old)] + [added]
            state.changed(state.script)
            state.rules_changed()
            if "preemptions_per_hour" in added:
                for node in state.nodes:
                    if node.state == "READY":
                        nodes.draw_preemption(state, node)
                        state.changed(node)

    def stock_out(self, zone: str = "*", type: str = "*") -> None:
        """Leave no capacity for new nodes. Those that exist stay."""
        self.configure(zone=zone, type=type, capacity=0)

    def restock(self, zone: str = "*", type: str = "*", capacity: int | None = None) -> None:
        """Make room for `capacity` nodes of each type in all, or for any number."""
        self.configure(zone=zone, type=type, capacity=capacity)

    # Faults

    def inject(self, action: faults.Action, method: str = "*", **details: Any) -> None:
        """Script a fault for calls whose method matches, such as "CreateNode" or "List*".

        fail            The call fails and has no effect (UNAVAILABLE unless told).
        fail_operation  The call succeeds and its operation fails after `seconds` (INTERNAL unless told).
                        A new node is CREATING until then and vanishes, or stays in the state `leaves`.
                        A new queued resource stays as FAILED. Any other operation has no effect.
        fail_build      A new queued resource goes PROVISIONING, SUSPENDING, FAILED with the error.
        drop_reply      The call has its effect, then fails (UNAVAILABLE unless told).
        delay           The call waits `seconds`. If its deadline passes first, it has no effect.
        hang            The call waits until its deadline and has no effect.
        land_late       The call fails with DEADLINE_EXCEEDED, and has its effect `seconds` later.

        zone="*"; times=1 (None: until `clear_faults`); skip=0 matching calls to let through first;
        error= a key of `errors.KNOWN`, such as "stockout"; or code= ("INTERNAL" or 13) and message=.
        A call suffers only the oldest fault that is due on it.
        """
        fault = Fault(action=action, method=method, **details)
        if not any(fault.fits(rpc.method, bool(rpc.operation)) for rpc in RPCS):
            raise ValueError(f"method: {method!r} matches no method that {action} applies to")
        with self._present() as state:
            state.script.faults.append(fault)
            state.changed(state.script)

    def clear_faults(self) -> None:
        """Forget every scripted fault. Calls that are to land late still will."""
        with self._present() as state:
            state.script.faults.clear()
            state.changed(state.script)

    def hold(self, id: str = "*", zone: str = "*", kind: Kind = "nodes") -> None:
        """Until `release`, keep matching nodes in CREATING, or matching queued resources in PROVISIONING.

        This holds later ones too. With hold("*-1"), a Multislice turns ACTIVE with its second slice CREATING.
        """
        if kind not in ("nodes", "queuedResources"):
            raise ValueError("kind: must be nodes or queuedResources")
        with self._present() as state:
            state.script.holds.append((kind, zone, id.rpartition("/")[2]))
            state.changed(state.script)

    def release(self) -> None:
        """End every hold. Whatever has had its build time is ready at once."""
        with self._present() as state:
            state.script.holds.clear()
            state.changed(state.script)
            for resource in (*state.nodes, *state.queued):
                if resource.held:
                    state.at(state.now, "settle_node" if isinstance(resource, Node) else "activate", resource)

    # Things that happen to one resource

    def preempt(self, name: str) -> None:
        """Preempt a running node of any tier. Its queued resource goes SUSPENDING, then SUSPENDED."""
        with self._present() as state:
            nodes.preempt(state, _node(state, name))

    def set_state(self, name: str, state: NodeState, seconds: Seconds | None = None) -> None:
        """Force a node into a state: for good, or for `seconds` and then READY. Its operation is aborted."""
        if state not in NodeState.__args__:  # type: ignore[attr-defined]
            raise ValueError(f"state: {state!r} is not a state of a node")
        with self._present() as present:
            node = _node(present, name)
            nodes.force(present, node, state)
            if seconds is not None:
                nodes.pass_through(present, node, state, (seconds, seconds), "READY")

    def set_health(
        self, name: str, health: Health, description: str = "", symptom: str | None = None
    ) -> None:
        """Set a node's health until its state next changes. A `symptom` such as OUT_OF_MEMORY is added."""
        with self._present() as state:
            node = _node(state, name)
            state.changed(node)
            node.message.health, node.message.health_description = health, description
            if symptom:
                seen = {"seconds": int(state.now)}
                node.message.symptoms.add(
                    symptom_type=symptom, details=description, worker_id="0", create_time=seen
                )

    def schedule_maintenance(self, name: str, seconds: Seconds = 3600, can_reschedule: bool = True) -> None:
        """Announce maintenance that starts in `seconds`. The node is REPAIRING while it lasts."""
        with self._present() as state:
            nodes.schedule_maintenance(state, _node(state, name), state.now + seconds, can_reschedule)

    def delete(self, name: str, at_once: bool = False) -> None:
        """Delete a node or queued resource as somebody else would, whatever its state.

        It passes through DELETING unless `at_once`. An id that both have means the queued resource.
        """
        with self._present() as state:
            resource = _find(state, name, "queuedResources", "nodes")
            if isinstance(resource, Node):
                if "settle_node" not in resource.timers or resource.state != "DELETING":
                    nodes.begin_delete(state, resource, state.conditions_for(resource.place).delete_seconds)
            elif resource.state != "DELETING":
                queued.take_down(state, state.queued.find(resource.name), GONE)
            if at_once:
                state.at(
                    state.now, "settle_node" if isinstance(resource, Node) else "settle_queued", resource
                )

    def set_labels(self, name: str, labels: dict[str, str]) -> None:
        """Replace a node's labels as somebody else would."""
        with self._present() as state:
            node = _node(state, name)
            state.changed(node)
            node.message.labels.clear()
            node.message.labels.update(labels)

    def set_guest_attribute(self, name: str, path: str, value: str, worker: int = 0) -> None:
        """Write the guest attribute "namespace/key" as that worker's VM would."""
        if not all(path.partition("/")):
            raise ValueError("path: must be namespace/key")
        with self._present() as state:
            node = _node(state, name)
            if not 0 <= worker < ACCELERATORS[node.place.type].workers:
                raise ValueError(f"worker: a {node.place.type} has no worker {worker}")
            node.guest_attributes.setdefault(worker, {})[path] = value
            state.changed(node)

    # Inspection, which is also `GET /control/<name>`

    def calls(self) -> dict[str, int]:
        """How many calls of each method have arrived, failed ones too. In Python, a missing one counts 0."""
        with self._present() as state:
            return state.calls.copy()

    def nodes(self) -> list[NodeInfo]:
        """Every node that exists, in order of name."""
        with self._present() as state:
            return [describe_node(node) for node in state.nodes]

    def queued_resources(self) -> list[QueuedInfo]:
        """Every queued resource that exists, in order of name."""
        with self._present() as state:
            return [describe_queued(each) for each in state.queued]

    def history(self, start: int = 0) -> list[Event]:
        """Calls and changes of state in order, from the `start`th on. Needs `World(history=True)`."""
        with self._present() as state:
            return _history(state)[start:]

    def chip_hours(self) -> dict[str, float]:
        """Chip-hours spent in READY so far, by node name. Needs `World(history=True)`."""
        with self._present() as state:
            hours = defaultdict[str, float](float)
            ready: dict[str, Event] = {}
            for event in _history(state):
                if event.chips and (since := ready.pop(event.name, None)):
                    hours[event.name] += since.chips * (event.time - since.time) / 3600
                if event.what == "READY":
                    ready[event.name] = event
            for since in ready.values():
                hours[since.name] += since.chips * (state.now - since.time) / 3600
            return dict(hours)


def _hides(new: dict[str, Any], old: dict[str, Any]) -> bool:
    patterns = ("project", "zone", "type", "tier")
    same_reach = all(new.get(key, "*") in ("*", old.get(key, "*")) for key in patterns)
    return same_reach and old.keys() <= {*new, *patterns}


def _history(state: State) -> list[Event]:
    if not state.world.history:
        raise ValueError("This world keeps no history: set history = true")
    return state.history


def _find(state: State, name: str, *kinds: Kind) -> Resource:
    places = [(project, zone) for project in state.projects.values() for zone in state.zones]
    for kind in kinds:
        table = (state.nodes if kind == "nodes" else state.queued).by_name
        candidates = (
            [name] if "/" in name else [f"projects/{p}/locations/{z}/{kind}/{name}" for p, z in places]
        )
        found = [table[each] for each in candidates if each in table]
        if len(found) > 1:
            raise ValueError(f"name: several are called {name}, so give the full name")
        if found:
            return found[0]
    raise known("not_found", name=name)


def _node(state: State, name: str) -> Node:
    return state.nodes.find(_find(state, name, "nodes").name)
