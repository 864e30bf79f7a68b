"""How quickly every page and list answers with 1,000 live and 100,000 ended TPUs, and in how many queries.

python -m benchmarks.pages [--database-url URL]

Real TPUs run on virtual time, and the ended ones are copies of a real one's rows.
"""

import argparse
import logging
import statistics
import tempfile
import time
from datetime import timedelta

import structlog
from sqlalchemy import event, select

from orchestrator.clock import new_id
from orchestrator.store.tables import core
from tests.support.lab import Lab
from tests.support.web import Api

LIVE, ENDED, BATCH, ROUNDS = 1000, 100_000, 5000, 11
OWNERS = [f"team-{number}" for number in range(20)]
PAGES = """
    / /?state=all /?state=deleted /?state=failed /?owner=team-3 /?label=team=vision
    /?state=all&label=team=none /tpus/new /tpus/live-7 /capacity /spend /spend?label=team /offers /strays
    /cleanup-rules /cleanup-rules/old/edit /webhooks /tokens /users /defaults /audit /audit?actor=team-3
    /reference /api/v1/tpus /api/v1/tpus?all=true /api/v1/jobs /api/v1/audit /api/v1/spend
"""


def add_history(lab):
    model = lab.ready(name="model", labels={"team": "vision"})
    lab.delete(model.id)
    lab.until("deleted", model.id)
    with lab.yard.database.write() as connection:

        def rows(table, key):
            return [row._asdict() for row in connection.execute(select(table).filter_by(**{key: model.id}))]

        (tpu,) = rows(core.tpus, "id")
        parts = {
            table: rows(table, "tpu_id") for table in (core.attempts, core.jobs, core.events, core.labels)
        }
        for first in range(0, ENDED, BATCH):
            copies = {table: [] for table in (core.tpus, *parts)}
            for number in range(first, first + BATCH):
                at, owner = lab.clock.now - timedelta(minutes=ENDED - number), OWNERS[number % len(OWNERS)]
                tpu_id = new_id("tpu", at, lab.random)
                copies[core.tpus].append(tpu | {"id": tpu_id, "name": f"run-{number}", "owner": owner})
                for table, originals in parts.items():
                    for row in originals:
                        copy = row | {"tpu_id": tpu_id}
                        if table is core.events:
                            del copy["id"]
                            copy["actor"] = owner if row["actor"] == model.owner else row["actor"]
                        elif "id" in row:
                            copy["id"] = new_id(row["id"][:3], at, lab.random)
                        copies[table].append(copy)
            for table, batch in copies.items():
                connection.execute(table.insert(), batch)


def add_fleet(lab, api):
    api.post("/offers", {})
    api.post(
        "/cleanup-rules", {"name": "old", "cron": "0 3 * * *", "action": "stop", "match": {"owner": "team-3"}}
    )
    for number in range(LIVE):
        api.user(OWNERS[number % len(OWNERS)]).ask(name=f"live-{number}", labels={"team": "vision"})
    lab.run_until(lambda: not any(api.items("/tpus", state=state) for state in ("pending", "provisioning")))
    assert len(lab.hardware()) == LIVE


def measure(lab, api):
    browser, queries = api.browser(), []
    event.listen(lab.yard.database.engine, "before_cursor_execute", lambda *_: queries.append(1))
    for path in PAGES.split():
        seconds = []
        for _ in range(1 + ROUNDS):  # the first compiles the templates
            queries.clear()
            began = time.perf_counter()
            assert browser.get(path, headers=api.headers).status_code == 200, path
            seconds.append(time.perf_counter() - began)
        median, worst = 1000 * statistics.median(seconds[1:]), 1000 * max(seconds[1:])
        print(f"{path:32} median {median:4.0f} ms, worst {worst:4.0f} ms, {len(queries):2} queries")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url", help="an empty database; by default, SQLite in a temporary folder")
    database_url = parser.parse_args().database_url
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(database_url or f"sqlite:///{folder}/tpuyard.db", creates_per_minute=10 * LIVE)
        api = Api(lab)
        add_history(lab)
        add_fleet(lab, api)
        measure(lab, api)


if __name__ == "__main__":
    main()
