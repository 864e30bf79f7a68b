"""How to start each system on a rig, and how to learn when it recorded each job as ready."""

import sys
from contextlib import suppress

from sqlalchemy import func, select

from benchmarks.rig import TOKEN, TPUYARD
from orchestrator.db.database import Database
from orchestrator.db.tables.core import operations, tpus


class Tpuyard:
    """`tpuyard up`; or, with workers, its three parts on Redis. All at defaults, but for the rate limit."""

    def __init__(self, rig, workers=0, database_url=None):
        database_url = database_url or f"sqlite:///{rig.folder / 'tpuyard.db'}"
        rig.environment |= {
            "TPUYARD_PROJECT": "demo",
            "TPUYARD_DATA_DIR": str(rig.folder),
            "TPUYARD_DATABASE_URL": database_url,
            "TPUYARD_ADMIN_TOKEN": TOKEN,
            "TPUYARD_CREATES_PER_MINUTE": "1000000",
        }
        if workers:
            rig.environment["TPUYARD_REDIS_URL"] = rig.start_redis()
            rig.start(TPUYARD, "migrate", measured=False).wait()
            rig.start(TPUYARD, "web", "--port", rig.port)
            for part in ["scheduler", *["worker"] * workers]:
                rig.start(TPUYARD, part)
        else:
            rig.start(TPUYARD, "up", "--port", rig.port)
        rig.wait_until_serving()
        self.database = Database(database_url)

    def rows(self, query):
        with self.database.read() as connection:
            return connection.execute(query).all()

    def count_ready(self):
        return self.rows(select(func.count()).where(tpus.c.state == "ready"))[0][0]

    def ready_times(self):
        ready = self.rows(select(tpus.c.name, tpus.c.ready_at).where(tpus.c.ready_at.is_not(None)))
        return {name: at.timestamp() for name, at in ready}

    def is_settled(self):
        """Reading each operation for the record is part of its cost."""
        return not self.rows(select(operations.c.id).where(operations.c.due_at.is_not(None)).limit(1))

    def is_idle(self):
        seeking = select(tpus.c.id).where(tpus.c.state.in_(["pending", "provisioning"])).limit(1)
        return not self.rows(seeking) and self.is_settled()


class Baseline:
    def __init__(self, rig, poll_seconds):
        self.notes = rig.folder / "ready"
        rig.environment |= {
            "BENCH_FOLDER": str(rig.folder),
            "BENCH_PORT": str(rig.port),
            "BENCH_POLL_SECONDS": str(poll_seconds),
        }
        self.start(rig)
        rig.wait_until_serving()

    def ready_times(self):
        with suppress(FileNotFoundError):
            return {name: float(at) for name, at in map(str.split, self.notes.read_text().splitlines())}
        return {}

    def count_ready(self):
        return self.notes.read_bytes().count(b"\n")

    def is_settled(self):
        return True


class CeleryTask(Baseline):
    def start(self, rig):
        rig.environment |= {"BENCH_REDIS_URL": rig.start_redis(), "C_FORCE_ROOT": "1"}
        for part in ("web", "worker"):
            rig.start(sys.executable, "-m", "benchmarks.baselines.celery_task", part)


class DbosWorkflow(Baseline):
    def start(self, rig):
        rig.start(sys.executable, "-m", "benchmarks.baselines.dbos_workflow")


class TemporalWorkflow(Baseline):
    def start(self, rig):
        rig.environment["TEMPORAL_VERSION_CHECK_DISABLED"] = "1"
        port = rig.start_server(
            *("temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--log-level", "error"),
            *("--db-filename", rig.folder / "temporal.db"),
            *("--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=FULL"),
        )
        rig.environment["BENCH_TEMPORAL"] = f"127.0.0.1:{port}"
        rig.start(sys.executable, "-m", "benchmarks.baselines.temporal_workflow")
