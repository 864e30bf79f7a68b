"""One run: several processes, their users and their faults, all drawn from one seed."""

import traceback
from collections import Counter
from datetime import timedelta
from random import Random
from unittest.mock import patch

from greenlet import getcurrent

from emulator.cloud import Cloud
from emulator.world import World
from orchestrator.backends.registry import Backends
from orchestrator.backends.rest import Rest
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.background import Background
from orchestrator.context import Context
from orchestrator.db.tables.installation import Part
from orchestrator.model.wakeups import ENGINE_TASKS
from orchestrator.ops import liveness
from orchestrator.reconcile.engine import Engine
from orchestrator.scheduling.tasks import tasks_of
from orchestrator.scheduling.tick import tick
from orchestrator.settings import Settings
from orchestrator.strays.sweep import sweep_now
from tests.simulation import backstop, settling
from tests.simulation.admins import Admins
from tests.simulation.broken import SETTLES, Broken
from tests.simulation.explanations import Explanations
from tests.simulation.faults import HOST_KINDS, KINDS, ZONES, Faults
from tests.simulation.hosts import Hosts
from tests.simulation.limits import Limits
from tests.simulation.loop import Crash, Loop
from tests.simulation.ownership import Ownership
from tests.simulation.promises import Promises
from tests.simulation.rest_wire import RestWire
from tests.simulation.runs import Runs
from tests.simulation.trace import Trace, watching_logs
from tests.simulation.truth import Truth
from tests.simulation.uptime import Uptime
from tests.simulation.users import Users
from tests.simulation.wire import Wire
from tests.simulation.wiring import wiring
from tests.support.fake_hosts import HOST_URL
from tests.support.lab import Lab, VirtualClock

PROCESSES = 3
HORIZON = 20  # poll intervals of faults
LONGEST_POLL_WITH_HOSTS = 20  # seconds; hosts call every few minutes, however long a seed lasts
MOST_SKEW = 5  # seconds, either way
BUSY = 40  # tasks or calls about one thing, in one poll interval
FOR_MANY = (*ENGINE_TASKS.values(), "sync_backstops")  # these are counted by TPU, or by their calls


class Failed(AssertionError):
    """Its text is the report."""


class Process:
    def __init__(self, simulation, skew):
        self.dead, self.skew = False, skew
        self.upsets = []  # from when until when it was dead, or one of its tasks stalled
        uptime = simulation.uptime
        settings, database = simulation.settings, simulation.database
        backends = Backends(settings, wiring().channel, Rest(settings, simulation.session))
        # New clients take long to make.
        backends.tpu_api = TpuApi(wiring().clients, settings.call_timeout, backends.rest)
        self.context = Context(settings, database, database.installation, backends, simulation.wake)
        self.context.background = Background(lambda work: simulation.spawn(work, self))
        self.tasks = tasks_of(Engine(self.context))
        self.context.clock, self.context.random = (
            lambda: simulation.clock() + skew - uptime.behind,
            simulation.random,
        )

    def was_upset(self, since, until):
        return any(start <= until and since <= end for start, end in self.upsets)


class Simulation(Lab):
    """A lab whose tasks overlap. `kinds` chooses the faults; otherwise the seed does."""

    def __init__(self, seed, size=3, kinds=None):
        self.seed, self.size, self.chosen_kinds = seed, size, kinds
        self.random = random = Random(seed)
        self.clock = VirtualClock()
        self.loop = Loop(self.clock)
        self.uptime = Uptime(self)
        self.acting_on = self.now  # when the running task had its last commit or answer
        self.trace = Trace(self.clock.timestamp)
        self.note = self.trace.note
        self.struck, self.done, self.recent = Counter(), Counter(), Counter()
        self.requests_open = self.wakeups = 0
        self.upset_until = 0  # the end of the latest crash, stall, outage or delayed wake-up
        poll = random.choice([5, 10, 10, 20, 120, 1200])  # the long ones reach the slow rules
        if kinds:
            self.has_address = any(kind in HOST_KINDS for kind in kinds)
        else:
            self.has_address = poll <= LONGEST_POLL_WITH_HOSTS and seed % 2 == 0
        self.poll = poll = min(poll, LONGEST_POLL_WITH_HOSTS) if self.has_address else poll
        self.settings = Settings.model_construct(
            project="demo",
            host_url=HOST_URL if self.has_address else None,
            emulator_host="in-process",
            emulator_rest_host="in-process:80",
            poll_interval=timedelta(seconds=poll),
            call_timeout=timedelta(seconds=random.choice([10, 30])),
            sweep_interval=timedelta(seconds=15 * poll),
            creates_per_minute=random.choice([2, 60, 60]) * (1 + size // 10),
        )
        with patch("emulator.catalogue.ZONES", ZONES):  # sweeping the empty ones would only cost time
            self.cloud = Cloud(self._world(), now=self.clock.timestamp)
        self.truth = Truth(self.cloud, self.note)

        parts = wiring()
        self.database, self.stranger = parts.database, parts.stranger
        parts.database.reset(self)
        parts.side_channel.reset(self.cloud)

        self.ownership, self.explanations = Ownership(self), Explanations()
        share = random.choice([0.15, 0.3, 0.6])
        possible = [kind for kind in KINDS if self.has_address or kind not in HOST_KINDS]
        self.faults = Faults(self, kinds or [kind for kind in possible if random.random() < share])
        self.kinds = tuple(self.faults.kinds)
        self.backstop = backstop.Backstop(self)
        if self.backstop.is_on:
            self.settings = self.settings.model_copy(update=backstop.SETTINGS)
        most = MOST_SKEW if self.faults.strikes("skewed clocks") else 0
        self.slack = 2 * most + 0.01  # by how much two clocks can differ
        skews = [timedelta(seconds=random.uniform(-most, most)) for _ in range(PROCESSES)]
        self.session = RestWire(self).session()
        self.processes = [Process(self, skew) for skew in skews]
        self.context = self.processes[0].context
        self.promises, self.users = Promises(self), Users(self)
        self.admins, self.limits, self.wire = Admins(self), Limits(self), Wire(self)
        self.hosts, self.runs = Hosts(self), Runs(self)
        if self.has_address:
            self.truth.on_change = self.hosts.changed
        parts.channel.reset(self.cloud, self.loop.sleep, self.wire.call)

    def _world(self):
        random, poll = self.random, self.poll
        rule = dict.fromkeys(
            ("delete_seconds", "stockout_seconds", "action_seconds", "maintenance_seconds"), (0, 2 * poll)
        )
        rule |= {
            "build_seconds": (0, 3 * poll),
            "node_stockout": random.choice(["operation", "call"]),
            "queued_stockout": random.choice(["wait", "fail"]),
            "delete_while_creating": random.random() < 0.7,
        }
        page_size = random.choice([1 + self.size // 15, 100])
        unverified = {
            fact: random.random() < 0.7
            for fact in ("creating_ids", "queued_labels", "request_ids", "slice_states", "pending_hosts")
        }
        return World(seed=self.seed, history=True, page_size=page_size, rules=[rule], **unverified)

    @property
    def now(self):
        return self.clock.timestamp()

    # The run

    def play(self):
        """Raises `Failed`, with the seed and the trace, if a promise breaks."""
        try:
            with (
                watching_logs(),
                patch("orchestrator.reconcile.leases.monotonic", self.clock.timestamp),
                patch("orchestrator.tpus.backstops.sleep", self.loop.sleep),
                patch("orchestrator.backends.shapes.OPEN_ZONES", []),
            ):
                self._play()
        except Broken as broken:
            raise Failed(self._report(broken, broken.about)) from None
        except Exception as error:
            raise Failed(self._report(traceback.format_exc(), "")) from error
        finally:
            self.loop.close()
        return self

    def _play(self):
        horizon = HORIZON * self.poll
        self.limits.plan(self.size)
        runs = (self.size + 1) // 2 if self.has_address else 0
        self.users.plan(horizon, self.size - runs)
        self.admins.plan(horizon, self.size)
        if runs:
            self.runs.plan(horizon, runs)
        self.faults.plan(horizon, self.size)
        self._beat()
        self.loop.run(horizon)
        self.faults.stop_outages()
        self.loop.run(max(0, self.uptime.web_down_until - self.now))
        self.note("the faults stop")
        self.faults.stop()
        self._settle(settling.disagreement)
        while self.limits.waiting():
            self.note("room is made for those who wait at a limit")
            self.users.delete_everything(but=self.limits.waiting())
            self._settle(settling.disagreement)
        if "clock steps" in self.kinds:
            self._step_back_in_peace()
        self.note("whatever is left is deleted")
        self.users.delete_everything()
        self._settle(settling.leftover)
        self.request(0, "sweep", lambda _: self.do(sweep_now))
        self._settle(settling.unknown_stray)
        settling.audit(self)
        self.runs.audit()

    def _settle(self, problem_of, within=None):
        deadline = self.now + (within or 5 * self.settings.timings.longest_retry.total_seconds())
        while problem := problem_of(self):
            if self.now > deadline:
                raise problem
            self.loop.run(2 * self.poll)

    def _step_back_in_peace(self):
        """With no other fault to blame, every zone with hardware of ours must soon be read again."""
        self.loop.run(max([0, *(end - self.now for each in self.processes for _, end in each.upsets)]))
        stepped_at, watched = self.now, self.ownership.ours(self.truth.states)
        self.step_back(3600)
        self._settle(
            lambda _: settling.unwatched(self, watched, stepped_at),
            within=25 * self.poll + 2 * self.ownership.lease,
        )

    def _report(self, problem, about):
        kinds = "".join(f" --fault '{kind}'" for kind in self.chosen_kinds or ())
        replay = f"python -m tests.simulation.soak --replay {self.seed} --size {self.size}{kinds}"
        heading = (
            f"Seed {self.seed}, polling every {self.poll} s, with {', '.join(self.kinds) or 'no faults'}"
        )
        return "\n".join([heading, *self.trace.about(about), str(problem), f"Replay: {replay}"])

    def prepare(self, command, *args):
        """An admin's command, before anything can go wrong."""
        with patch.object(self.database, "simulation", None):
            self.do(command, *args)

    # Processes

    def start(self, label, run):
        """Runs `run(context)` in any one of the processes."""
        number = self.random.randrange(PROCESSES)
        process = self.processes[number]
        self.loop.start(lambda: run(process.context), f"{label}/{number}", process)

    def spawn(self, work, process):
        """Stands for a new thread. The engine's are named apart from the task that happened to wake it."""
        name, _, number = getcurrent().label.partition("/")
        is_engine = isinstance(getattr(getattr(work, "func", work), "__self__", None), Engine)
        label, acting_on = f"{'engine' if is_engine else name}/{number}", self.acting_on

        def run():
            if not process.dead:
                self.acting_on = acting_on
                work()

        self.loop.after(0, self.loop.start, run, label, process)

    def request(self, delay, label, run):
        """A user's request, which waits out any downtime."""

        def serve(context):
            try:
                run(context)
            finally:
                self.requests_open -= 1

        def arrive():
            if (down_for := self.uptime.web_down_until - self.now) > 0:
                self.loop.after(down_for + self.random.uniform(0, self.poll), arrive)
            else:
                self.start(label, serve)

        self.requests_open += 1
        self.loop.after(delay, arrive)

    def _beat(self, idle=False):
        """While the ticks find nothing to do they come as seldom as they can without it being downtime."""
        wakeups = self.wakeups
        self.recent.clear()
        self.limits.check_usage()
        self.backstop.check()
        if self.now >= self.uptime.down_until:
            self.start("tick", self._tick)
        wait = max(
            self.uptime.down_until - self.now, self.poll * (3 if idle and not self.requests_open else 1)
        )
        self.loop.after(wait, lambda: self._beat(idle=self.wakeups == wakeups))

    def _tick(self, context):
        if self.now >= self.uptime.web_down_until:
            with context.database.read() as connection:
                liveness.beat(connection, Part.WEB, context.clock(), self.settings)
        tick(context, {})

    def wake(self, wakeup):
        self.wakeups += 1
        if self.faults.strikes("lost wake-ups"):
            self._upset_for(0)
            return
        for _ in range(1 + self.faults.strikes("doubled wake-ups")):
            longest = 10 * self.poll if self.faults.strikes("late wake-ups") else 0.2
            delay = self.random.uniform(0, longest)
            if delay > 0.2:
                self._upset_for(delay)
            self.loop.after(delay, self._deliver, wakeup)

    def _deliver(self, wakeup):
        if self.now >= self.uptime.down_until:
            for subject in wakeup.args if wakeup.task in FOR_MANY else [wakeup]:
                self.count(subject)
            self.start(wakeup.task[:11], lambda _: getcurrent().process.tasks[wakeup.task](*wakeup.args))

    def count(self, subject):
        self.recent[subject] += 1
        if self.recent[subject] > BUSY:
            raise Broken(SETTLES, f"a busy loop on {subject}")

    def _upset_for(self, seconds):
        self.upset_until = max(self.upset_until, self.now + seconds)

    def _restart(self, process):
        self._upset_for(0)
        process.dead = True
        process.upsets.append((self.now, float("inf")))
        self.processes[self.processes.index(process)] = Process(self, process.skew)

    def go_down(self, seconds, whole):
        self.note(f"the {'whole service' if whole else 'web part'} is down for {seconds:.0f} s", "world")
        for process in list(self.processes) if whole else ():
            self._restart(process)
        self._upset_for(seconds)
        self.uptime.go_down(seconds, whole)

    def step_back(self, seconds):
        self.note(f"the service's clock steps back {seconds:.0f} s", "world")
        self.uptime.step_back(seconds)

    # The points at which a task can be interrupted

    def boundary(self, where):
        """The process may die here, or stall. In any case a moment passes, and others go first."""
        assert not self.database.raw.in_transaction, f"A transaction is open {where}"
        process = getcurrent().process
        if not process.dead and self.faults.strikes("crashes"):
            self.note(f"{getcurrent().label} dies {where}, with all its process", "world")
            self._restart(process)
        if process.dead:
            raise Crash
        wait = self.random.random() ** 4 / 2
        after_a_get = where.startswith("after Get")
        if self.faults.strikes("pauses") or (after_a_get and self.faults.strikes("pauses after a get")):
            wait = self.settings.timings.lease.total_seconds() * self.random.uniform(
                0.2, self.random.choice([2, 6])
            )
            self.note(f"stalls {where} for {wait:.0f} s")
        elif "commit" not in where and self.faults.strikes("slow calls"):
            wait = self.settings.call_timeout.total_seconds() * self.random.random() / 2
        if wait > 0.5:
            self._upset_for(wait)
            process.upsets.append((self.now, self.now + wait))
        self.loop.sleep(wait)

    def committed(self):
        at, touched, events = self.now, self.database.touched, self.database.events
        if touched:
            self.ownership.look()
        for event in events:
            self.promises.after_event(*event)
        for tpu_id in filter(None, touched):
            self.promises.after_commit(tpu_id)
        for run_id in self.database.runs_changed if self.has_address else ():
            self.runs.state_changed(run_id)
        for digest in self.database.orders_changed:
            self.hosts.orders_changed(digest)
        for each in (touched, events, self.database.runs_changed, self.database.orders_changed):
            each.clear()
        self.boundary("after a commit")
        self.acting_on = at
