"""How soon `tpuyard up` acts in a sound zone, before and while every call to 50 other zones hangs.

python -m benchmarks.hanging
"""

import statistics
import time

from sqlalchemy import select

from benchmarks.fleet import calls_of, names
from benchmarks.rig import REQUEST, Rig, print_table, wait_for
from benchmarks.systems import Tpuyard
from orchestrator.db.tables.core import tpus

ZONES = [f"far-away{index}-a" for index in range(50)]
TPUS_PER_ZONE = 4  # of each kind: ready, being deleted and being created
SAMPLES = 15


def ask_in_each_zone(rig, prefix):
    bodies = [
        REQUEST | {"name": name, "zones": [ZONES[index % len(ZONES)]]}
        for index, name in enumerate(names(TPUS_PER_ZONE * len(ZONES), prefix))
    ]
    rig.send([("POST", "/api/v1/tpus", body) for body in bodies])
    return [body["name"] for body in bodies]


def one_by_one(rig, requests):
    """Sends each TPU's request, and returns when. The pauses spread them over the phases of the tick."""
    sent = {}
    for name, request in requests.items():
        sent[name] = time.time()
        rig.send([request], clients=1)
        time.sleep(0.27)
    return sent


def delays(rig, system, prefix):
    def create(prefix, **fields):
        bodies = {name: REQUEST | {"name": name, **fields} for name in names(SAMPLES, prefix)}
        return one_by_one(rig, {name: ("POST", "/api/v1/tpus", body) for name, body in bodies.items()})

    def until(reached, starts):
        wait_for(lambda: starts.keys() <= reached().keys(), 120)
        ends = reached()
        return [ends[name] - start for name, start in starts.items()]

    expiring, asked = create(f"{prefix}expiring", ttl="5s"), create(prefix)
    built = {name: at for name, at in rig.ready_times().items() if name in asked}
    seen = until(system.ready_times, built)
    deleted = one_by_one(rig, {name: ("DELETE", f"/api/v1/tpus/{name}", None) for name in asked})
    expiries = system.rows(select(tpus.c.name, tpus.c.expires_at).where(tpus.c.name.in_(expiring)))
    return {
        "A POST to CreateNode": until(lambda: calls_of(rig, "CreateNode"), asked),
        "A DELETE to DeleteNode": until(lambda: calls_of(rig, "DeleteNode"), deleted),
        "An expiry to DeleteNode": until(
            lambda: calls_of(rig, "DeleteNode"), {name: at.timestamp() for name, at in expiries}
        ),
        "Ready in the cloud to seen, by the tick": seen,
    }


def main():
    with Rig(build_seconds=0) as rig:
        # The emulator lists fewer than 50 zones. Without its list, tpuyard takes any zone's name.
        rig.control("inject", action="fail", method="ListLocations", times=None)
        system = Tpuyard(rig)
        ask_in_each_zone(rig, "ready")
        doomed = ask_in_each_zone(rig, "doomed")
        wait_for(system.is_idle)
        normal = delays(rig, system, "normal")

        rig.control("inject", action="hang", zone="far-away*", times=None)
        rig.send([("DELETE", f"/api/v1/tpus/{name}", None) for name in doomed])
        stuck = ask_in_each_zone(rig, "stuck")
        hanging = delays(rig, system, "hanging")
        assert not rig.ready_times().keys() & stuck, "the zones hang"

    def cell(seconds):
        return f"{1000 * statistics.median(seconds):.0f} / {1000 * max(seconds):.0f}"

    print_table(
        f"In a sound zone, the median and the longest of {SAMPLES}, in milliseconds.",
        "From",
        {
            name: {"Normally": cell(normal[name]), f"While {len(ZONES)} zones hang": cell(hanging[name])}
            for name in normal
        },
    )


if __name__ == "__main__":
    main()
