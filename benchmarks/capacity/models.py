"""Models of other tools' policies, and an oracle. They are not runs of those tools.

They create and delete through Google's client, within the same limits as tpuyard. Their reads are free.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import count

from google.api_core.exceptions import FailedPrecondition, ResourceExhausted

from benchmarks.capacity.arena import TYPE, world_of
from benchmarks.capacity.traces import Trace
from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel
from emulator.state import Event
from tests.support.emulated import client_on, node_spec, parent_in


class Model:
    uses_queues = False

    def __init__(self, trace: Trace, requests: int) -> None:
        self.trace, self.requests = trace, requests
        self.start = 0.0
        self.now = 0
        self.cloud = Cloud(world_of(trace), lambda: self.now)
        self.client = client_on(InProcessChannel(self.cloud))
        self.won: dict[str, float] = {}
        self.ended: dict[str, Event] = {}  # how each create ended: READY or GONE
        self._serial, self._events_read = count(), 0

    def act(self) -> None:
        raise NotImplementedError

    def step(self, most: int) -> int:
        for event in self.cloud.history(self._events_read):
            self._events_read += 1
            if event.what in ("READY", "GONE"):
                self.ended.setdefault(event.name, event)
        self.act()
        self.now += 1
        return 1

    def winners(self) -> dict[str, float]:
        return self.won

    def create(self, zone: str, queued: bool = False) -> str | None:
        """The node's name, or None if the call was refused for the rate or the quota."""
        parent, name = parent_in(zone), f"n{next(self._serial)}"
        try:
            if queued:
                spec = {"parent": parent, "node_id": name, "node": node_spec(TYPE)}
                resource = {"tpu": {"node_spec": [spec]}, "spot": {}}
                self.client.create_queued_resource(
                    parent=parent, queued_resource_id=name, queued_resource=resource
                )
            else:
                node = node_spec(TYPE, scheduling_config={"spot": True})
                self.client.create_node(parent=parent, node_id=name, node=node)
        except ResourceExhausted:
            return None
        return f"{parent}/nodes/{name}"


class Oracle(Model):
    """Knows the trace: it takes each node in the second that it comes free, where builds are quickest."""

    def __init__(self, trace: Trace, requests: int) -> None:
        super().__init__(trace, requests)
        soonest = sorted(trace.windows, key=lambda window: window.opens + trace.build_seconds[window.zone])
        self.plan = [window for window in soonest for _ in range(min(window.nodes, requests))][:requests]
        self.nodes: list[str | None] = []

    def act(self) -> None:
        self.nodes += [self.create(window.zone) for window in self.plan if window.opens == self.now]
        self.won = {name: event.time for name, event in self.ended.items() if event.what == "READY"}


@dataclass
class Turn:
    zone: int = 0
    node: str | None = None
    sleeps_until: int = 0


class Sequential(Model):
    """Each request tries the zones in order, alone, and rests 30 s after a round that failed."""

    def __init__(self, trace: Trace, requests: int) -> None:
        super().__init__(trace, requests)
        self.turns = [Turn() for _ in range(requests)]

    def act(self) -> None:
        for turn in self.turns:
            if turn.node and (end := self.ended.get(turn.node)):
                if end.what == "READY":
                    self.won[turn.node] = end.time
                else:
                    self._move_on(turn)
            if not turn.node and turn.sleeps_until <= self.now:
                turn.node = self.create(self.trace.zones[turn.zone])
                if not turn.node:
                    self._move_on(turn)

    def _move_on(self, turn: Turn) -> None:
        turn.node, turn.zone = None, (turn.zone + 1) % len(self.trace.zones)
        if turn.zone == 0:
            turn.sleeps_until = self.now + 30


class Bucket:
    """Creates a minute, of which a minute's worth may go at once."""

    def __init__(self, rate: float) -> None:
        self.most = self.rate = self.tokens = rate

    def pass_second(self) -> None:
        self.rate = min(self.most, self.rate + self.most / 3600)
        self.tokens = min(max(self.rate, 1), self.tokens + self.rate / 60)


@dataclass
class Poll:
    zone: str
    at: float
    pause: float = 1


class Remembering(Model):
    """Zones in order on a 10 s tick, each with a rate that falls with its failures."""

    def __init__(self, trace: Trace, requests: int) -> None:
        super().__init__(trace, requests)
        self.overall, self.buckets = Bucket(60), {zone: Bucket(16) for zone in trace.zones}
        self.polls: dict[str, Poll] = {}

    def act(self) -> None:
        for bucket in (self.overall, *self.buckets.values()):
            bucket.pass_second()
        for node, poll in list(self.polls.items()):
            if poll.at <= self.now:
                self._poll(node, poll)
        for zone, bucket in self.buckets.items() if self.now % 10 == 0 else ():
            while (
                len(self.won) + len(self.polls) < self.requests
                and min(bucket.tokens, self.overall.tokens) >= 1
            ):
                bucket.tokens, self.overall.tokens = bucket.tokens - 1, self.overall.tokens - 1
                if created := self.create(zone):
                    self.polls[created] = Poll(zone, self.now + 1)

    def _poll(self, node: str, poll: Poll) -> None:
        end = self.ended.get(node)
        if not end or end.time > poll.at:
            poll.pause = min(30, poll.pause * 1.5)
            poll.at += poll.pause
            return
        del self.polls[node]
        if end.what == "READY":
            self.won[node] = poll.at
        else:
            self.buckets[poll.zone].rate = max(0.5, 0.7 * self.buckets[poll.zone].rate)


class RaceEverything(Model):
    """A queued resource in every zone. A 30 s loop sees the winner, and drops the others when it can."""

    uses_queues = True

    def __init__(self, trace: Trace, requests: int) -> None:
        super().__init__(trace, requests)
        self.races: list[dict[str, str]] = [{} for _ in range(requests)]
        self.losers: set[str] = set()

    def act(self) -> None:
        if self.now % 30:
            return
        for race in list(self.races):
            if ready := [node for node in race.values() if node in self.ended]:
                winner = min(ready, key=lambda node: self.ended[node].time)
                self.won[winner] = self.now
                self.losers |= set(race.values()) - {winner}
                self.races = [other for other in self.races if other is not race]
        for loser in sorted(self.losers):
            with suppress(FailedPrecondition):  # it is being built
                self.client.delete_queued_resource(
                    {"name": loser.replace("/nodes/", "/queuedResources/"), "force": True}
                )
                self.losers.remove(loser)
        # Zone by zone, so that under the rate limit every request has a place in some queue.
        for zone in self.trace.zones:
            for race in self.races:
                if zone not in race:
                    if not (node := self.create(zone, queued=True)):
                        return
                    race[zone] = node
