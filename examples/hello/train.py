"""A stand-in for a training script. It needs only Python, and runs alike on a laptop and on a TPU's hosts."""

import argparse
import json
import os
import time
from pathlib import Path

LEARNING_RATES = [0.01, 0.03, 0.1, 0.3]

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=5)
parser.add_argument("--checkpoints", type=Path, help="a folder that outlives the TPU")
options = parser.parse_args()

rank = int(os.environ.get("TPUYARD_RANK", "0"))
hosts = os.environ.get("TPUYARD_HOSTS", "localhost").split(",")
rate = LEARNING_RATES[int(os.environ.get("TPUYARD_INDEX", "0")) % len(LEARNING_RATES)]
checkpoint = options.checkpoints and options.checkpoints / f"{os.environ.get('TPUYARD_RUN', 'local')}.json"

step, weight = 0, 0.0
if checkpoint and checkpoint.exists():
    step, weight = json.loads(checkpoint.read_text())
print(f"host {rank} of {len(hosts)} starts at step {step}, with a learning rate of {rate}")

while step < options.steps:
    time.sleep(0.5)
    step, weight = step + 1, weight + rate * (1 - weight)
    print(f"step {step}: loss {(1 - weight) ** 2:.4f}")
    if checkpoint and rank == 0 and step % 10 == 0:
        # A preemption can come at any moment, so the file is replaced whole.
        checkpoint.parent.mkdir(parents=True, exist_ok=True)
        checkpoint.with_suffix(".new").write_text(json.dumps([step, weight]))
        checkpoint.with_suffix(".new").replace(checkpoint)
