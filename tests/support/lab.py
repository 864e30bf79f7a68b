"""The whole service on virtual time: real store, rules, gateway and Google client, and the emulator's core.

Only the broker and the clock are stand-ins. Wake-ups wait in `Lab.queue`, and `run` plays beat and worker.
"""

from collections import deque
from datetime import UTC, datetime, timedelta
from random import Random

from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel
from emulator.world import World
from orchestrator import commands, queries
from orchestrator.cleanup import resume
from orchestrator.people.actor import Actor
from orchestrator.settings import Settings
from orchestrator.store import pulses
from orchestrator.store.database import Database
from orchestrator.store.installation import migrate
from orchestrator.submit import submit
from orchestrator.tasks import TASKS
from orchestrator.tick import tick
from orchestrator.transaction import transaction
from orchestrator.yard import open_yard
from tpuyard.models.fields import span
from tpuyard.models.people import Role
from tpuyard.models.queries import EventQuery, JobQuery, PageQuery

ADMIN = Actor("admin", Role.ADMIN)
ZONE, OTHER_ZONE, THIRD_ZONE = "us-east5-b", "europe-west4-a", "us-central1-b"
REQUEST = {"name": "bert", "accelerator_type": "v6e-8", "zones": [ZONE], "ttl": "4h"}


class VirtualClock:
    """Moves a microsecond at each reading, so that ids keep the order in which they were made."""

    def __init__(self):
        self.now = datetime(2030, 1, 7, 9, tzinfo=UTC)

    def __call__(self):
        self.now += timedelta(microseconds=1)
        return self.now

    def timestamp(self):
        return self.now.timestamp()


class Lab:
    """`run` ticks twice per poll interval, so a test that spans hours is quick with a long interval."""

    def __init__(self, database_url, world=None, seed=0, **settings):
        self.clock = VirtualClock()
        self.cloud = Cloud(world or World(seed=seed, history=True), now=self.clock.timestamp)
        self.queue = deque()
        self.random = Random(seed)
        fixed = {"project": "demo", "database_url": database_url, "emulator_host": "in-process"}
        self.settings = Settings(**(fixed | settings))
        database = Database(database_url)
        migrate(database)
        database.engine.dispose()
        self.yard = self.open()

    def open(self):
        """What a newly started process would hold."""
        yard = open_yard(self.settings, self.queue.append, InProcessChannel(self.cloud))
        yard.clock, yard.random = self.clock, self.random
        return yard

    def close(self):
        self.yard.database.engine.dispose()

    # Time

    def work(self):
        """Runs every wake-up that waits, without moving the clock."""
        while self.queue:
            wakeup = self.queue.popleft()
            TASKS[wakeup.task](self.yard, *wakeup.args)

    def step(self):
        self.work()
        self.clock.now += self.settings.poll_interval / 2
        with self.yard.database.write() as connection:
            pulses.beat(connection, pulses.Part.WEB, self.clock(), self.settings)
        tick(self.yard, {})
        self.work()

    def run(self, duration):
        end = self.clock.now + span(duration)
        while self.clock.now < end:
            self.step()

    def run_until(self, condition, within="10m"):
        end = self.clock.now + span(within)
        self.work()
        while not condition():
            assert self.clock.now < end, f"It did not happen within {within}"
            self.step()

    def until(self, state, ref="bert", within="10m"):
        """Runs until the TPU is in that state, and returns it."""
        try:
            self.run_until(lambda: self.tpu(ref).state == state, within)
        except AssertionError:
            tpu = self.tpu(ref)
            raise AssertionError(f"After {within} it is {tpu.state}, not {state}: {tpu.message}") from None
        return self.tpu(ref)

    def outage(self, duration):
        """The whole service is down for this long, and the broker forgets its messages."""
        self.queue.clear()
        self.clock.now += span(duration)

    # Users

    def do(self, command, *args, actor=ADMIN, **kwargs):
        """Any of `orchestrator.commands`, or another function of a transaction and an actor."""
        with transaction(self.yard) as tx:
            return command(tx, actor, *args, **kwargs)

    def ask(self, actor=ADMIN, key=None, **fields):
        return self.do(submit, REQUEST | fields, key, actor=actor).tpu

    def ready(self, **fields):
        return self.until("ready", self.ask(**fields).id)

    def delete(self, ref="bert"):
        return self.do(commands.delete, ref)

    def resume(self):
        return resume.resume(self.yard, resume.look_at_google(self.yard), ADMIN)

    def read(self, query, *args):
        with self.yard.database.read() as connection:
            return query(connection, *args)

    def tpu(self, ref="bert"):
        return self.read(queries.tpu, ADMIN, ref, self.clock.now)

    def events(self, ref="bert", type=None):
        events = self.read(queries.events, ref, EventQuery(limit=500)).items
        return [event for event in events if type in (None, event.type)]

    def jobs(self, ref="bert"):
        return self.read(queries.jobs, JobQuery(tpu=ref, limit=500)).items[::-1]

    def attempts(self, ref="bert"):
        return self.read(queries.attempts, ref, PageQuery(limit=500), self.clock.now).items[::-1]

    def hardware(self):
        """The full name of every node and queued resource in the cloud."""
        return [each.name for each in (*self.cloud.nodes(), *self.cloud.queued_resources())]
