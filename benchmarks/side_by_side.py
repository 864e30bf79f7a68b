"""One job on tpuyard and on what a team would otherwise write: accept it over HTTP, create, record ready.

python -m benchmarks.side_by_side [--builds 0 20 300] [--runs 3] [--only tpuyard DBOS]
"""

import argparse
import time
from collections import defaultdict

from benchmarks.rig import Rig, percentile, spread, wait_for
from benchmarks.systems import CeleryTask, DbosWorkflow, TemporalWorkflow, Tpuyard

# Each with its poll interval in seconds: for instant creates, and for slow ones.
SYSTEMS = {
    "tpuyard": (Tpuyard, 0.75, 0.75),
    "tpuyard up": (Tpuyard, None, None),
    "Celery, .result()": (CeleryTask, 0, 0),
    "Celery, polling": (CeleryTask, 0.05, 2),
    "Temporal": (TemporalWorkflow, 0.05, 2),
    "DBOS": (DbosWorkflow, 0.05, 2),
}


def measure(name, build_seconds, jobs):
    start, quick_poll, slow_poll = SYSTEMS[name]
    with Rig(build_seconds=0) as rig:
        system = start(rig, slow_poll if build_seconds else quick_poll)
        rig.ask(["warm-up"])
        wait_for(lambda: system.count_ready() and system.is_settled(), 60)
        # With one exact time, a poll that divides it would always come just after the node is ready.
        rig.control(
            "configure", build_seconds=[max(0, build_seconds - 2), build_seconds and build_seconds + 2]
        )

        calls, cpu, began = sum(rig.inspect("calls").values()), rig.cpu_seconds(), time.time()
        rig.ask([f"job{index}" for index in range(jobs)])
        time.sleep(build_seconds / 2)
        memory = rig.memory_mib()
        wait_for(lambda: system.count_ready() > jobs and system.is_settled(), 900)
        cpu, calls = rig.cpu_seconds() - cpu, sum(rig.inspect("calls").values()) - calls

        here = system.ready_times()
        there = {node["id"].partition("-")[0]: node["ready_at"] for node in rig.inspect("nodes")}
        del here["warm-up"]
        assert len(there) == jobs + 1 == len(rig.inspect("nodes")), "each job makes exactly one node"
    if not build_seconds:
        return {"jobs/s": jobs / (max(here.values()) - began), "CPU ms/job": 1000 * cpu / jobs}
    return {
        "CPU ms/job": 1000 * cpu / jobs,
        "API calls/job": calls / jobs,
        "delay p99, s": percentile([here[job] - there[job] for job in here], 0.99),
        "MiB": memory,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--builds", type=float, nargs="+", default=[0, 20], help="seconds that a create takes"
    )
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    for build_seconds in options.builds:
        results = defaultdict(list)
        for _ in range(options.runs):
            for name in options.only:  # in turns, so that a slow spell of the machine hits all alike
                results[name].append(measure(name, build_seconds, options.jobs))
        columns = list(results[options.only[0]][0])
        print(f"\n{options.jobs} jobs, creates of {build_seconds:g} s, median (range) of {options.runs}\n")
        print("| System |", " | ".join(columns), "|")
        print("|---" * (len(columns) + 1) + "|")
        for name, runs in results.items():
            figures = (spread([run[column] for run in runs]) for column in columns)
            print(f"| {name} |", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
