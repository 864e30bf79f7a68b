"""The product's local hosts, so the real agent, on the nodes of the TPUs that runs ask for."""

import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx

from launcher.local_hosts import LocalHosts

PREFIX = "run-"  # of the names of runs, and so of their TPUs
MOST_HOSTS = 16


class RemoteCloud:
    """What local hosts need of the emulator, which is another process here."""

    def __init__(self, controls):
        self.controls = controls

    def nodes(self):
        time.sleep(1)  # the list is long
        return [SimpleNamespace(**node) for node in self.controls.nodes() if f"/{PREFIX}" in node["name"]]

    def queued_resources(self):
        return []  # they matter only for the ranks of a Multislice

    def set_guest_attribute(self, name, path, value, worker):
        with suppress(httpx.HTTPStatusError):  # the node has just gone
            self.controls.set_guest_attribute(name=name, path=path, value=value, worker=worker)


class Hosts(LocalHosts):
    def __init__(self, controls, installation_id, folder, url):
        installation, settings = SimpleNamespace(id=installation_id), SimpleNamespace(data_dir=folder)
        context = SimpleNamespace(installation=installation, settings=settings)
        super().__init__(RemoteCloud(controls), context, url, MOST_HOSTS)

    @contextmanager
    def running(self):
        part = self.part()
        thread = threading.Thread(target=part.run)
        thread.start()
        try:
            yield self
        finally:
            part.stop()
            thread.join()

    def kill_agents(self):
        """Each is started again, as systemd would."""
        for agent in list(self._agents.values()):
            agent.kill()
