"""The whole service on virtual time: real database, rules and Google client, and the emulator's core.

Only the broker and the clock are stand-ins. Wake-ups wait in `Lab.queue`, and `run` plays beat and worker.
"""

from collections import deque
from datetime import UTC, datetime, timedelta
from random import Random

from emulator.cloud import Cloud
from emulator.inprocess import InProcessChannel, in_process_session
from emulator.world import World
from orchestrator.accounts import users
from orchestrator.backends.registry import Backends
from orchestrator.backends.rest import Rest
from orchestrator.context import open_context
from orchestrator.db.database import Database
from orchestrator.db.installation import migrate
from orchestrator.db.tables.installation import Part
from orchestrator.model.actor import Actor
from orchestrator.ops import liveness, resume
from orchestrator.placement.zones import SurveyNeeded, take_survey
from orchestrator.reconcile.engine import Engine
from orchestrator.scheduling.tasks import tasks_of
from orchestrator.scheduling.tick import tick
from orchestrator.settings import Settings
from orchestrator.tpus import commands, queries
from orchestrator.tpus.backstops import commit_removing_tasks
from orchestrator.tpus.submit import submit
from tpuyard.models.fields import parse_duration
from tpuyard.models.people import NewUser, Role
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
        self.queue, self._engines = deque(), {}
        self.random = Random(seed)
        fixed = {"project": "demo", "database_url": database_url, "emulator_host": "in-process"}
        fixed["emulator_rest_host"] = "in-process:80"
        fixed["secret_key"] = "the key of the tests, which keeps them out of any data folder"
        self.settings = Settings(**(fixed | settings))
        database = Database(database_url)
        migrate(database)
        database.engine.dispose()
        self.context = self.open()
        at_start = Actor(ADMIN.name, ADMIN.role, via="server:start")
        self.do(users.add_if_new, NewUser(name=ADMIN.name, role=ADMIN.role), actor=at_start)

    def open(self):
        """What a newly started process would hold."""
        rest = Rest(self.settings, in_process_session(self.cloud))
        context = open_context(
            self.settings, self.queue.append, Backends(self.settings, InProcessChannel(self.cloud), rest)
        )
        context.clock, context.random = self.clock, self.random
        return context

    def close(self):
        self.context.database.engine.dispose()

    # Time

    def run_task(self, name, *args):
        """Runs it in the process that `context` stands for. Its calls are made one after another."""
        tasks_of(self.engine)[name](*args)

    @property
    def engine(self):
        return self._engines.setdefault(self.context, Engine(self.context))

    def work(self):
        """Runs every wake-up that waits, without moving the clock."""
        while self.queue:
            wakeup = self.queue.popleft()
            self.run_task(wakeup.task, *wakeup.args)

    def step(self):
        self.work()
        self.clock.now += self.settings.poll_interval / 2
        with self.context.database.write() as connection:
            liveness.beat(connection, Part.WEB, self.clock(), self.settings)
        tick(self.context, {})
        self.work()

    def run(self, duration):
        end = self.clock.now + parse_duration(duration)
        while self.clock.now < end:
            self.step()

    def run_until(self, condition, within="10m"):
        end = self.clock.now + parse_duration(within)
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
        self.clock.now += parse_duration(duration)

    # Users

    def do(self, command, *args, actor=ADMIN, **kwargs):
        """Any of `orchestrator.tpus.commands`, or another function of a transaction and an actor."""
        while True:
            try:
                return commit_removing_tasks(self.context, lambda tx: command(tx, actor, *args, **kwargs))
            except SurveyNeeded as needed:
                take_survey(self.context, needed.api, needed.project)

    def ask(self, actor=ADMIN, key=None, **fields):
        return self.do(submit, REQUEST | fields, key, actor=actor).tpu

    def ready(self, **fields):
        return self.until("ready", self.ask(**fields).id)

    def delete(self, ref="bert"):
        return self.do(commands.delete, ref)

    def resume(self):
        return resume.resume(self.context, resume.look_at_google(self.context), ADMIN)

    def read(self, query, *args):
        with self.context.database.read() as connection:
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
        """The full name of every node, queued resource, template and policy in the cloud."""
        return [
            each.name for each in (*self.cloud.nodes(), *self.cloud.queued_resources())
        ] + self.cloud.parts()
