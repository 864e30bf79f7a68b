"""Runs seeds on every core until enough TPUs have lived and ended, or replays one seed."""

import gc
import os
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context

import click

from tests.simulation.faults import KINDS
from tests.simulation.safeguards import SAFEGUARDS, without
from tests.simulation.simulation import Failed, Simulation
from tests.simulation.wiring import wiring


def warm_up():
    """Keeps the garbage collector off all that lasts as long as the process."""
    wiring()
    gc.freeze()
    gc.set_threshold(50_000)


def play(seed, size, kinds, removed):
    """Returns the report of a broken promise, or else what the run has been through."""
    try:
        with without(removed) if removed else nullcontext():
            run = Simulation(seed, size, kinds).play()
    except Failed as failure:
        return f"{failure} --without {removed}" if removed else str(failure)
    return {
        "Endings": Counter(tpu["ending"] for tpu in run.promises.tpus.values()),
        "Requests": run.done,
        "Faults": run.struck,
        "Stated limits met": run.ownership.limits,
    }


@click.command(help=__doc__)
@click.option("--lifecycles", default=100_000, show_default=True, help="At least this many TPUs.")
@click.option("--first-seed", default=0, show_default=True)
@click.option("--replay", type=int, metavar="SEED", help="Run this seed alone.")
@click.option("--size", default=100, show_default=True, help="Requests for a TPU in each seed.")
@click.option("--fault", "kinds", multiple=True, type=click.Choice(KINDS), help="Instead of the seed's own.")
@click.option("--without", "removed", type=click.Choice(list(SAFEGUARDS)), help="Remove this safeguard.")
@click.option("--processes", default=os.cpu_count(), help="By default, one for each core.")
def main(lifecycles, first_seed, replay, size, kinds, removed, processes):
    seeds = range(first_seed, first_seed - (-lifecycles // size)) if replay is None else [replay]
    began, totals, failures = time.monotonic(), defaultdict(Counter), 0
    with ProcessPoolExecutor(processes, get_context("spawn"), warm_up) as pool:
        runs = [pool.submit(play, seed, size, kinds, removed) for seed in seeds]
        for played, run in enumerate(runs, 1):
            if isinstance(result := run.result(), str):
                failures += 1
                click.echo(f"{result}\n")
            else:
                for heading, counts in result.items():
                    totals[heading].update(counts)
            if (ended := totals["Endings"].total()) >= lifecycles:  # hooks and adoption add to the requests
                break
            if played % 50 == 0:
                click.echo(f"{ended:,} lifecycles so far, {failures} seeds failed", err=True)
        pool.shutdown(cancel_futures=True)
    for heading, counts in totals.items():
        click.echo(f"{heading}: {', '.join(f'{name} {n:,}' for name, n in counts.most_common()) or 'none'}")
    took = time.monotonic() - began
    click.echo(f"{ended:,} TPU lifecycles from {played:,} seeds in {took:.0f} s. {failures} seeds failed.")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
