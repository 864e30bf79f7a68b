"""One trace played on the emulator, a second at a time, for one policy."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Protocol

from benchmarks.capacity.traces import HORIZON, Trace
from emulator.cloud import Cloud
from emulator.world import Rule, World

TYPE = "v6e-8"

GOOGLE = Rule(
    capacity=0,
    quota=1536,
    creates_per_minute=91,
    stockout_seconds=(5, 30),
    queue_seconds=(2, 5),
    delete_seconds=(120, 300),
)
QUEUE_LAG = 15
GOOGLES = {
    "fast refusals": Rule(),
    "slow refusals": Rule(stockout_seconds=(90, 840)),
    "20 queued a zone": Rule(queued_quota=20),
    "queue lags": Rule(queue_seconds=(QUEUE_LAG, QUEUE_LAG)),
}


class Policy(Protocol):
    cloud: Cloud
    start: float
    """The cloud's time when the requests arrived."""
    uses_queues: bool

    def step(self, most: int) -> int:
        """Acts, and moves the clock on: by a second, or by up to `most` while nothing can happen."""

    def winners(self) -> dict[str, float]:
        """The node that each served request was given, and when the policy knew that it was ready."""


@dataclass(frozen=True)
class Outcome:
    waits: list[float]
    creates: int
    wasted_chip_hours: float


def world_of(trace: Trace) -> World:
    builds = [Rule(zone=zone, build_seconds=(each, each)) for zone, each in trace.build_seconds.items()]
    return World(seed=trace.seed, history=True, rules=(GOOGLE, GOOGLES[trace.google], *builds))


def play(trace: Trace, requests: int, policy: Policy) -> Outcome:
    """Runs until every request is served and nothing else can bill."""
    cloud = policy.cloud
    if trace.google == "queue lags" and policy.uses_queues:
        trace = trace.seen_late(QUEUE_LAG)
    changes = defaultdict(list)
    for window in trace.windows:
        changes[window.opens].append((window.zone, window.nodes))
        changes[window.closes].append((window.zone, 0))

    second = checked = 0
    while second < HORIZON:
        for zone, free in changes.pop(second, ()):
            cloud.restock(zone, capacity=free and free + _held(cloud, zone))
        second += policy.step(min(min(changes, default=HORIZON) - second, 600))
        if second < checked + 10:
            continue
        checked = second
        if len(won := policy.winners()) == requests and not _losers(cloud, won):
            return Outcome(
                waits=sorted(at - policy.start for at in won.values()),
                creates=sum(count for method, count in cloud.calls().items() if method.startswith("Create")),
                wasted_chip_hours=sum(hours for name, hours in cloud.chip_hours().items() if name not in won),
            )
    return Outcome([math.inf], 0, 0)  # some request was never served


def next_change(cloud: Cloud) -> float:
    """When the cloud will next do something by itself."""
    with cloud._present() as state:
        return state._heap[0][0] if state._heap else math.inf


def _held(cloud: Cloud, zone: str) -> int:
    """No call tells this: a node that is about to meet a stockout looks like one that is being built."""
    with cloud._present() as state:
        return state.used[f"{zone} {TYPE}"]


def _losers(cloud: Cloud, won: dict[str, float]) -> bool:
    queued = (each for each in cloud.queued_resources() if each.nodes[0] not in won)
    nodes = (node for node in cloud.nodes() if node.name not in won)
    return any(each.state != "DELETING" for each in (*queued, *nodes))
