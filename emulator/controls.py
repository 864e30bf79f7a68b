"""Ways to make things happen to the cloud. Each is also `POST /control/<method>`.

A `name` is a full resource name, or just the id if that is unique. One that names nothing raises `ApiError`
(NOT_FOUND); any other bad argument raises `ValueError`.
"""

from typing import Any, Literal

from pydantic import validate_call

from emulator import faults, nodes, operations, queued, tasks
from emulator.catalogue import ACCELERATORS
from emulator.compute.call import GROUPS, INSTANCES
from emulator.compute.methods import METHODS
from emulator.engine import Engine
from emulator.errors import known
from emulator.faults import Fault, NodeState
from emulator.records import GONE, Node, Resource
from emulator.rpcs import RPCS
from emulator.state import State
from emulator.world import Rule, Seconds, ZonePattern

Kind = Literal["nodes", "queuedResources"]
Health = Literal["HEALTH_UNSPECIFIED", "HEALTHY", "TIMEOUT", "UNHEALTHY_TENSORFLOW", "UNHEALTHY_MAINTENANCE"]


class Controls(Engine):
    # The world

    @validate_call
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

    @validate_call
    def stock_out(self, zone: str = "*", type: str = "*") -> None:
        """Leave no capacity for new nodes. Those that exist stay."""
        self.configure(zone=zone, type=type, capacity=0)

    @validate_call
    def restock(self, zone: str = "*", type: str = "*", capacity: int | None = None) -> None:
        """Make room for `capacity` nodes of each type in all, or for any number."""
        self.configure(zone=zone, type=type, capacity=capacity)

    # Faults

    @validate_call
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
        version="v2alpha1" strikes only that version of the Tpu service; limit= is what "quota" states.
        A call suffers only the oldest fault that is due on it.
        """
        fault = Fault(action=action, method=method, **details)
        methods = [(rpc.method, bool(rpc.operation)) for rpc in RPCS]
        methods += [(name, each.has_operation) for name, each in METHODS.items()]
        methods += [(name, False) for name in tasks.METHODS]
        if not any(fault.fits(*each) for each in methods):
            raise ValueError(f"method: {method!r} matches no method that {action} applies to")
        with self._present() as state:
            state.script.faults.append(fault)
            state.changed(state.script)

    @validate_call
    def clear_faults(self) -> None:
        """Forget every scripted fault. Calls that are to land late still will."""
        with self._present() as state:
            state.script.faults.clear()
            state.changed(state.script)

    @validate_call
    def hold(self, id: str = "*", zone: ZonePattern = "*", kind: Kind = "nodes") -> None:
        """Until `release`, keep matching nodes in CREATING, or matching queued resources in PROVISIONING.

        This holds later ones too. With hold("*-1"), a Multislice turns ACTIVE with its second slice CREATING.
        """
        with self._present() as state:
            state.script.holds.append((kind, zone, id.rpartition("/")[2]))
            state.changed(state.script)

    @validate_call
    def release(self) -> None:
        """End every hold. Whatever has had its build time is ready at once."""
        with self._present() as state:
            state.script.holds.clear()
            state.changed(state.script)
            for resource in (*state.nodes, *state.queued):
                if resource.held:
                    state.at(state.now, "settle_node" if isinstance(resource, Node) else "activate", resource)

    # Things that happen to one resource

    @validate_call
    def preempt(self, name: str) -> None:
        """Preempt a running node of any tier. Its queued resource goes SUSPENDING, then SUSPENDED."""
        with self._present() as state:
            nodes.preempt(state, _node(state, name))

    @validate_call
    def reclaim(self, name: str, at_once: bool = False) -> None:
        """Preempt a node and remove it, with no delete operation. No read ever shows it PREEMPTED.

        It passes through DELETING unless `at_once`. Its queued resource goes SUSPENDING, then SUSPENDED.
        """
        with self._present() as state:
            node = _node(state, name)
            if node.state == "DELETING":
                return
            nodes.preempt(state, node)
            if node.queued:
                queued.lose_node(state, state.queued.find(node.queued))
            nodes.begin_delete(
                state, node, (0, 0) if at_once else state.conditions_for(node.place).delete_seconds
            )

    @validate_call
    def lose_node(self, name: str) -> None:
        """Make one node of an ACTIVE queued resource vanish, while that stays ACTIVE."""
        with self._present() as state:
            node = _node(state, name)
            if not node.queued or state.queued.find(node.queued).state != "ACTIVE":
                raise ValueError(f"name: {name} is not a node of an ACTIVE queued resource")
            nodes.interrupt(state, node)
            nodes.enter(state, node, GONE)

    @validate_call
    def set_state(self, name: str, state: NodeState, seconds: Seconds | None = None) -> None:
        """Force a node into a state: for good, or for `seconds` and then READY. Its operation is aborted."""
        with self._present() as present:
            node = _node(present, name)
            nodes.force(present, node, state)
            if seconds is not None:
                nodes.pass_through(present, node, state, (seconds, seconds), "READY")

    @validate_call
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

    @validate_call
    def schedule_maintenance(self, name: str, seconds: Seconds = 3600, can_reschedule: bool = True) -> None:
        """Announce maintenance that starts in `seconds`. The node is REPAIRING while it lasts."""
        with self._present() as state:
            nodes.schedule_maintenance(state, _node(state, name), state.now + seconds, can_reschedule)

    @validate_call
    def delete(self, name: str, at_once: bool = False) -> None:
        """Delete a node or queued resource as somebody else would, in any state, leaving an operation.

        It passes through DELETING unless `at_once`. An id that both have means the queued resource.
        """
        with self._present() as state:
            resource = _find(state, name, "queuedResources", "nodes")
            if isinstance(resource, Node):
                if "settle_node" not in resource.timers or resource.state != "DELETING":
                    nodes.begin_delete(state, resource, state.conditions_for(resource.place).delete_seconds)
                    operations.note_delete(state, resource)
            elif resource.state != "DELETING":
                queued.take_down(state, state.queued.find(resource.name), GONE)
                operations.note_delete(state, resource)
            if at_once:
                state.at(
                    state.now, "settle_node" if isinstance(resource, Node) else "settle_queued", resource
                )

    @validate_call
    def set_labels(self, name: str, labels: dict[str, str]) -> None:
        """Replace a node's labels as somebody else would."""
        with self._present() as state:
            node = _node(state, name)
            state.changed(node)
            node.message.labels.clear()
            node.message.labels.update(labels)

    @validate_call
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


def _hides(new: dict[str, Any], old: dict[str, Any]) -> bool:
    patterns = ("project", "zone", "type", "tier")
    same_reach = all(new.get(key, "*") in ("*", old.get(key, "*")) for key in patterns)
    return same_reach and old.keys() <= {*new, *patterns}


def _find(state: State, name: str, *kinds: Kind) -> Resource:
    places = [(project, zone) for project in state.projects.values() for zone in state.zones]
    for kind in kinds:
        table = (state.nodes if kind == "nodes" else state.queued).by_name
        paths = [f"locations/{{}}/{kind}"]
        paths += [f"zones/{{}}/{each}" for each in (INSTANCES, GROUPS) if kind == "nodes"]
        everywhere = (f"projects/{p}/{path.format(z)}/{name}" for p, z in places for path in paths)
        candidates = [name] if "/" in name else everywhere
        found = [table[each] for each in candidates if each in table]
        if len(found) > 1:
            raise ValueError(f"name: several are called {name}, so give the full name")
        if found:
            return found[0]
    raise known("not_found", name=name)


def _node(state: State, name: str) -> Node:
    return state.nodes.find(_find(state, name, "nodes").name)
