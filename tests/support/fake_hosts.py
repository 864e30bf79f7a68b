"""Hosts that speak the agent's protocol on virtual time, without HTTP or processes."""

import base64
import json
from dataclasses import dataclass, field

from orchestrator.model.errors import Conflict
from orchestrator.model.resource import ATTEMPT_LABEL
from orchestrator.runs import hosts as service
from tests.support.outsider import read_node

HOST_URL = "https://yard.example.org"


@dataclass
class FakeHost:
    """Its command runs until the test calls `exit` or `reboot`, or for `seconds`."""

    lab: object
    node: str
    worker: int
    rank: int
    seconds: float | None = None
    setup: str = "done"
    silent: bool = False
    obeys_stop: bool = True
    current: dict | None = None
    output: bytes = b""
    started: list = field(default_factory=list)
    """Every order that it has started."""
    _earlier: dict = field(default_factory=dict)
    _said: object = None

    def prove(self):
        self.key = self.lab.random.randbytes(32).hex()
        attempt = read_node(self.lab, self.node).labels[ATTEMPT_LABEL]
        proof = {"digest": service.digest_of(self.key), "attempt": attempt, "rank": self.rank}
        self.lab.cloud.set_guest_attribute(self.node, "tpuyard/host", json.dumps(proof), self.worker)
        self._said = None

    @property
    def running(self):
        return bool(self.current) and self.current["state"] == "running"

    def step(self):
        """Asks for orders, obeys them and reports. Returns whether it had anything to say."""
        if self.silent:
            return False
        if self.running and self.seconds and self.lab.clock.timestamp() >= self._began + self.seconds:
            self.exit(0)
        try:
            orders = service.orders(self.lab.context, self.key)
            self._obey(orders.try_)
            return self._report(again=orders.report)
        except (service.UnknownHost, Conflict):
            return False

    def begin(self, try_id):
        self.current, self.output = {"id": try_id, "state": "running"}, b""
        self._began = self.lab.clock.timestamp()

    def exit(self, status):
        self.current = self.current | {"state": "ended", "exit_status": status}

    def reboot(self):
        if self.running:
            self.current = self.current | {"state": "lost"}

    def get_new_disk(self):
        self.current, self.output, self._earlier = None, b"", {}
        self.prove()

    def send(self, about, setup="done"):
        said = {"address": f"10.0.0.{self.rank + 1}", "setup": setup, "try": about}
        service.report(self.lab.context, self.key, service.Report.model_validate(said))

    def _obey(self, order):
        if not order:
            return
        if not self.current or self.current["id"] != order.id:
            assert not self.running, "A try was ordered while another runs"
            if self.current:
                self._earlier[self.current["id"]] = self.current
            self.current, self.output = self._earlier.get(order.id, {"id": order.id, "state": "ready"}), b""
        if order.step == "start" and self.current["state"] == "ready":
            self.begin(order.id)
            self.started.append(order)
        elif order.step == "stop" and self.obeys_stop and self.current["state"] in ("ready", "running"):
            self.exit(143 if self.running else None)

    def _report(self, again):
        about = self.current and self.current | {"output": base64.b64encode(self.output)}
        said = about, self.setup
        if (is_news := said != self._said) or again:
            self.send(*said)
            self._said = said
        return is_news


class FakeHosts:
    """Gives every ready node of a lab its hosts, and steps them with the lab. `options` go to each host."""

    def __init__(self, lab, **options):
        self.lab, self.options, self.by_node = lab, options, {}
        lab_step = lab.step
        lab.step = lambda: (lab_step(), self.step())

    def step(self):
        nodes = {node.name: node for node in self.lab.cloud.nodes()}
        for name in nodes.keys() - self.by_node.keys():
            self._boot(name)
        alive = [host for name, hosts in self.by_node.items() if name in nodes for host in hosts]
        while sum(host.step() for host in alive):
            self.lab.work()

    def of(self, ref="bert"):
        """In rank order."""
        return [host for node in self.lab.tpu(ref).nodes for host in self.by_node.get(node.name, [])]

    def _boot(self, name):
        node = read_node(self.lab, name)
        if node.state.name == "READY":
            count, suffix = len(node.network_endpoints), name.rpartition("-")[2]
            first = count * int(suffix) if suffix.isdecimal() and len(suffix) < 4 else 0
            self.by_node[name] = [
                FakeHost(self.lab, name, n, first + n, **self.options) for n in range(count)
            ]
            for host in self.by_node[name]:
                host.prove()
