"""The backends of one process."""

from collections.abc import Callable
from functools import cached_property

import grpc

from orchestrator.backends.compute.backend import Compute
from orchestrator.backends.kinds import COMPUTE
from orchestrator.backends.protocol import Backend
from orchestrator.backends.rest import Rest
from orchestrator.backends.tpu_api.backend import TpuApi
from orchestrator.backends.tpu_api.clients import Clients
from orchestrator.model.candidate import TPU_API
from orchestrator.settings import Settings


class Backends:
    """By the name of their API. Each is made when it is first used."""

    def __init__(self, settings: Settings, channel: grpc.Channel, rest: Rest | None = None) -> None:
        self._settings, self._channel, self.rest = settings, channel, rest or Rest(settings)

    def __getitem__(self, api: str) -> Backend:
        by_name: dict[str, Callable[[], Backend]] = {
            TPU_API: lambda: self.tpu_api,
            COMPUTE: lambda: Compute(self.rest),
        }
        return by_name[api]()

    @cached_property
    def tpu_api(self) -> TpuApi:
        return TpuApi(Clients(self._channel), self._settings.call_timeout, self.rest)
