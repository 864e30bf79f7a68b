"""The database and the channel that simulated processes share. Each use is a point where anything can happen.

Both are made once and reset for each seed: compiling the statements again would cost more than a run.
"""

import sqlite3
from contextlib import contextmanager, nullcontext
from functools import cache

from sqlalchemy import StaticPool, create_engine

from emulator.inprocess import InProcessChannel
from orchestrator.backends.tpu_api.clients import Clients
from orchestrator.db.installation import migrate, open_installation
from orchestrator.db.tables.installation import installation
from orchestrator.model.clock import LONG_AGO
from tests.support.emulated import client_on

# The checks read again only the TPUs that a commit has touched.
WATCHED = {
    "INSERT ON tpus": "id",
    "UPDATE OF state, reason, message, next_try_at, ending, ended_at ON tpus": "id",
    "INSERT ON attempts": "tpu_id",
    "UPDATE OF phase, uid, create_sent_at ON attempts": "tpu_id",
}


class MemoryDatabase:
    """The real schema and statements on SQLite in memory. A transaction is one step, as under its lock."""

    is_sqlite = True

    def __init__(self):
        self.raw = sqlite3.connect(":memory:", isolation_level=None, cached_statements=1000)
        self.engine = create_engine("sqlite://", creator=lambda: self.raw, poolclass=StaticPool)
        self.touched, self.events = {}, []
        self.runs_changed, self.orders_changed = {}, {}
        self.simulation = None
        self._connection = self.engine.connect()
        migrate(self)
        self.installation = open_installation(self, emulated=True, now=LONG_AGO)
        self.installation.id = "51a71011"  # it goes into labels, so it must be the same in a replay
        self._connection.execute(installation.update(), {"id": self.installation.id})
        self.raw.create_function("touch", 1, self.touched.setdefault)
        for number, (change, column) in enumerate(WATCHED.items()):
            self.raw.execute(f"CREATE TRIGGER t{number} AFTER {change} BEGIN SELECT touch(new.{column}); END")
        self.raw.create_function("tell", 4, lambda *event: self.events.append(event))
        self.raw.execute(
            """CREATE TRIGGER told AFTER INSERT ON events WHEN new.tpu_id IS NOT NULL
            BEGIN SELECT tell(new.tpu_id, new.type, new.actor, new.message); END"""
        )
        for name, change, column in [
            ("runs_changed", "UPDATE OF state, reason ON runs", "id"),
            ("orders_changed", "INSERT ON hosts", "digest"),
            ("orders_changed", "UPDATE OF digest, run_id, try_number, step, set_up ON hosts", "digest"),
        ]:
            self.raw.create_function(name, 1, getattr(self, name).setdefault)
            trigger = f"CREATE TRIGGER {name}_{change.split()[0]} AFTER {change}"
            self.raw.execute(f"{trigger} BEGIN SELECT {name}(new.{column}); END")
        self._empty = self.raw.serialize()

    def reset(self, simulation):
        self.simulation = simulation
        self.raw.deserialize(self._empty)
        self.raw.execute("PRAGMA foreign_keys=ON")
        for each in (self.touched, self.events, self.runs_changed, self.orders_changed):
            each.clear()

    def rows(self, query, *parameters):
        """Reads with none of the service's own code."""
        cursor = self.raw.cursor()
        cursor.row_factory = sqlite3.Row
        return cursor.execute(query, parameters).fetchall()

    def read(self):
        return nullcontext(self._connection)

    snapshot = read

    @contextmanager
    def write(self):
        simulation = self.simulation
        if simulation:
            simulation.boundary("before a commit")
        self.raw.execute("BEGIN")
        try:
            yield self._connection
        except BaseException:
            self.raw.rollback()
            for each in (self.events, self.runs_changed, self.orders_changed):
                each.clear()
            raise
        self.raw.commit()
        if simulation:
            simulation.committed()

    migration = write

    def write_in_group(self, work):
        with self.write() as connection:
            return work(connection)


class Channel(InProcessChannel):
    """With `through`, the simulation stands between Google's client and the emulator."""

    def reset(self, cloud, wait=None, through=None):
        self._cloud, self._wait, self._through = cloud, wait, through

    def send(self, path, payload, timeout):
        direct = super().send
        if not self._through:
            return direct(path, payload, timeout)
        return self._through(path, payload, timeout, lambda: direct(path, payload, timeout))


class Wiring:
    def __init__(self):
        self.database = MemoryDatabase()
        self.channel, self.side_channel = Channel(None), Channel(None)
        self.clients = Clients(self.channel)
        self.stranger = client_on(self.side_channel)


wiring = cache(Wiring)
