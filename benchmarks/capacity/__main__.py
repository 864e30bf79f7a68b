"""Time to ready, create calls and waste on seeded capacity traces: python -m benchmarks.capacity"""

import logging
import statistics
from collections.abc import Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import structlog

from benchmarks.capacity import models, traces
from benchmarks.capacity.arena import GOOGLES, Outcome, play
from benchmarks.capacity.service import Tpuyard
from tests.support.databases import SqliteDatabases

MEMORY = Path("/dev/shm")  # on virtual time, waiting for the disk changes no figure
ZONE_COUNTS = (2, 4, 8)
OTHERS = {
    "oracle": models.Oracle,
    "Sequential failover": models.Sequential,
    "Remembering": models.Remembering,
    "Race everything": models.RaceEverything,
}


class Cell(NamedTuple):
    provisioning_model: str
    google: str
    kind: str
    requests: int

    def __str__(self) -> str:
        return ", ".join(map(str, self))


def cells() -> Iterator[Cell]:
    for model, google in product(("spot", "on_demand"), GOOGLES):
        if model == "spot" or google.endswith("refusals"):  # a single on-demand host meets no queue
            kinds = traces.KINDS if google == "fast refusals" else traces.SHAPES
            for kind, requests in product(kinds, (1, 50)):
                if (requests, google) != (1, "20 queued a zone") and (requests, kind) != (50, "uneven"):
                    yield Cell(model, google, kind, requests)


def run(cell: Cell, trace: traces.Trace) -> dict[str, Outcome]:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    outcomes = {
        name: play(trace, cell.requests, model(trace, cell.requests)) for name, model in OTHERS.items()
    }
    with (
        TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as folder,
        SqliteDatabases(Path(folder)).migrated() as url,
        closing(Tpuyard(trace, cell.requests, url, cell.provisioning_model)) as service,
    ):
        return outcomes | {"tpuyard": play(trace, cell.requests, service)}


def report(cell: Cell, results: list[dict[str, Outcome]]) -> None:
    mean = {
        name: statistics.mean(wait for each in results for wait in each[name].waits) for name in results[0]
    }
    oracle, requests = mean.pop("oracle"), len(results) * cell.requests
    above = {name: seconds - oracle for name, seconds in mean.items()}
    sequential, ours = above["Sequential failover"], [each["tpuyard"] for each in results]
    row(
        [
            str(cell),
            *(f"{seconds:.0f}".replace("inf", "never") for seconds in above.values()),
            f"{above['tpuyard'] / sequential:.2f}" if cell.kind in traces.SHAPES else "",
            f"{sum(each.creates for each in ours) / requests:.1f}",
            f"{sum(each.wasted_chip_hours for each in ours) / requests:.3f}",
        ]
    )


def row(texts: Iterable[str]) -> None:
    click.echo(f"| {' | '.join(texts)} |")


@click.command(help=__doc__)
@click.option("--first-seed", default=4000, help="Tune on lower seeds than those that are reported.")
@click.option("--seeds", default=5, help="For each number of zones. One request gets twice as many.")
@click.option("--only", multiple=True, help="Only the rows whose name has this text.")
@click.option("--processes", default=2)
def main(first_seed: int, seeds: int, only: list[str], processes: int) -> None:
    heads = [*list(OTHERS)[1:], "tpuyard", "Share of sequential", "Creates", "Chip-hours wasted"]
    row(["Model, Google, trace, requests", *heads])
    row(["---", *["--:"] * len(heads)])
    with ProcessPoolExecutor(processes) as pool:
        for cell in cells():
            if all(text in str(cell) for text in only):
                numbers = range(first_seed, first_seed + seeds * (2 if cell.requests == 1 else 1))
                drawn = (traces.draw(cell.kind, count, seed) for count, seed in product(ZONE_COUNTS, numbers))
                played = pool.map(partial(run, cell), (replace(each, google=cell.google) for each in drawn))
                report(cell, list(played))


if __name__ == "__main__":
    main()
