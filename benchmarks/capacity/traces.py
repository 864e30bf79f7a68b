"""Seeded traces of capacity: when nodes come free in each zone, and when other customers take the rest."""

import math
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

ZONES = (
    "us-central1-b", "us-east1-d", "us-east5-a", "us-east5-b",
    "europe-west4-a", "asia-northeast1-b", "southamerica-west1-a", "us-south1-ai1b",
)  # fmt: skip
HORIZON = 12 * 3600
BUILD_SECONDS = (120, 300)


class Shape(NamedTuple):
    mean_gap: int  # seconds from one window to the next, in one zone
    seconds: tuple[int, int]
    nodes: tuple[int, int]


SHAPES = {
    "scarce": Shape(mean_gap=600, seconds=(30, 240), nodes=(2, 6)),
    "bursty": Shape(mean_gap=1800, seconds=(120, 600), nodes=(20, 60)),
}
KINDS = (*SHAPES, "plentiful", "uneven")


class Window(NamedTuple):
    zone: str
    opens: int
    closes: float
    nodes: int


@dataclass(frozen=True)
class Trace:
    seed: int
    build_seconds: dict[str, float]  # by zone, in the order of the requests' preference
    windows: list[Window]
    google: str = "fast refusals"
    """One of `arena.GOOGLES`."""

    @property
    def zones(self) -> list[str]:
        return list(self.build_seconds)

    def seen_late(self, seconds: int) -> "Trace":
        """As a queue meets it that notices free nodes so much later."""
        late = [each._replace(opens=each.opens and each.opens + seconds) for each in self.windows]
        return replace(self, windows=late)


def draw(kind: str, zone_count: int, seed: int) -> Trace:
    """Builds take equally long in every zone, except in `uneven`, which is otherwise `plentiful`."""
    random = Random(f"{kind} {zone_count} {seed}")
    zones, usual = ZONES[:zone_count], random.uniform(*BUILD_SECONDS)
    builds = {zone: random.uniform(*BUILD_SECONDS) if kind == "uneven" else usual for zone in zones}
    if kind not in SHAPES:
        return Trace(seed, builds, [Window(zone, 0, math.inf, 1000) for zone in zones])
    shape, windows = SHAPES[kind], []
    for zone in zones:
        closes = -3 * shape.mean_gap  # the requests arrive at any point of the pattern
        while closes < HORIZON:
            opens = closes + 1 + round(random.expovariate(1 / shape.mean_gap))
            closes = opens + random.randint(*shape.seconds)
            if closes > 0:
                windows.append(Window(zone, max(opens, 0), closes, random.randint(*shape.nodes)))
    return Trace(seed, builds, windows)
