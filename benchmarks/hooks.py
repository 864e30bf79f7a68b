"""How soon a hook answers under a steady stream of deliveries, on a real `tpuyard up --emulator`.

Every delivery is signed, and either starts a run or ends one. They go out on schedule whether or not earlier
ones have been answered, each on a new connection, and each is timed from when it was due.

python -m benchmarks.hooks [--rate 50] [--seconds 60]
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from benchmarks.rig import percentile
from tests.support.hooks import HOOK, standard_proof, whole
from tests.support.processes import Up

RUN_SECONDS = 10


def events(rate, seconds):
    """Runs start for a while, then they end, and so on."""
    batch = rate * RUN_SECONDS
    for index in range(rate * seconds):
        phase, place = divmod(index, batch)
        yield {"run": phase // 2 * batch + place, "status": "finished" if phase % 2 else "started"}


def deliver(address, event, due):
    body = json.dumps(event).encode()
    with closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request("POST", f"/hooks/{HOOK['name']}", body, standard_proof(body))
        outcome = json.load(connection.getresponse())["outcome"]
    assert outcome == ("provisioned" if event["status"] == "started" else "torn_down"), outcome
    return outcome, 1000 * (time.monotonic() - due)


def measure(rate, seconds):
    with (
        tempfile.TemporaryDirectory() as folder,
        Up(folder, world=None, poll_interval=None) as up,
        ThreadPoolExecutor(64) as senders,
    ):
        up.api.post("/hooks", json=whole(HOOK | {"sender": "standard", "user": "admin"})).raise_for_status()
        began, sent = time.monotonic() + 1, []
        for index, event in enumerate(events(rate, seconds)):
            due = began + index / rate
            time.sleep(max(0, due - time.monotonic()))
            sent.append(senders.submit(deliver, urlsplit(up.url).netloc, event, due))
        outcomes, delays = zip(*(delivery.result() for delivery in sent), strict=True)
    figures = ", ".join(f"p{share} {percentile(delays, share / 100):.1f} ms" for share in (50, 90, 99, 100))
    print(f"{rate} deliveries a second for {seconds} s, {dict(Counter(outcomes))}: {figures}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=60)
    measure(**vars(parser.parse_args()))
