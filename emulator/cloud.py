"""The emulated cloud: calls (`engine`), what tests do to it (`controls`) and what they see (`inspection`)."""

import time
from collections.abc import Callable
from pathlib import Path

from emulator.controls import Controls
from emulator.inspection import Inspection
from emulator.state import State
from emulator.statefile import StateFile
from emulator.world import World


class Cloud(Controls, Inspection):
    """Safe to share between threads. With `state_file`, every change is saved before its reply."""

    def __init__(
        self,
        world: World = World(),  # noqa: B008 (it is frozen)
        now: Callable[[], float] = time.time,
        state_file: str | Path | None = None,
    ) -> None:
        self._file = StateFile(state_file) if state_file else None
        super().__init__(State(world, now(), self._file), now)

    def close(self) -> None:
        """Let go of the state file. Nothing is lost without this."""
        with self._lock:
            if self._file:
                self._file.close()
