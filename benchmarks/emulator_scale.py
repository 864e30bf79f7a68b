"""What each call costs the emulator as it fills with nodes, in memory and with a state file.

    python benchmarks/emulator_scale.py [SIZE...]

Times are medians in microseconds, from a request's bytes to its reply's, without a client or a socket.
"""

import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from google.longrunning.operations_pb2 import Operation

from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel
from emulator.protos import Message
from emulator.rpcs import BY_PATH

PARENT = "projects/bench/locations/us-east5-b"
NODE = {"accelerator_type": "v6e-8", "runtime_version": "v2-alpha-tpuv6e", "labels": {"team": "bench"}}
REPEATS = 200


class Bench:
    def __init__(self, state_file: Path | None) -> None:
        self.now = 1_800_000_000.0
        self.cloud = Cloud(now=lambda: self.now, state_file=state_file)
        self.channel = InProcessChannel(self.cloud)
        self.paths = {
            each.rpc.method: path
            for path, each in BY_PATH.items()
            if "v2alpha1" not in path and ".v1." not in path
        }
        self.seconds: dict[str, list[float]] = {}

    def call(self, method: str, label: str = "", **fields: Message) -> bytes:
        path = self.paths[method]
        payload = BY_PATH[path].request_class(**fields).SerializeToString()
        start = time.perf_counter()
        reply = self.channel.send(path, payload, None)
        self.seconds.setdefault(label or method, []).append(time.perf_counter() - start)
        return reply


def measure(size: int, state_file: Path | None) -> dict[str, float]:
    bench = Bench(state_file)
    for index in range(size):
        bench.call("CreateNode", parent=PARENT, node_id=f"n{index}", node=NODE)
    bench.now += 10
    assert [node.state for node in bench.cloud.nodes()] == ["READY"] * size
    bench.seconds.clear()

    for index in range(REPEATS):
        name = f"{PARENT}/nodes/x{index}"
        started = Operation.FromString(
            bench.call("CreateNode", parent=PARENT, node_id=f"x{index}", node=NODE)
        )
        bench.now += 10
        bench.call("GetOperation", name=started.name)  # This one also pays for the node turning READY.
        bench.call("GetNode", name=name)
        bench.call("DeleteNode", name=name)
        bench.now += 10
        bench.call("ListNodes", "Empty zone", parent="projects/bench/locations/us-east5-a")
        bench.call("ListNodes", "Page of 100", parent=PARENT)
        bench.call("ListNodes", "Page, zone -", parent="projects/bench/locations/-")
    bench.cloud.close()
    return {label: statistics.median(seconds) * 1e6 for label, seconds in bench.seconds.items()}


def main() -> None:
    sizes = [int(size) for size in sys.argv[1:]] or [100, 1000, 10_000]
    with tempfile.TemporaryDirectory() as folder:
        rows = {
            f"{size} {'saved' if saved else 'in memory'}": measure(
                size, Path(folder, str(size)) if saved else None
            )
            for saved in (False, True)
            for size in sizes
        }
    print(f"{'Nodes':>16}", *(f"{label:>13}" for label in next(iter(rows.values()))))
    for title, row in rows.items():
        print(f"{title:>16}", *(f"{micros:13.0f}" for micros in row.values()))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"Peak memory: {peak:.0f} MiB")


if __name__ == "__main__":
    main()
