"""People who ask for runs, and the promise on runs, checked against the hosts' own record."""

from collections import defaultdict
from contextlib import suppress

from orchestrator.db.tables.runs import host_addresses
from orchestrator.db.tables.uploads import UploadRow
from orchestrator.model.actor import Actor
from orchestrator.model.errors import Conflict, Forbidden
from orchestrator.runs import commands
from orchestrator.runs.submit import submit
from orchestrator.tpus.unit_of_work import unit_of_work
from tests.simulation.broken import ONE_RUN, SETTLES, SINGLE, STORED, Broken
from tests.simulation.faults import ZONES
from tests.simulation.loop import Crash
from tests.support.lab import ADMIN
from tpuyard.models.people import Role

UPLOAD = 64 * "f"
SILENT_SECONDS = 180

_RUN = """SELECT id, name, state, reason, message, tpu_id, tries, retries, hosts, sweep_id FROM runs"""


class Runs:
    def __init__(self, simulation):
        self.simulation, self.random, self.users = simulation, simulation.random, simulation.users
        self.rows = simulation.database.rows
        self.ids_of_key, self.cancelled = {}, set()
        self.started = defaultdict(list)  # by run, each start on each host
        self.won = set()  # attempts

    # What people do

    def plan(self, horizon, count):
        random, limits = self.random, self.simulation.limits
        self.simulation.prepare(self._set_up, [ADMIN.name, *limits.of_member])
        usual = {"ttl": self.users.polls(10, 40), "provisioning_model": random.choice(["spot", "on_demand"])}
        for number in range(count):
            name = f"r{number:03}"
            fields = usual | self._command(name) | {
                "accelerator_type": random.choice(["v6e-8", "v6e-8", "v6e-16"]),
                "zones": random.sample(ZONES, random.randint(1, 3)),
                "on_preemption": random.choice(["delete", "recreate", "recreate"]),
                "keep_on_failure": self.users.polls(0, 5),
            }  # fmt: skip
            options = [{"keep": self.users.polls(1, 8)}, {"slices": 2}, {"race": 2}]
            options += 2 * [{"count": 3, "parallel": random.randint(1, 2)}]
            for option in options:
                if random.random() < 0.2:
                    fields |= option
            self._plan(random.uniform(0, horizon / 2), fields, limits.asker(name))

    def plan_guests(self, tpu):
        """Runs that its owner sends to a TPU with `on`."""
        owner = ADMIN if tpu.owner == ADMIN.name else Actor(tpu.owner, Role.MEMBER)
        for number in range(self.random.choice([0, 0, 1, 2])):
            fields = self._command(f"{tpu.name}-g{number}") | {"on": tpu.id, "ttl": self.users.polls(3, 40)}
            self._plan(self.simulation.poll * self.random.uniform(0, 6), fields, owner)

    def _set_up(self, tx, _, owners):
        tx.connection.execute(host_addresses.insert(), {"url": tx.settings.host_address})
        for owner in owners:
            whole = {"size": 0, "received": 0, "verified": True, "used_at": tx.now}
            tx.session.add(UploadRow(id=owner, owner=owner, digest=UPLOAD, **whole))

    def _command(self, name):
        fields = {"name": name, "command": "train", "retries": self.random.choice([0, 1, 2])}
        return fields | ({"workdir": UPLOAD} if self.random.random() < 0.3 else {})

    def _plan(self, start, fields, actor):
        for _ in range(self.random.choice([1, 1, 1, 2])):
            self.users.later(start + self.random.random() / 10, self._submit, fields, actor)

    def _submit(self, context, fields, actor):
        key = fields["name"]
        try:
            with unit_of_work(context) as tx:
                ids = [run.id for run in submit(tx, actor, fields, key).items]
        except (Forbidden, Conflict) as refusal:
            assert "on" in fields or "max_chips" in str(refusal), refusal
            return
        except Crash:
            self.users.later(self.random.uniform(0, self.simulation.poll), self._submit, fields, actor)
            raise
        if key not in self.ids_of_key:
            self.simulation.done.update(["run", *(fields.keys() & {"on", "keep", "count"})])
            if self.random.random() < 0.2:
                ref = self.random.choice([key, *ids])
                self.users.later(self.simulation.poll * self.random.uniform(0, 8), self._cancel, ref)
        if self.ids_of_key.setdefault(key, ids) != ids:
            raise Broken(SINGLE, f"the key {key} made a second run", key)

    def _cancel(self, context, ref):
        with suppress(Conflict), unit_of_work(context) as tx:
            self.cancelled.update(run.id for run in commands.cancel(tx, ADMIN, ref).items)
            self.simulation.note(f"{ref}: cancel")
            self.simulation.done["cancel"] += 1

    # What hosts do

    def ordered(self, host, try_id):
        if host.attempt_id not in self.won:
            self._break(try_id, f"is sent to {host}, which has not won")
        if host.current and host.current.state == "running":
            self._break(try_id, f"is sent to {host} while {host.current.id} runs")

    def starting(self, this):
        host, earlier = this.host, self.started[this.run_id]
        self.simulation.note(f"{host} starts {this.id}", "host")
        self.simulation.done["start on a host"] += 1
        if any((each.id, each.host.rank) == (this.id, host.rank) for each in earlier):
            self._break(this.id, f"starts a second time, on {host}")
        beside = [each.current for each in self.simulation.hosts.of(host.attempt_id) if each.current]
        for other in earlier + beside:
            if other.state == "running" and (other.id, other.host.attempt_id) != (this.id, host.attempt_id):
                self._break(this.id, f"starts on {host} while {other.id} runs on {other.host}")
        earlier.append(this)

    def _break(self, try_id, what):
        run_id, _, number = try_id.rpartition("-")
        (run,) = self.rows(f"{_RUN} WHERE id = ?", run_id)
        tpu = self.simulation.promises.tpus[run["tpu_id"]]["name"]
        raise Broken(ONE_RUN, f"try {number} of {run['name']} {what}", tpu)

    # What the service says

    def state_changed(self, run_id):
        (run,) = self.rows(f"{_RUN} WHERE id = ?", run_id)
        tpu = self.simulation.promises.tpus.get(run["tpu_id"])
        where = tpu["name"] if tpu else "no TPU"
        self.simulation.note(f"the run {run['name']} on {where} is {run['state']}: {run['message']}")
        if run["reason"] and not self._is_true(run, tpu):
            raise Broken(ONE_RUN, f"{run['name']} ends as {run['reason']}, which is not true", where)

    def _is_true(self, run, tpu):
        simulation, starts = self.simulation, self.started[run["id"]]
        match run["reason"]:
            case "finished":
                last = [each.exit_status for each in starts if each.number == run["tries"]]
                return last and last == [0] * run["hosts"]
            case "command_failed" if not (tpu and tpu["ending"] and "Its TPU has ended" in run["message"]):
                failures = len({each.number for each in starts if each.failed})
                return failures > (0 if "did not confirm" in run["message"] else run["retries"])
            case "hosts_missing":
                hosts = [
                    each for each in simulation.hosts.by_digest.values() if self._tpu_of(each) == tpu["id"]
                ]
                unread = "cannot be read" in run["message"]
                lives = map(simulation.truth.lives.get, simulation.promises.names[tpu["id"]])
                is_a_copy = any(life and life.foreign and life.owner for life in lives)  # which has no agent
                silent = any(simulation.now - each.answered_at > SILENT_SECONDS for each in hosts)
                return unread or is_a_copy or silent
            case "requested" if run["id"] in self.cancelled:
                return True
            case "expired" if "Its ttl" in run["message"]:
                return True
            case "rejected" if not tpu:  # a run of a sweep asks for its TPU later
                return "max_chips" in run["message"]
        return tpu and tpu["ending"] == run["reason"]

    def _tpu_of(self, host):
        return self.simulation.ownership.attempts[host.attempt_id]["tpu_id"]

    def is_done_with(self, tpu_id):
        """Whether the TPU's own run has ended, or has moved to another."""
        return not self.rows(
            "SELECT 1 FROM runs WHERE tpu_id = ? AND ended_at IS NULL AND kind != 'guest'", tpu_id
        )

    def unfinished(self):
        """Once the faults stop, a run may wait only for a TPU that is stopped or at a limit."""
        tpus, waiting = self.simulation.promises.tpus, self.simulation.limits.waiting()
        unclosed = self.rows(f"{_RUN} WHERE NOT closed")
        blocked = [
            run
            for run in unclosed
            if (tpu := tpus.get(run["tpu_id"])) and (tpu in waiting or tpu["state"] == "stopped")
        ]
        for run in unclosed:
            if run not in blocked and (
                run["tpu_id"] or run["sweep_id"] not in [b["sweep_id"] for b in blocked]
            ):
                where = tpus[run["tpu_id"]]["name"] if run["tpu_id"] else run["name"]
                return Broken(
                    SETTLES, f"the run {run['name']} is still {run['state']}: {run['message']}", where
                )
        return None

    def audit(self):
        """With all hardware gone, each log has all that a host was told it had, once and in order."""
        stored = {run["id"]: run for run in self.rows(_RUN)}
        for key, ids in self.ids_of_key.items():
            if not stored.keys() >= set(ids):
                raise Broken(STORED, f"the run {key} was accepted, and is not in the database", key)
        logs = defaultdict(bytes)
        chunks = (
            "SELECT run_id, try_number, rank, data FROM log_chunks WHERE rank IS NOT NULL ORDER BY number"
        )
        for *stream, data in self.rows(chunks):
            logs[*stream] += data
        for this in (each for starts in self.started.values() for each in starts):
            log, run = logs.pop((this.run_id, this.number, this.host.rank), b""), stored[this.run_id]
            is_whole = run["state"] == "succeeded" and this.number == run["tries"]
            if not this.output.startswith(log) or len(log) < (len(this.output) if is_whole else this.taken):
                self._break(this.id, f"printed {this.output} on {this.host}, and its log has {log}")
        for run_id, number, _ in logs:
            self._break(f"{run_id}-{number}", "has a log of what no host ran")
