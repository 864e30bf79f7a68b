"""How long `tpuyard --help` takes, from starting the process to its end."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

RUNS = 20


def milliseconds(*command: str | Path) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    tpuyard = Path(sys.executable).with_name("tpuyard")
    for arguments in (["--help"], ["create", "--help"]):
        times = [milliseconds(tpuyard, *arguments) for _ in range(RUNS)]
        print("tpuyard", *arguments, f"median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
