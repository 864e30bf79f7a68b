"""Hosts that speak the agent's protocol over a bad network, and keep their own record of what they ran."""

import base64
import json
from contextlib import suppress
from dataclasses import dataclass

from emulator.catalogue import ACCELERATORS
from emulator.errors import ApiError
from emulator.records import GONE
from orchestrator.runs import hosts as service
from tests.simulation.truth import is_node, names_of, short

IDLE_SECONDS = 100  # between calls with nothing to say; the agent's 25 would only cost time
TIMEOUT_SECONDS, RETRY_SECONDS = 45, 5


class NoAnswer(Exception):
    pass


@dataclass(eq=False)
class Try:
    """What one host knows of one try."""

    host: "Host"
    id: str
    state: str = "ready"
    exit_status: int | None = None
    output: bytes = b""
    taken: int = 0  # how much of it the service has said that it has
    started: bool = False
    failed: bool = False  # by itself, and not because it was stopped

    @property
    def run_id(self):
        return self.id.rpartition("-")[0]

    @property
    def number(self):
        return int(self.id.rpartition("-")[2])


class Host:
    def __init__(self, simulation, node, worker, rank, attempt_id):
        self.simulation, self.random, self.loop = simulation, simulation.random, simulation.loop
        self.node, self.worker, self.rank, self.attempt_id = node, worker, rank, attempt_id
        self.on, self.boots, self.setup, self.key = False, 0, "running", None
        self.off_at = self.answered_at = simulation.now
        self.exchange = 0  # an answer or a timer of any earlier one is ignored
        self.calling = self.has_news = False

    def __str__(self):
        return f"worker {self.rank} of {short(self.node)}"

    # The machine

    def boot(self, new_disk):
        if new_disk or not self.key:
            self.key, self.tries, self.current = self.random.randbytes(32).hex(), {}, None
            proof = {"digest": service.digest_of(self.key), "attempt": self.attempt_id, "rank": self.rank}
            self.simulation.hosts.by_digest[proof["digest"]] = self
            with suppress(ApiError):  # the node has just gone
                self.simulation.cloud.set_guest_attribute(
                    self.node, "tpuyard/host", json.dumps(proof), self.worker
                )
        self.on, self.boots, self.setup = True, self.boots + 1, "running"
        self._later(self.simulation.poll * self.random.choice([0, 0, 0, 3]), self._end_setup)
        self.restart_agent()

    def power_off(self):
        if self.on:
            self.on, self.off_at, self.exchange = False, self.simulation.now, self.exchange + 1
            if self.current and self.current.state == "running":
                self.current.state = "lost"

    def restart_agent(self):
        """It forgets what it has said, and so sends all the output of its try again."""
        self.told, self.offset = None, 0
        self._call_after(self.random.uniform(0, RETRY_SECONDS))

    def _later(self, seconds, action, *args):
        """Unless the host goes down first."""
        boots = self.boots

        def act():
            self.simulation.ownership.look()
            if self.on and self.boots == boots:
                action(*args)
                self.wake()

        self.loop.after(seconds, act)

    def _end_setup(self):
        self.setup = "done"

    # The command

    def _obey(self, order):
        runs, this = self.simulation.runs, self.current
        if not this or this.id != order.id:
            runs.ordered(self, order.id)
            this = self.current = self.tries.setdefault(order.id, Try(self, order.id))
            self.offset = 0
        if order.step == "stop" and this.state == "running":
            self._later(self.random.choice([0, 10, 3 * self.simulation.poll]), self._exit, this, 143)
        elif order.step == "stop" and this.state == "ready":
            this.state = "ended"
        elif order.step == "start" and this.state == "ready" and self.setup == "done":
            runs.starting(this)
            this.state, this.started = "running", True
            seconds = self.simulation.poll * self.random.uniform(0.2, 4)
            self._later(seconds * self.random.random(), self._print, this)
            self._later(seconds, self._exit, this, int(self.random.random() < 0.15))

    def _print(self, this):
        if this.state == "running":
            this.output += f"{len(this.output)} bytes so far\n".encode()

    def _exit(self, this, status):
        if this.state == "running":
            self._print(this)
            this.state, this.exit_status, this.failed = "ended", status, status == 1
            self.simulation.note(f"{self} ends {this.id} with {status}", "host")

    # The agent

    def wake(self):
        """As new orders end a held request, or the command has something to say."""
        if self.calling:
            self.has_news = True
        else:
            self._call_after(0)

    def _call_after(self, seconds):
        self.exchange, self.calling = self.exchange + 1, False
        if seconds is not None:
            self.loop.after(seconds, self._call, self.exchange)

    def _call(self, exchange):
        simulation = self.simulation
        if exchange != self.exchange or not self.on:
            return
        if self.calling:  # it has timed out, and may yet arrive
            self.restart_agent()
        elif (down_for := simulation.uptime.web_down_until - simulation.now) > 0:
            self._call_after(down_for + self.random.uniform(0, RETRY_SECONDS))
        else:
            self.calling, self.has_news = True, False
            self.loop.after(TIMEOUT_SECONDS, self._call, exchange)
            simulation.start("host", lambda context: self._talk(context, exchange))

    def _talk(self, context, exchange):
        wait = RETRY_SECONDS
        try:
            orders = self._send(exchange, service.orders, context, self.key)
            self.answered_at = self.simulation.now
            if orders.try_:
                self._obey(orders.try_)
            self._report(context, exchange, again=orders.report)
            wait = 0 if self.has_news else IDLE_SECONDS
        except service.UnknownHost:
            wait = 0 if self.has_news else None  # it is woken when its key is pinned
        except NoAnswer:
            pass
        finally:
            if exchange == self.exchange:
                self.told = self.told if wait in (0, IDLE_SECONDS) else None
                self._call_after(wait)

    def _report(self, context, exchange, again):
        this = self.current
        news = self.setup, this and (this.id, this.state, len(this.output))
        if news == self.told and not again:
            return
        about = this and {"id": this.id, "state": this.state, "exit_status": this.exit_status}
        about = this and about | {
            "offset": self.offset,
            "output": base64.b64encode(this.output[self.offset :]),
        }
        said = service.Report.model_validate({"address": "10.0.0.1", "setup": self.setup, "try": about})
        if self.simulation.faults.strikes("repeated reports"):
            self.simulation.request(
                self.random.uniform(0, 10 * self.simulation.poll), "copy", _copy(self.key, said)
            )
        receipt = self._send(exchange, service.report, context, self.key, said)
        self.told = news
        if this:
            self.offset = this.taken = receipt.offset

    def _send(self, exchange, call, *arguments):
        simulation = self.simulation
        if simulation.faults.strikes("lost calls of hosts"):
            raise NoAnswer
        answer = call(*arguments)
        simulation.boundary("before a host's answer")
        simulation.ownership.look()
        if exchange != self.exchange or simulation.faults.strikes("lost answers to hosts"):
            raise NoAnswer
        return answer


def _copy(key, said):
    def send(context):
        with suppress(service.UnknownHost):
            service.report(context, key, said)

    return send


class Hosts:
    """Each node of ours has its hosts, which are up while it is READY."""

    def __init__(self, simulation):
        self.simulation, self.random = simulation, simulation.random
        self.by_node, self.by_digest = {}, {}

    def changed(self, name, state):
        for host in self.by_node.get(name, ()):
            host.power_off()
        if state == GONE:
            self.by_node.pop(name, None)
        elif state == "READY" and is_node(name):
            self.simulation.loop.after(0, self._boot, name)

    def orders_changed(self, digest):
        self.by_digest[digest].wake()

    def of(self, attempt_id):
        return [host for hosts in self.by_node.values() for host in hosts if host.attempt_id == attempt_id]

    def upset(self, kind):
        """One host reboots, or its agent is killed. By choice, one that is running a command."""
        up = [host for hosts in self.by_node.values() for host in hosts if host.on]
        if chosen := [host for host in up if host.current and host.current.state == "running"] or up:
            host = self.random.choice(chosen)
            self.simulation.struck[kind] += 1
            self.simulation.note(f"{kind}: {host}", "host")
            if kind == "reboots":
                host.power_off()
                self.simulation.loop.after(self.random.uniform(0, 60), self._boot, host.node)
            else:
                host.restart_agent()

    def _boot(self, name):
        simulation = self.simulation
        simulation.ownership.look()
        life = simulation.truth.lives.get(name)
        if simulation.truth.states.get(name) != "READY" or life.foreign:
            return
        attempt = simulation.ownership.attempts[life.maker]
        if name not in self.by_node and attempt["kind"] != "v1_node":
            types = {node.name: node.type for node in simulation.cloud.nodes()}
            count = ACCELERATORS[types[name]].workers
            first = count * [each for each in names_of(attempt) if is_node(each)].index(name)
            self.by_node[name] = [Host(simulation, name, n, first + n, life.maker) for n in range(count)]
        for host in self.by_node.get(name, ()):
            if not host.on:
                host.boot(new_disk=self._repair_was_seen(host) and simulation.faults.strikes("new disks"))

    def _repair_was_seen(self, host):
        """A new key is believed only then."""
        seen = self.simulation.database.rows("SELECT seen FROM attempts WHERE id = ?", host.attempt_id)[0][0]
        return host.key and "REPAIRING" in (seen or "")
