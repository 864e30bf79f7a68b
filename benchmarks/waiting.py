"""What a tick and a request cost while many wait at a limit: python -m benchmarks.waiting"""

import logging
import statistics
import time
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import structlog

from benchmarks.capacity.__main__ import MEMORY
from orchestrator.model.actor import Actor
from orchestrator.scheduling.tick import tick
from tests.support.lab import Lab
from tpuyard.models.people import Role

MEMBER = Actor("member", Role.MEMBER)  # the default limit admits eight of their requests
ADMITTED = 8


def cpu_ms(work: Callable[[], object]) -> str:
    times = []
    for _ in range(30):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return f"{1000 * statistics.median(times):.1f}"


def measure(lab: Lab, waiting: int) -> list[str]:
    names = (f"job-{number}" for number in count())
    for _ in range(ADMITTED + waiting):
        last = lab.ask(MEMBER, name=next(names), on_limit="wait")
    lab.run("1m")
    assert lab.tpu(last.id).position == waiting
    return [
        cpu_ms(lambda: tick(lab.context, {})),
        cpu_ms(lambda: lab.tpu(last.id)),
        cpu_ms(lambda: lab.ask(MEMBER, name=next(names), on_limit="wait")),
    ]


@click.command(help=__doc__)
def main() -> None:
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    click.echo(
        "| Waiting | A tick, ms | Reading the last one's place, ms | A request, ms |\n|--:|--:|--:|--:|"
    )
    for waiting in (10, 10_000):
        with (
            TemporaryDirectory(dir=MEMORY if MEMORY.is_dir() else None) as folder,
            closing(Lab(f"sqlite:///{Path(folder, 'tpuyard.db')}")) as lab,
        ):
            click.echo(f"| {waiting:,} | {' | '.join(measure(lab, waiting))} |")


if __name__ == "__main__":
    main()
