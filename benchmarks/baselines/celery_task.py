"""A row in SQLite, and a Celery task that waits on the operation in one of 1,000 threads.

With a poll interval of 0 it calls `Operation.result()`, as Google's samples do.
"""

import os
import sqlite3
import sys
import threading
import time

from celery import Celery

from benchmarks.baselines import job as shared

app = Celery(broker=os.environ["BENCH_REDIS_URL"])
app.conf.update(task_ignore_result=True, task_acks_late=True, worker_prefetch_multiplier=1)
google = shared.client()

database = sqlite3.connect(shared.FOLDER / "jobs.db", 30, isolation_level=None, check_same_thread=False)
turn = threading.Lock()


def store(statement, *values):
    with turn:
        database.execute(statement, values)


@app.task(name="provision")
def provision(job):
    operation = google.create_node(shared.create_request(job), timeout=shared.TIMEOUT)
    if shared.POLL_SECONDS:
        progress = operation.operation
        while not progress.done:
            time.sleep(shared.POLL_SECONDS)
            progress = google.get_operation({"name": progress.name}, timeout=shared.TIMEOUT)
    else:
        operation.result()
    shared.note_ready(job)
    store("UPDATE jobs SET state = 'ready' WHERE name = ?", job["name"])


def accept(job):
    store("INSERT INTO jobs VALUES (?, 'pending')", job["name"])
    provision.delay(job)


if __name__ == "__main__":
    store("PRAGMA synchronous=FULL")
    if sys.argv[1] == "web":
        store("PRAGMA journal_mode=WAL")
        store("CREATE TABLE jobs (name TEXT PRIMARY KEY, state TEXT)")
        shared.serve(accept)
    else:
        quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=ERROR"]
        app.worker_main(["worker", "--pool=threads", "--concurrency=1000", *quiet])
