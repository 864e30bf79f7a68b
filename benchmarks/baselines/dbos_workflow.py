"""A DBOS workflow, started without a queue: one step creates, and one looping step waits."""

import time

from dbos import DBOS, SetWorkflowID
from sqlalchemy import create_engine, event

from benchmarks.baselines import job as shared

google = shared.client()


@DBOS.step()
def create(job):
    return google.create_node(shared.create_request(job), timeout=shared.TIMEOUT).operation.name


@DBOS.step()
def wait(job, name):
    time.sleep(shared.POLL_SECONDS)
    while not google.get_operation({"name": name}, timeout=shared.TIMEOUT).done:
        time.sleep(shared.POLL_SECONDS)
    shared.note_ready(job)


@DBOS.workflow()
def provision(job):
    wait(job, create(job))


def accept(job):
    with SetWorkflowID(job["name"]):
        DBOS.start_workflow(provision, job)


def tune(connection, _):
    """DBOS's own engine leaves SQLite on its slower rollback journal."""
    connection.isolation_level = "IMMEDIATE"
    for pragma in ("busy_timeout=60000", "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


if __name__ == "__main__":
    url = f"sqlite:///{shared.FOLDER / 'dbos.db'}"
    engine = create_engine(url, pool_size=2, max_overflow=0, pool_timeout=300)
    event.listen(engine, "connect", tune)
    stores = {"system_database_url": url, "system_database_engine": engine}
    DBOS(config={"name": "bench", "enable_otlp": False, "log_level": "ERROR", **stores})
    DBOS.launch()
    shared.serve(accept)
