"""Calls to Compute Engine for each resource made, with many TPUs in flight at once, on virtual time.

    python -m benchmarks.compute_scale [TPUS]

A host is one resource. A slice is three: its template, its policy and its group, whose VMs are not counted.
"""

import sys
import tempfile
from collections import Counter
from contextlib import closing

from sqlalchemy import func, select

from emulator.world import World
from launcher.logs import set_up_logs
from orchestrator.db.tables.core import tpus
from orchestrator.limits import defaults
from tests.support.lab import Lab
from tpuyard.models.people import Defaults

MOST_CALLS = 3
# As users of Compute Engine have measured them.
TIMES = {"build_seconds": (120, 420), "delete_seconds": (50, 80), "queue_seconds": (2, 7)}


def measure(type: str, count: int) -> bool:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Lab(f"sqlite:///{folder}/yard.db", World(rules=[TIMES]), creates_per_minute=10**6)) as lab,
    ):

        def run_until_all(state: str) -> Counter[str]:
            query = select(func.count()).where(tpus.c.state == state)
            lab.run_until(lambda: lab.read(lambda connection: connection.scalar(query)) == count, "1h")
            return Counter(lab.cloud.calls())

        lab.do(defaults.change, Defaults(max_chips=None))
        for number in range(count):
            lab.ask(name=f"n{number}", api="compute", accelerator_type=type)
        ready, made = run_until_all("ready"), len(lab.hardware())
        for number in range(count):
            lab.delete(f"n{number}")
        gone = run_until_all("deleted") - ready
        assert not lab.hardware()
    print(f"{count} of {type}, {made} resources")
    for phase, calls in (("until all are ready", ready), ("until all are gone again", gone)):
        print(f"  {calls.total() / made:.2f} calls each {phase}: {dict(calls.most_common(8))}")
    return max(ready.total(), gone.total()) <= MOST_CALLS * made


if __name__ == "__main__":
    set_up_logs("warning")
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    results = [measure(type, count) for type in ("v6e-8", "v6e-16")]
    print(f"At most {MOST_CALLS} calls for each resource, each way: {'met' if all(results) else 'MISSED'}")
    sys.exit(not all(results))
