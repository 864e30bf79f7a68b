"""One job on tpuyard and on what a team would otherwise write: accept it over HTTP, create, record ready.

python -m benchmarks.side_by_side [--builds 0 20 300] [--runs 3] [--only tpuyard DBOS]
"""

import argparse
import time

from benchmarks.rig import Rig, percentile, print_table, spread, wait_for
from benchmarks.systems import CeleryTask, DbosWorkflow, TemporalWorkflow, Tpuyard

# How each starts on a rig. The baselines that poll are told how often.
SYSTEMS = {
    "tpuyard": lambda rig, _: Tpuyard(rig, workers=1),
    "tpuyard up": lambda rig, _: Tpuyard(rig),
    "Celery, .result()": lambda rig, _: CeleryTask(rig, poll_seconds=0),
    "Celery, polling": CeleryTask,
    "Temporal": TemporalWorkflow,
    "DBOS": DbosWorkflow,
}


def measure(name, build_seconds, jobs):
    with Rig(build_seconds=0) as rig:
        system = SYSTEMS[name](rig, 2 if build_seconds else 0.05)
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
        there = rig.ready_times()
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


def compare(names, build_seconds, jobs, runs):
    results = {name: [] for name in names}
    for _ in range(runs):
        for name in names:  # in turns, so that a slow spell of the machine hits all alike
            results[name].append(measure(name, build_seconds, jobs))
    creates = f"creates of {build_seconds:g} s" if build_seconds else "instant creates"
    print_table(
        f"{jobs:,} jobs with {creates}. "
        + (f"The median of {runs} runs, and the range." if runs > 1 else "One run."),
        "System",
        {
            name: {column: spread([run[column] for run in each]) for column in each[0]}
            for name, each in results.items()
        },
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--builds", type=float, nargs="+", default=[0, 20], help="seconds that a create takes"
    )
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--runs", type=int, help="by default 3 with instant creates, and else 1")
    parser.add_argument("--only", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    options = parser.parse_args()
    for seconds in options.builds:
        compare(options.only, seconds, options.jobs, options.runs or (1 if seconds else 3))
