"""Plain values that runs and TPUs share."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class Contact(StrEnum):
    """How a TPU's hosts hear from the service. It is settled when the TPU is asked for."""

    NONE = "none"  # they have no address to call, so scripts start at boot and report through Google
    HOPED = "hoped"  # likewise, but they also try an address that no host has reached yet
    ORDERS = "orders"  # they call the address, and start a command only when they are told to


@dataclass(frozen=True)
class Stay:
    """The time for which a TPU remains after the run that it was asked for: to debug, or for the next run."""

    run_id: str
    attempt_id: str
    since: datetime
    seconds: float
    until: datetime | None
    """None while another run is using the TPU. The time then starts again."""
    failed: bool
    message: str
    """How the run ended."""
    notice: str
    """What the TPU says meanwhile."""
    was_stopped: bool = False
    """Whether somebody has stopped the TPU since. That restarts its hosts, but explains no failure."""


@dataclass(frozen=True)
class Halt:
    """Why a try is being stopped on all hosts."""

    at: datetime
    message: str
    failed: bool = False
    """Whether the command itself failed, as far as its host could tell."""
    exit_status: int | None = None
