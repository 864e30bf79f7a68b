"""What one process holds of the installation. Everything with an effect reaches the world through it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from random import Random

from orchestrator.backends.lookups import Lookups
from orchestrator.backends.registry import Backends
from orchestrator.backends.tpu_api.catalogue import Catalogue
from orchestrator.background import Background
from orchestrator.db.counters import Counters
from orchestrator.db.database import Database
from orchestrator.db.installation import open_installation
from orchestrator.db.tables.installation import InstallationRow
from orchestrator.db.transaction import Transaction, committing
from orchestrator.model.clock import Clock, real_time
from orchestrator.model.talkers import Talkers
from orchestrator.model.wakeups import Wake
from orchestrator.settings import Settings


@dataclass(eq=False)
class Context:
    settings: Settings
    database: Database
    installation: InstallationRow
    backends: Backends
    wake: Wake
    clock: Clock = real_time
    random: Random = field(default_factory=Random)
    background: Background = field(default_factory=Background)
    counters: Counters = field(default_factory=Counters)
    lookups: Lookups = field(default_factory=Lookups)
    talkers: Talkers = field(default_factory=Talkers)

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.backends.tpu_api, self.lookups, lambda: self.clock())

    def transaction(self) -> AbstractContextManager[Transaction]:
        """For work that touches no TPU. Other work takes `tpus.unit_of_work`."""
        return committing(
            self.database,
            lambda connection: Transaction(connection, self.clock(), self.settings, self.random),
        )


def open_context(settings: Settings, wake: Wake, backends: Backends) -> Context:
    database = Database(settings.database)
    installation = open_installation(database, emulated=bool(settings.emulator_host), now=real_time())
    return Context(settings, database, installation, backends, wake)
