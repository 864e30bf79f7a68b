"""People and pipelines, who ask for every kind of TPU and then do anything to it, at any moment."""

from contextlib import suppress
from datetime import timedelta

from emulator.catalogue import ACCELERATORS
from emulator.errors import ApiError
from orchestrator.backends.kinds import obstacle
from orchestrator.lifecycle.actions import ACTIONS
from orchestrator.model.errors import Conflict, Forbidden, Unavailable
from orchestrator.tpus import commands
from orchestrator.tpus.backstops import commit_removing_tasks
from orchestrator.tpus.submit import submit
from orchestrator.tpus.unit_of_work import unit_of_work
from tests.simulation.broken import SINGLE, STORED, Broken
from tests.simulation.faults import ZONES
from tests.simulation.loop import Crash
from tests.support.lab import ADMIN
from tpuyard.models.request import TpuChange


class Users:
    def __init__(self, simulation):
        self.simulation, self.random, self.poll = simulation, simulation.random, simulation.poll
        self.stories = simulation.truth.stories
        self.tpu_of_key = {}

    def plan(self, horizon, tpus):
        for number in range(tpus):
            name, start = f"t{number:03}", self.random.uniform(0, horizon / 2)
            fields, actor = self._request(name), self.simulation.limits.asker(name)
            for _ in range(self.random.choice([1, 1, 1, 2])):  # sent twice, at nearly the same moment
                self.later(start + self.random.random() / 10, self._ask, fields, actor)

    def later(self, delay, act, *args):
        self.simulation.request(delay, act.__name__.strip("_"), lambda context: act(context, *args))

    def polls(self, fewest, most):
        return f"{round(self.poll * self.random.uniform(fewest, most))}s"

    def _request(self, name):
        random = self.random
        fields = {
            "name": name,
            "accelerator_type": "v6e-8",
            "zones": random.sample(ZONES, random.randint(1, 3)),
            "ttl": random.choice([self.polls(1, 12), self.polls(4, 20), "never"]),
            "on_preemption": random.choice(["delete", "recreate", "recreate_in_region"]),
            "provisioning_model": random.choice(["on_demand", "on_demand", "preemptible", "reserved"]),
        }
        fields |= random.choice(
            [{}, {}, {}, {"provisioning_model": "spot"}, {"accelerator_type": "v6e-16"}, {"queued": True},
             {"queued": True}, {"slices": random.choice([2, 2, 2, 3, 8])},
             {"accelerator_type": "v3-8", "tensorflow_version": "2.11.0"}]
        )  # fmt: skip
        if not fields.keys() & {"slices", "tensorflow_version", "queued"} and random.random() < 0.4:
            fields |= random.choice(
                [{"api": "compute"}, {"api": "compute"}, {"alternatives": [{"api": "compute"}]}]
            )
            fields["accelerator_type"] = random.choice(["v6e-8", "v6e-16"])
            fields["provisioning_model"] = random.choice(["on_demand", "spot"])
        if "tensorflow_version" not in fields and fields["ttl"] != "never" and random.random() < 0.15:
            fields["provisioning_model"] = "flex_start"
        options = [
            {"race": random.randint(2, 3)},
            {"max_wait": self.polls(1, 10)},
            {"heartbeat_timeout": self.polls(2, 8)},
            {"protected": True},
            {"labels": {"tidy": "me"}},
        ]
        if "tensorflow_version" not in fields:
            options += [{"command": "train", "keep_on_failure": self.polls(1, 5)}, {"idle_timeout": "1m"}]
        for option in options:
            if random.random() < 0.15:
                fields |= option
        if random.random() < 0.7:
            fields["on_limit"] = "wait"
        if "tensorflow_version" not in fields and random.random() < 0.35:
            others = [self._alternative(fields) for _ in range(random.randint(1, 2))]
            fields["alternatives"] = fields.get("alternatives", []) + others
        is_plain = fields["provisioning_model"] == "on_demand" and fields["accelerator_type"] == "v6e-8"
        if (
            is_plain
            and not fields.keys() & {"slices", "queued", "alternatives", "api"}
            and random.random() < 0.5
        ):
            fields |= {"stop_at": self._once(), "start_at": self._once()}
        return fields

    def _once(self):
        """A cron expression for one minute of this run."""
        at = self.simulation.clock.now + timedelta(seconds=60 + self.poll * self.random.uniform(5, 20))
        return f"{at.minute} {at.hour} {at.day} {at.month} *"

    def _alternative(self, fields):
        random, models = self.random, ["spot", "on_demand", *["flex_start"] * (fields["ttl"] != "never")]
        changes = [
            {"accelerator_type": random.choice(["v6e-4", "v6e-16"])},
            {"provisioning_model": random.choice(models)},
            {"zones": random.sample(ZONES, random.randint(1, 2))},
        ]
        may_be_late = "max_wait" not in fields and random.random() < 0.3
        after = {"after": f"{min(3000, self.poll * random.randint(1, 6))}s"} if may_be_late else {}
        return after | random.choice(changes) | random.choice(changes)

    def _ask(self, context, fields, actor):
        """A client that gets no answer sends the same key again."""
        key = fields["name"]
        try:
            with unit_of_work(context) as tx:
                accepted = submit(tx, actor, fields, key)
        except Forbidden as refusal:
            assert "max_chips" in str(refusal) and not actor.is_admin, refusal
            self.simulation.note(f"{key} is refused: {refusal}")
            self.simulation.done["refused"] += 1
            return
        except Crash:
            self.later(self.random.uniform(0, self.poll), self._ask, fields, actor)
            raise
        self.acknowledged(key, accepted.tpu)
        self.stories[accepted.tpu.id].jobs.append(accepted.job.id)

    def acknowledged(self, key, tpu):
        if tpu.id not in self.simulation.promises.tpus:
            raise Broken(STORED, f"{tpu.name} was accepted, and is not in the database", tpu.name)
        if key not in self.tpu_of_key:
            self.tpu_of_key[key] = tpu.id
            self._plan_life(tpu)
        elif self.tpu_of_key[key] != tpu.id:
            raise Broken(SINGLE, f"the key {key} made a second TPU", tpu.name)

    def _plan_life(self, tpu):
        random, request = self.random, tpu.request
        acts = [self._act, self._act, self._change, self._extend]
        acts = random.choices(acts, k=random.choice([0, 0, 1, 3]))
        acts += [self._heartbeat] * (random.randint(0, 5) if request.heartbeat_timeout else 0)
        acts += [self._report] * (2 if request.command or request.idle_timeout else 0)
        acts += random.choices([[], [self._delete], [self._delete] * 2, [self._release]], [8, 10, 1, 1])[0]
        if self.simulation.has_address:
            self.simulation.runs.plan_guests(tpu)
        for act in acts:
            self.later(self.poll * random.choice([0.1, 3, 12, 12]) * random.random(), act, tpu)

    def _do(self, context, tpu, what, command, *args, then=None):
        """`then` notes what the user may now rely on. The commit follows it in the same step."""

        def run(tx):
            self.simulation.ownership.look()
            reply = command(tx, ADMIN, tpu.id, *args)
            self.simulation.note(f"{tpu.name}: {what}")
            self.simulation.done[what.split()[0]] += 1
            story = self.stories[tpu.id]
            if then:
                vars(story).update(then(story))
            if job := getattr(reply, "job", None):
                story.jobs.append(job.id)

        with suppress(Conflict, Unavailable):
            commit_removing_tasks(context, run)

    def _delete(self, context, tpu):
        self._do(context, tpu, "delete", commands.delete, then=lambda _: {"deletion_asked": True})

    def _release(self, context, tpu):
        self._do(context, tpu, "release", commands.release, then=lambda _: {"deletion_asked": True})

    def _extend(self, context, tpu):
        by = round(self.poll * self.random.uniform(1, 8))
        longer = lambda story: {"extended_by": story.extended_by + by}  # noqa: E731
        self._do(context, tpu, f"extend by {by} s", commands.extend, f"{by}s", then=longer)

    def _heartbeat(self, context, tpu):
        self._do(
            context,
            tpu,
            "heartbeat",
            commands.heartbeat,
            then=lambda _: {"heartbeat_at": self.simulation.now},
        )

    def _change(self, context, tpu):
        change = self.random.choice([{"description": "changed"}, {"tags": ["ssh"]}, {"metadata": {"a": "b"}}])
        self._do(context, tpu, "update", commands.change, TpuChange(**change))

    def _act(self, context, tpu):
        request = tpu.request
        queued = request.queued or any(
            "/queuedResources/" in name for name in self.simulation.promises.names[tpu.id]
        )
        kind = "queued_resource" if queued else "v1_node" if request.tensorflow_version else "node"
        action = self.random.choice(
            [name for name in ACTIONS if name != "update" and not obstacle(name, kind)]
        )
        if action == "perform-maintenance":
            for name in self._running_nodes(tpu):
                self.simulation.cloud.schedule_maintenance(name, 20 * self.poll)
        arguments = {"tensorflow_version": "2.12.0"} if action == "reimage" else None
        self._do(context, tpu, action, commands.act, action, arguments)

    def _report(self, _, tpu):
        """The hosts write their guest attributes. Unless all of them agree, nothing may come of it."""
        simulation, random = self.simulation, self.random
        workers = {node.name: ACCELERATORS[node.type].workers for node in simulation.cloud.nodes()}
        hosts = [(name, worker) for name in self._running_nodes(tpu) for worker in range(workers[name])]
        if not hosts:
            return
        at_boot = tpu.request.command and not simulation.has_address
        verdict = random.choice(["finished", "command_failed"]) if at_boot else "idle"
        path, value = {
            "finished": ("exit", "0"),
            "command_failed": ("exit", "1"),
            "idle": ("idle", f"600 {int(simulation.now)}"),
        }[verdict]
        silent = len(hosts) > 1 and random.random() < 0.3
        # In a race, a loser's silence says nothing about the winner: each attempt needs its own silent host.
        first_of = {simulation.ownership.holder(host[0])["id"]: host for host in reversed(hosts)}
        speaking = [host for host in hosts if not (silent and host in first_of.values())]
        for name, worker in speaking:
            with suppress(ApiError):
                simulation.cloud.set_guest_attribute(name, f"tpuyard/{path}", value, worker)
        if not silent or (speaking and verdict == "command_failed"):
            self.stories[tpu.id].hosts_said.add(verdict)
        elif speaking and at_boot:
            self.stories[tpu.id].hosts_said.add("nothing, on one host")
        simulation.note(f"{tpu.name}: {len(speaking)} of {len(hosts)} hosts say {verdict}")

    def _running_nodes(self, tpu):
        ownership, states = self.simulation.ownership, self.simulation.truth.states
        ownership.look()
        own = ownership.ours(self.simulation.promises.names[tpu.id])
        return [
            name for name in own if ownership.holder(name)["tpu_id"] == tpu.id and states[name] == "READY"
        ]

    def delete_everything(self, but=()):
        for row in self.simulation.promises.tpus.values():
            if not row["ending"] and row not in but:
                self.later(0, self._delete, self.simulation.tpu(row["id"]))
