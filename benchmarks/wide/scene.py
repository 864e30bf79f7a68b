"""The installation that cases run in, and the things that their {blanks} stand for."""

import json
import re
from contextlib import contextmanager
from itertools import count

from sqlalchemy import select

from benchmarks.wide.population import OWNERS, Population
from emulator.world import Rule, World
from orchestrator.db.tables import cleanup, core, hooks, people, placement, runs, uploads
from orchestrator.db.tables.installation import Part
from orchestrator.model.candidate import TPU_API
from orchestrator.model.ids import id_floor
from orchestrator.ops import liveness
from orchestrator.scheduling.tick import tick
from orchestrator.tpus import commands
from tests.support.hooks import GOOGLE, HOOK, TEMPLATE, Hooked, google_keys, whole
from tests.support.lab import ZONE, Lab
from tests.support.outsider import make_node, make_queued
from tests.support.pages import visitor
from tests.support.receiver import Receiver
from tests.support.web import Api, serving
from tpuyard.models.hooks import Sender
from tpuyard.models.request import TpuChange

INSTANT = Rule(**{name: 0 for name in Rule.model_fields if name.endswith("_seconds")})
RULE = {"cron": "0 0 1 1 *", "action": "stop", "match": {"labels": {"env": "prod"}}}
STRAYS_ZONE, STRAYS = "us-east1-d", 10
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + "A" * 43
_QUIET_ZONES = select(placement.zones.c.zone).where(placement.zones.c.zone.in_([ZONE, STRAYS_ZONE]))


@contextmanager
def scene_at(database_url):
    with google_keys() as keys, Receiver() as receiver:
        settings = {"google_keys_url": keys.url, "callback_allow": "127.0.0.1", "creates_per_minute": 6000}
        lab = Lab(database_url, World(rules=[INSTANT]), host_url="https://yard.example", **settings)
        api = Api(lab)
        with serving(lab, api.app, pause=None) as url:
            yield Scene(lab, api, url, receiver)
        lab.close()


class Scene:
    """Time stands still while a case runs. What a case makes is named temp-…, and `tidy` removes it."""

    def __init__(self, lab, api, url, receiver):
        self.lab, self.api, self.url, self.receiver, self._serial = lab, api, url, receiver, count()
        for n in range(OWNERS):
            api.user(f"user-{n}", max_chips=10**6, budget=10**9)
        self.main_offer = self._post("/offers", {"max_chips": 10**6})["id"]
        self._post("/offers", {"accelerator_type": "v6e-16", "max_chips": 64})
        self._post("/cleanup-rules", RULE | {"name": "nightly"})
        self.hooks = {}
        for sender in Sender:
            needs = GOOGLE if sender == Sender.GOOGLE else {"filter": "run"}
            self.hooks[sender] = Hooked(api, name=sender, sender=sender, user="admin", **needs)
        for n in range(3):
            make_node(lab, f"forgotten-{n}")
        self.population = Population(lab)
        self.browser = visitor(api)
        self._first_temporary = id_floor("tpu", lab.clock())

    def fill(self, case):
        """The same case, with each {blank} replaced by what the property of that name gives."""
        return json.loads(re.sub(r"\{(\w+)\}", lambda blank: getattr(self, blank[1]), json.dumps(case)))

    def tidy(self):
        with self.lab.context.database.write() as connection:
            for name in (people.users.c.name, people.tokens.c.name, hooks.hooks.c.name, cleanup.rules.c.id):
                connection.execute(name.table.delete().where(name.startswith("temp-")))
            connection.execute(people.offers.delete().where(people.offers.c.project.startswith("temp-")))
            connection.execute(runs.host_addresses.delete())
            connection.execute(uploads.uploads.delete())
        for tpu_id in self._temporary_tpus():
            self.lab.do(commands.delete, tpu_id)
        self.lab.work()
        self.until(lambda: not self._temporary_tpus())

    def catch_up(self):
        """Does all that is due, so that a tick finds nothing."""
        while tick(self.lab.context, {}) or self.lab.queue:
            self.lab.work()

    def ready(self, **fields):
        tpu_id = self.lab.ask(name=self.new, **fields).id
        self.until(lambda: self.lab.tpu(tpu_id).state == "ready")
        return tpu_id

    # What is always there.

    @property
    def live(self):
        return self.population.ready

    @property
    def job(self):
        return self.lab.jobs(self.live)[0].id

    # What is made afresh for each use.

    @property
    def new(self):
        return f"temp-{next(self._serial)}"

    @property
    def tpu(self):
        return self.ready(labels={"batch": "temp"})

    @property
    def with_command(self):
        return self.ready(command="true")

    @property
    def with_login(self):
        self.api.patch("/me", {"ssh_keys": [SSH_KEY]})
        tpu_id = self.ready()
        self.api.patch("/me", {"ssh_keys": []})
        return tpu_id

    @property
    def sweep(self):
        fields = TEMPLATE | {"name": self.new, "command": "true", "count": 1}
        return self.api.post("/runs", fields).json["items"][0]["sweep"]

    @property
    def secret(self):
        return self.api.put("/secrets/TOKEN", {"value": "x"}).json["name"]

    @property
    def run(self):
        return self.lab.tpu(self.with_command).name

    @property
    def queued(self):
        return self.ready(queued=True)

    @property
    def v1(self):
        return self.ready(accelerator_type="v3-8", tensorflow_version="2.11.0")

    @property
    def user(self):
        return self._post("/users", {"name": self.new})["name"]

    @property
    def leaver(self):
        """A user with one TPU."""
        name = self.user
        self.lab.do(commands.change, self.tpu, TpuChange(owner=name))
        return name

    @property
    def token(self):
        return self._post("/tokens", {"name": self.new})["id"]

    @property
    def hook(self):
        return self._post("/hooks", whole(HOOK | {"name": self.new}))["name"]

    @property
    def offer(self):
        return self._post("/offers", {"project": self.new})["id"]

    @property
    def rule(self):
        """It touches one TPU."""
        self.ready(labels={"batch": "temp"})
        fields = RULE | {"name": self.new, "match": {"labels": {"batch": "temp"}}}
        return self._post("/cleanup-rules", fields)["name"]

    @property
    def stray(self):
        return make_node(self.lab, self.new)

    @property
    def zone_of_strays(self):
        """The sweep has found ten there."""
        for _ in range(STRAYS - len(self.api.items("/strays", zone=STRAYS_ZONE))):
            make_node(self.lab, self.new, STRAYS_ZONE)
        self.lab.run_task("sweep_zone", f"projects/demo/locations/{STRAYS_ZONE}")
        return STRAYS_ZONE

    @property
    def dead(self):
        return make_queued(self.lab, self.new, fails=True)

    def _post(self, path, body):
        reply = self.api.post(path, body)
        assert reply.status_code == 201, reply.text
        return reply.json

    def _temporary_tpus(self):
        query = select(core.tpus.c.id).filter_by(ended_at=None).where(core.tpus.c.id > self._first_temporary)
        return self.lab.read(lambda connection: connection.scalars(query).all())

    def until(self, condition):
        """Moves on only the quiet zones. A tick would read the crowded one too."""
        for _ in range(20):
            if condition():
                return
            self.lab.work()
            self.lab.clock.now += self.lab.settings.poll_interval
            with self.lab.context.database.write() as connection:
                liveness.beat(connection, Part.TICK, self.lab.clock(), self.lab.settings)
                zones = connection.scalars(_QUIET_ZONES).all()
            for zone in zones:
                self.lab.run_task("observe", TPU_API, "demo", zone)
            self.lab.work()
        raise AssertionError("A case's TPUs did not settle")
