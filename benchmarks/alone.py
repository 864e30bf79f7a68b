"""One TPU at a time, on virtual time: how often it is read while it is built, and how late it is seen ready.

python -m benchmarks.alone
"""

import logging
import tempfile
from statistics import mean

import structlog
from sqlalchemy import select

from benchmarks.rig import print_table
from orchestrator.db.tables.core import operations
from tests.support.lab import Lab

BUILDS = {"2 to 5 minutes": [120, 300], "Steady: 175 to 185 s": [175, 185]}
SEEN_BEFORE, MEASURED = 20, 30
POLL_SECONDS = 2

_UNREAD = select(operations.c.id).where(operations.c.due_at.is_not(None))


def settle(lab):
    lab.run_until(lambda: not lab.read(lambda connection: connection.scalar(_UNREAD)))


def reads_so_far(lab):
    """One TPU is read by name. The lists are the sweep for strays, which runs with or without it."""
    return sum(count for method, count in lab.cloud.calls().items() if method.startswith("Get"))


def build(lab, name):
    """The reads that it took, the build's seconds, and how long after its end the TPU was ready."""
    before, began = reads_so_far(lab), lab.clock.timestamp()
    tpu = lab.ready(name=name)
    settle(lab)
    reads = reads_so_far(lab) - before
    (node,) = lab.cloud.nodes()
    lab.delete(name)
    lab.until("deleted", tpu.id)
    settle(lab)
    return reads, node.ready_at - began, tpu.ready_at.timestamp() - node.ready_at


def measure(build_seconds):
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(f"sqlite:///{folder}/tpuyard.db")
        lab.cloud.configure(build_seconds=build_seconds)
        builds = [build(lab, f"tpu{index}") for index in range(SEEN_BEFORE + MEASURED)]
        lab.close()
    reads, seconds, delays = zip(*builds[SEEN_BEFORE:], strict=True)
    return {
        "Reads": f"{mean(reads):.1f}",
        "Reads by polling": f"{mean(each // POLL_SECONDS + 1 for each in seconds):.1f}",
        "Delay, s": f"{mean(delays):.2f} / {max(delays):.2f}",
        "Delay by polling, s": f"{POLL_SECONDS / 2:.2f} / {POLL_SECONDS:.2f}",
    }


if __name__ == "__main__":
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    print_table(
        f"One TPU alone, against polling every {POLL_SECONDS} s. Means of {MEASURED} builds, after"
        f" {SEEN_BEFORE} in the same zone. A delay is the mean and the longest; polling's are calculated."
        " The sweep for strays is not counted.",
        "Builds",
        {name: measure(seconds) for name, seconds in BUILDS.items()},
    )
