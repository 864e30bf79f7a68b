"""tpuyard by itself, as real processes: how soon it reacts, and what it needs to hold a fleet.

python -m benchmarks.fleet [latency idle crowded deletes workers memory]
"""

import argparse
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
from sqlalchemy import select

from benchmarks.rig import REQUEST, TOKEN, Rig, percentile, wait_for
from benchmarks.systems import Tpuyard
from orchestrator.db.tables.core import tpus
from tests.support.servers import Postgres


def names(count, prefix="job"):
    return [f"{prefix}{index}" for index in range(count)]


def calls_of(rig, method):
    """When each node's first such call reached the emulator, by the name of its TPU."""
    calls = [event for event in rig.inspect("history") if event["what"] == method]
    return {event["name"].rpartition("/")[2].rpartition("-")[0]: event["time"] for event in reversed(calls)}


def in_ms(delays):
    return f"median {1000 * statistics.median(delays):.0f} ms, p99 {1000 * percentile(delays, 0.99):.0f} ms"


def latency():
    for label, workers in (("tpuyard up", 0), ("three parts", 1)):
        with Rig(build_seconds=3600) as rig:
            Tpuyard(rig, workers)
            sent = {}
            for name in names(101):
                sent[name] = time.time()
                rig.ask([name])
                time.sleep(0.137)
            arrived = calls_of(rig, "CreateNode")
            print(f"POST to CreateNode, idle, {label}: {in_ms([arrived[n] - sent[n] for n in sent][1:])}")


def idle():
    with Rig(build_seconds=0) as rig:
        system = Tpuyard(rig)
        rig.ask(names(100))
        wait_for(system.is_idle)
        before = rig.cpu_seconds()
        time.sleep(60)
        print(f"tpuyard up, idle with 100 ready: {(rig.cpu_seconds() - before) / 60:.1%} of a core")


def crowded():
    with Rig(build_seconds=0) as rig:
        system = Tpuyard(rig)
        rig.ask(names(1000))
        wait_for(system.is_idle)
        rig.send([("POST", f"/api/v1/tpus/{name}/release", None) for name in names(1000)])
        rig.control("configure", build_seconds=20)
        time.sleep(5)  # each release sweeps the zone
        before = Counter(rig.inspect("calls"))
        rig.ask(["alone"])
        wait_for(system.is_idle)
        print(f"One create of 20 s among 1,000 nodes: {dict(Counter(rig.inspect('calls')) - before)}")


def deletes():
    """Expiries and hooks that say "finished", while 1,000 other TPUs are asked for and built."""
    with Rig(build_seconds=0) as rig:
        system = Tpuyard(rig, workers=1)
        conditions = {"provision_when": "status == 'started'", "teardown_when": "status == 'finished'"}
        hook = {"name": "runs", "sender": "token", "key": "run", "template": REQUEST, **conditions}
        rig.send([("POST", "/api/v1/hooks", hook | {"secret": TOKEN, "user": "admin"})])
        rig.send([("POST", "/hooks/runs", {"run": run, "status": "started"}) for run in range(100)], 1)
        hooked = [name for (name,) in system.rows(select(tpus.c.name).order_by(tpus.c.id))]
        expiring = {f"expiring{index}": f"{6 + index / 5}s" for index in range(100)}
        rig.send([("POST", "/api/v1/tpus", REQUEST | {"name": n, "ttl": ttl}) for n, ttl in expiring.items()])
        wait_for(lambda: system.count_ready() == 200)

        rig.control("configure", build_seconds=20)
        finished = {}
        with ThreadPoolExecutor(1) as background:
            background.submit(rig.ask, names(1000))
            for run, name in enumerate(hooked):
                finished[name] = time.time()
                rig.send([("POST", "/hooks/runs", {"run": run, "status": "finished"})], 1)
                time.sleep(0.25)
        wait_for(lambda: rig.inspect("calls")["DeleteNode"] >= 200)
        called = calls_of(rig, "DeleteNode")
        expiries = system.rows(select(tpus.c.name, tpus.c.expires_at).where(tpus.c.name.in_(expiring)))
        print(f"Expiry to DeleteNode: {in_ms([called[name] - at.timestamp() for name, at in expiries])}")
        print(
            f"A pipeline's end to DeleteNode: {in_ms([called[name] - at for name, at in finished.items()])}"
        )


def memory(minutes=30):
    """10,000 creates in flight, and then 20 a second deleted and replaced."""
    with Rig(build_seconds=36_000) as rig:
        Tpuyard(rig, workers=1)
        fleet = names(10_000)
        rig.ask(fleet)
        wait_for(lambda: rig.inspect("calls").get("CreateNode", 0) >= len(fleet))
        time.sleep(10)
        print(f"10,000 in flight: {rig.memory_mib():.0f} MiB", flush=True)
        began = time.monotonic()
        for second in range(1, 60 * minutes + 1):
            fleet += names(20, f"second{second}x")
            rig.send([("DELETE", f"/api/v1/tpus/{fleet.pop(0)}", None) for _ in range(20)], 1)
            rig.ask(fleet[-20:])
            time.sleep(max(0, began + second - time.monotonic()))
            if second % 300 == 0:
                print(
                    f"  after {(time.monotonic() - began) / 60:.0f} min of churn: {rig.memory_mib():.0f} MiB",
                    flush=True,
                )


def workers(jobs=2000):
    """Instant creates on a durable PostgreSQL, and what they cost the database itself."""
    with Postgres(durable=True) as postgres:
        server = psutil.Process(postgres.process.pid)

        def database_cpu():
            return sum(sum(each.cpu_times()[:4]) for each in [server, *server.children()])

        for count in (1, 2) * 3:
            with Rig(build_seconds=0) as rig:
                system = Tpuyard(rig, count, postgres.url(postgres.create_database()))
                began, ours, theirs = time.time(), rig.cpu_seconds(), database_cpu()
                rig.ask(names(jobs))
                wait_for(system.is_idle)
                ours, theirs = rig.cpu_seconds() - ours, database_cpu() - theirs
                rate = jobs / (max(system.ready_times().values()) - began)
            costs = f"CPU ms/job {1000 * ours / jobs:.1f} here and {1000 * theirs / jobs:.1f} in PostgreSQL"
            print(f"{count} worker(s) on PostgreSQL: {rate:.0f} jobs/s, {costs}", flush=True)


MEASURES = {measure.__name__: measure for measure in (latency, idle, crowded, deletes, workers, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=list(MEASURES), help=", ".join(MEASURES))
    for measure in parser.parse_args().measures:
        MEASURES[measure]()
