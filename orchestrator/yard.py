"""One process's hold on the installation. Everything with an effect reaches the world through it."""

from dataclasses import dataclass, field
from random import Random

import grpc

from orchestrator.clock import Clock, real_time
from orchestrator.cloud.clients import Clients, open_channel
from orchestrator.cloud.gateway import Gateway
from orchestrator.cloud.lookups import Lookups
from orchestrator.counters import Counters
from orchestrator.settings import Settings
from orchestrator.slots import Slots
from orchestrator.store.database import Database
from orchestrator.store.installation import open_installation
from orchestrator.store.tables.shared import InstallationRow
from orchestrator.wakeups import Wake


@dataclass(eq=False)
class Yard:
    settings: Settings
    database: Database
    installation: InstallationRow
    gateway: Gateway
    wake: Wake
    clock: Clock = real_time
    random: Random = field(default_factory=Random)
    slots: Slots = field(default_factory=Slots)
    counters: Counters = field(default_factory=Counters)
    lookups: Lookups = field(default_factory=Lookups)


def open_yard(settings: Settings, wake: Wake, channel: grpc.Channel | None = None) -> Yard:
    gateway = Gateway(Clients(channel or open_channel(settings)), settings.call_timeout)
    database = Database(settings.database)
    installation = open_installation(database, emulated=bool(settings.emulator_host), now=real_time())
    return Yard(settings, database, installation, gateway, wake)
