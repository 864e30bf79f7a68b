"""Times every route, page, hook sender, command and scheduled task as the fleet grows.

All run in this process, one at a time, on a real database. A cell is milliseconds (and queries).

python -m benchmarks.wide [--databases sqlite postgresql] [--live 10 1000 10000] [--only PATTERN]
"""

import argparse
import gc
import logging
import os
import re
import sys
import tempfile
import time
from contextlib import contextmanager
from statistics import median
from typing import NamedTuple

import structlog
from sqlalchemy import event

from benchmarks.wide.cases import CASES, forgotten
from benchmarks.wide.scene import scene_at
from tests.support.servers import Postgres

RUNS = 3
LONG_MS = 500  # a case that takes longer is not repeated


class Timing(NamedTuple):
    ms: float
    queries: int

    def __str__(self):
        return f"{self.ms:.1f} ({self.queries})"


@contextmanager
def sqlite():
    with tempfile.TemporaryDirectory() as folder:
        yield f"sqlite:///{folder}/tpuyard.db"


@contextmanager
def postgresql():
    with Postgres(durable=True) as server:
        yield server.url(server.create_database())


DATABASES = {"sqlite": sqlite, "postgresql": postgresql}


def time_once(scene, case):
    run, engine, queries = case.prepare(scene), scene.lab.context.database.engine, []
    note = event.listens_for(engine, "before_cursor_execute")(lambda *_: queries.append(1))
    began = time.perf_counter()
    run()
    timing = Timing(1000 * (time.perf_counter() - began), len(queries))
    event.remove(engine, "before_cursor_execute", note)
    scene.tidy()
    return timing


def time_case(scene, case):
    """The median run, which leaves out a first one that had to fill caches."""
    try:
        timings = [time_once(scene, case)]
        while len(timings) < RUNS and (len(timings) < 2 or timings[-1].ms < LONG_MS):
            timings.append(time_once(scene, case))
    except Exception as error:
        error.add_note(f"In the case {case.name}")
        raise
    return sorted(timings)[(len(timings) - 1) // 2]


def measure(database, live, ended, cases):
    """Each case's timing at each size."""
    results = {case: [] for case in cases}
    with DATABASES[database]() as url, scene_at(url) as scene:
        if left_out := forgotten(scene.api.app, scene.lab.engine):
            sys.exit(f"Each must be either timed or excused: {', '.join(left_out)}")
        scene.population.add_ended(ended)
        for size in live:
            print(f"Timing {database} at {size:,} live", file=sys.stderr)
            scene.population.grow_to(size)
            scene.catch_up()
            gc.freeze()  # the emulator's nodes are no part of the service's heap
            for case in cases:
                results[case].append(time_case(scene, case))
    return results


def print_details(database, live, results):
    print(f"\n{database:86}", *(f"{f'{size:,} live':>14}" for size in live))
    for case, timings in sorted(results.items(), key=lambda result: result[1][::-1], reverse=True):
        print(f"{case.group:6}{case.name:80.80}", *(f"{timing!s:>14}" for timing in timings))


def print_summary(database, live, results):
    for group in dict.fromkeys(case.group for case in results):
        for place, size in enumerate(live):
            ms = {case.name: timings[place].ms for case, timings in results.items() if case.group == group}
            slowest = max(ms, key=ms.get)
            figures = f"{len(ms):>6}{size:>8,}{median(ms.values()):>11.1f}{ms[slowest]:>12.1f}"
            print(f"{database:11}{group:6}{figures}  {slowest}")


def main(databases, live, ended, only):
    os.environ["no_proxy"] = "127.0.0.1"
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    live, cases = sorted(set(live)), [case for case in CASES if re.search(only, f"{case.group} {case.name}")]
    results = {}
    for database in databases:
        results[database] = measure(database, live, ended, cases)
        print_details(database, live, results[database])
    print(f"\nWith {ended:,} ended TPUs\n{'':17} cases    live  median ms  slowest ms")
    for database in databases:
        print_summary(database, live, results[database])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--databases", nargs="+", choices=DATABASES, default=list(DATABASES))
    parser.add_argument("--live", nargs="+", type=int, default=[10, 1000, 10_000])
    parser.add_argument("--ended", type=int, default=100_000)
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the groups and names of cases")
    main(**vars(parser.parse_args()))
