"""2 web, 3 worker and 2 scheduler processes, with their PostgreSQL, Redis, emulator and local hosts."""

import time
from datetime import UTC, datetime

import httpx
import psycopg

from tests.chaos.hosts import Hosts
from tests.support.emulated import client_on, node_spec, parent_in
from tests.support.processes import Emulator, Postgres, Process, Redis, Web, run, wait_for

ZONES = ["us-east5-b", "us-central1-b", "europe-west4-a", "asia-northeast1-b"]
WORLD = "history = true\n[[rules]]\nbuild_seconds = [5, 15]\ndelete_seconds = [2, 5]\n"
SETTINGS = {"project": "demo", "call_timeout": "5s", "sweep_interval": "30s", "creates_per_minute": 10_000}
AWAY = (httpx.TransportError, psycopg.OperationalError)


class Cluster:
    def __init__(self, stack, folder):
        (folder / "world.toml").write_text(WORLD)
        self.emulator = stack.enter_context(Emulator(world=folder / "world.toml"))
        self.redis = stack.enter_context(Redis())
        self.postgres = stack.enter_context(Postgres(durable=True))
        self.database_url = self.postgres.url(self.postgres.create_database())
        settings = SETTINGS | {
            "database_url": self.database_url,
            "redis_url": self.redis.url,
            "TPU_EMULATOR_HOST": self.emulator.address,
            "TPU_EMULATOR_REST_HOST": self.emulator.rest_url.removeprefix("http://"),
        }
        run("migrate", **settings).check_returncode()
        self.webs = [Web(**settings) for _ in range(2)]
        self.workers = [Process("worker", **settings) for _ in range(3)]
        self.schedulers = [Process("scheduler", **settings) for _ in range(2)]
        self.processes = [*self.webs, *self.workers, *self.schedulers]
        self.earlier_logs = []
        for process in self.processes:
            process.settings["host_url"] = self.webs[0].url
            stack.callback(process.start().kill)
            process.wait_until_started()
        self.time_to_recover()
        ((installation_id,),) = self.query("SELECT id FROM installation")
        hosts = Hosts(self.emulator.cloud, installation_id, folder, self.webs[0].url)
        self.hosts, self.record = stack.enter_context(hosts.running()), folder / "record"
        self.record.touch()

    def create_outsiders(self):
        """Somebody else's nodes, which must come through untouched."""
        client = client_on(self.emulator.address)
        started = [
            client.create_node(parent=parent_in(z), node_id="outsider", node=node_spec()) for z in ZONES
        ]
        return {operation.metadata.target for operation in started}

    def kill_and_start(self, processes, seconds):
        for process in processes:
            process.kill()
            self.earlier_logs += process.logs
        time.sleep(seconds)
        for process in processes:
            process.start()

    @property
    def logs(self):
        return self.earlier_logs + [line for process in self.processes for line in process.logs]

    def query(self, statement, *parameters):
        with psycopg.connect(self.database_url) as connection:
            return connection.execute(statement, parameters).fetchall()

    def count(self, condition, *parameters):
        return self.query(f"SELECT count(*) FROM tpus WHERE {condition}", *parameters)[0][0]

    def under_way(self):
        return self.count("state IN ('pending', 'provisioning', 'deleting')")

    def time_to_recover(self):
        """Until a new tick has run, both webs are ready, and Google has taken every earlier job's call."""
        since = datetime.now(UTC)
        unsent = (
            "SELECT 1 FROM jobs WHERE created_at < %s AND ended_at IS NULL"
            " AND NOT EXISTS (SELECT 1 FROM operations WHERE job_id = jobs.id)"
            " AND NOT EXISTS (SELECT 1 FROM attempts WHERE job_id = jobs.id AND uid IS NOT NULL)"
            " AND (kind = 'provision' OR NOT EXISTS (SELECT 1 FROM attempts WHERE tpu_id = jobs.tpu_id"
            "      AND (missing OR seen LIKE '%%DELETING%%'))) LIMIT 1"
        )

        def recovered():
            time.sleep(0.2)
            ticked = self.query("SELECT 1 FROM liveness WHERE part = 'tick' AND at > %s", since)
            return ticked and all(web.api.is_ready() for web in self.webs) and not self.query(unsent, since)

        wait_for(recovered, 180, "the service to recover", ignoring=AWAY)
        return (datetime.now(UTC) - since).total_seconds()
