"""Runs in a lab, on fake hosts."""

from orchestrator.accounts import users
from orchestrator.db.tables.runs import host_addresses
from orchestrator.model.actor import Actor
from orchestrator.runs import commands, logs, queries
from orchestrator.runs.submit import submit
from tests.support.fake_hosts import FakeHosts
from tests.support.lab import ADMIN, REQUEST
from tpuyard.models.logs import LogQuery
from tpuyard.models.people import NewUser, Role
from tpuyard.models.runs import RunQuery


class Runs:
    def __init__(self, lab, reached=True):
        """`reached` says that some host has called the lab's address before."""
        self.lab, self.hosts = lab, FakeHosts(lab)
        self.user("admin", role="admin")
        if reached:
            with lab.context.database.write() as connection:
                connection.execute(host_addresses.insert(), {"url": lab.settings.host_address})

    def user(self, name, role="member", **limits):
        self.lab.do(users.add_if_new, NewUser(name=name, role=role, **limits))
        return Actor(name, Role(role))

    def ask(self, actor=ADMIN, key=None, **fields):
        """Returns the first run."""
        usual = {"name": "bert", "command": "train"} | ({} if "on" in fields else REQUEST)
        return self.lab.do(submit, usual | fields, key, actor=actor).items[0]

    def start(self, **fields):
        """Returns the hosts, once all are running the command."""
        return self.running(self.ask(**fields).id)

    def running(self, ref="bert", tries=1, within="20m"):
        def hosts():
            run = self.get(ref)
            found = self.hosts.of(run.tpu_id) if (run.state, run.tries) == ("running", tries) else []
            return found if all(host.running for host in found) else []

        self._wait(hosts, ref, within)
        return hosts()

    def until(self, state, ref="bert", within="20m"):
        self._wait(lambda: self.get(ref).state == state, ref, within)
        return self.get(ref)

    def cancel(self, ref="bert", actor=ADMIN):
        return self.lab.do(commands.cancel, ref, actor=actor).items

    def get(self, ref="bert"):
        return self.lab.read(queries.run, ADMIN, ref)

    def all(self, **query):
        """Oldest first."""
        return self.lab.read(queries.runs, ADMIN, RunQuery(all=True, limit=500, **query)).items[::-1]

    def log(self, ref="bert"):
        return [chunk.text for chunk in self.lab.read(logs.read, self.get(ref).id, LogQuery()).items]

    def _wait(self, condition, ref, within):
        try:
            self.lab.run_until(condition, within)
        except AssertionError as error:
            raise AssertionError(f"{error}: {self.get(ref)}") from error
