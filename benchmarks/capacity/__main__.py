"""Time to ready, create calls and waste on seeded capacity traces: python -m benchmarks.capacity"""

import logging
import statistics
from collections.abc import Iterable
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import structlog

from benchmarks.capacity import models, traces
from benchmarks.capacity.arena import Outcome, play
from benchmarks.capacity.service import Tpuyard
from tests.support.databases import SqliteDatabases

MEMORY = Path("/dev/shm")  # on virtual time, waiting for the disk changes no figure
ZONE_COUNTS = (2, 4, 8)
SEEDS = {1: 8, 50: 2}  # for each number of zones, by the number of requests
MODELS = {
    "oracle": models.Oracle,
    "sequential failover": models.Sequential,
    "remembering": models.Remembering,
    "race everything": models.RaceEverything,
}
OURS = ("tpuyard", "tpuyard, racing")


class Figures(NamedTuple):
    median: float
    p95: float
    mean: float
    creates: float  # for each request
    waste: float


def figures(outcomes: list[Outcome]) -> Figures:
    waits = [wait for outcome in outcomes for wait in outcome.waits]
    return Figures(
        statistics.median(waits),
        statistics.quantiles(waits, n=20, method="inclusive")[-1],
        statistics.mean(waits),
        sum(outcome.creates for outcome in outcomes) / len(waits),
        sum(outcome.wasted_chip_hours for outcome in outcomes) / len(waits),
    )


def run(policy: str, trace: traces.Trace, requests: int, databases: SqliteDatabases) -> Outcome:
    if policy in MODELS:
        return play(trace, requests, MODELS[policy](trace, requests))
    racing = {"race": len(trace.zones), "queued": True} if "racing" in policy else {}
    with databases.migrated() as url, closing(Tpuyard(trace, requests, url, **racing)) as service:
        return play(trace, requests, service)


def report(label: str, results: dict[str, list[Outcome]]) -> None:
    oracle = figures(results["oracle"])
    for policy, outcomes in results.items():
        each = figures(outcomes)
        times = (f"{seconds:.0f}" for seconds in (each.median, each.p95))
        row(
            [
                label,
                policy,
                *times,
                f"{each.mean - oracle.mean:.1f}",
                f"{each.creates:.1f}",
                f"{each.waste:.3f}",
            ]
        )
        label = ""


def row(cells: Iterable[str]) -> None:
    click.echo(f"| {' | '.join(cells)} |")


@click.command(help=__doc__)
@click.option("--first-seed", default=2000, help="Tune on lower seeds than those that are reported.")
@click.option("--trace", "kinds", multiple=True, type=click.Choice(traces.KINDS), default=traces.KINDS)
@click.option("--requests", "sizes", multiple=True, type=click.Choice(list(SEEDS)), default=list(SEEDS))
@click.option("--by-zones", is_flag=True, help="Also show each number of zones by itself.")
def main(first_seed: int, kinds: list[str], sizes: list[int], by_zones: bool) -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    row(
        [
            "Trace, requests",
            "Policy",
            "Median, s",
            "p95, s",
            "Above oracle, s",
            "Creates",
            "Chip-hours wasted",
        ]
    )
    row(["---", "---", *["--:"] * 5])
    with TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as folder:
        databases = SqliteDatabases(Path(folder))
        for kind, requests in product(kinds, sizes):
            if kind == "uneven" and requests > 1:
                continue
            # With plenty, seeds differ only in their build times.
            seeds = range(first_seed, first_seed + SEEDS[requests] // (1 if kind in traces.SHAPES else 2))
            drawn = [traces.draw(kind, count, seed) for count, seed in product(ZONE_COUNTS, seeds)]
            results = {
                policy: [run(policy, trace, requests, databases) for trace in drawn]
                for policy in (*MODELS, *OURS)
            }
            report(f"{kind}, {requests}", results)
            for index, count in enumerate(ZONE_COUNTS if by_zones else ()):
                part = slice(index * len(seeds), (index + 1) * len(seeds))
                report(f"{count} zones", {policy: outcomes[part] for policy, outcomes in results.items()})


if __name__ == "__main__":
    main()
