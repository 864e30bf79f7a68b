"""Clients that repeat a call until it is answered, as real ones would, on whichever web process is up."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle

import httpx

from tests.chaos import runs
from tests.chaos.cluster import ZONES

# A TPU's name begins with what is to become of it.
KEPT, EXPIRED, DELETED = FATES = ("kept", "expired", "deleted")
HARDWARE = [{}, {}, {"api": "compute"}, {"api": "compute", "accelerator_type": "v6e-16"}]
ROUND_SECONDS = 200  # about as long as it takes for each fault to strike once


class Users:
    def __init__(self, cluster, count, seconds, random):
        self.apis = cycle([web.api for web in cluster.webs])
        self.accepted, self.replies = {}, Counter()
        self.run_ids = []
        sweeps = runs.sweeps(cluster.record, max(seconds, ROUND_SECONDS))
        self.steps = [(0, self.start_sweep, request) for request in sweeps]
        for n in range(count):
            at, fate = seconds * n / count, random.choice(FATES)
            name, ttl = f"{fate}-{n}", "20s" if fate == EXPIRED else "1d"
            request = {"name": name, "accelerator_type": "v6e-8", "zones": [random.choice(ZONES)], "ttl": ttl}
            self.steps.append((at, self.ask, request | random.choice(HARDWARE)))
            if fate == DELETED:  # in any state
                self.steps.append((at + random.uniform(0, 30), self.delete, name))
        self.answered = {step[2]["name"]: threading.Event() for step in self.steps if step[1] == self.ask}
        self.pool, self.calls, self.leaving = ThreadPoolExecutor(8), [], threading.Event()
        self.timer = threading.Thread(target=self.keep_time)

    def __enter__(self):
        self.timer.start()
        return self

    def __exit__(self, *_):
        self.leaving.set()
        self.timer.join()
        self.pool.shutdown(cancel_futures=True)

    def keep_time(self):
        began = time.monotonic()
        for at, act, subject in sorted(self.steps, key=lambda step: step[0]):
            if not self.leaving.wait(began + at - time.monotonic()):
                self.calls.append(self.pool.submit(act, subject))

    def have_asked(self):
        return len(self.accepted) == len(self.answered)

    def finish(self):
        self.timer.join()
        for call in self.calls:
            call.result()

    def ask(self, request):
        name = request["name"]
        try:
            self.accepted[name] = self.post("/tpus", request)["tpu"]["id"]
        finally:
            self.answered[name].set()

    def start_sweep(self, request):
        self.run_ids += [run["id"] for run in self.post("/runs", request)["items"]]

    def logs(self):
        return [runs.read_log(next(self.apis), run_id) for run_id in self.run_ids]

    def delete(self, name):
        self.answered[name].wait()
        self.call("DELETE", f"/tpus/{self.accepted[name]}")

    def delete_the_rest(self):
        list(self.pool.map(self.delete, [name for name in self.accepted if name.startswith(KEPT)]))

    def post(self, path, request):
        return self.call("POST", path, json=request, headers={"Idempotency-Key": request["name"]})

    def call(self, method, path, **options):
        """Any answer but 202 and 503 is a fault of the service."""
        while True:
            assert not self.leaving.is_set()
            status = "no answer"
            with suppress(httpx.TransportError):
                reply = next(self.apis).request(method, path, **options)
                status = reply.status_code
            self.replies[status] += 1
            if status == 202:
                return reply.json()
            assert status in ("no answer", 503), f"{method} {path}: {reply.text}"
            time.sleep(0.25)
