"""What can go wrong for a client. Each message says what to do about it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tpuyard.models.runs import Run
    from tpuyard.models.tpus import Tpu


class YardError(Exception):
    """The base of them all."""


class NotConfigured(YardError):
    """The address or the token is missing or malformed."""


class Unreachable(YardError):
    """The service gave no usable answer."""


class OutcomeUnknown(Unreachable):
    """A change was sent and not answered, so it may have been made."""


class Refused(YardError):
    """The service said no."""

    def __init__(self, message: str, status: int = 400, errors: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.errors = errors or {}


class Unauthorized(Refused):
    """The token is not valid."""


class Forbidden(Refused):
    """It is beyond the user's role or limits."""


class NotFound(Refused):
    """There is no such thing."""


class Conflict(Refused):
    """The name is taken, or the TPU cannot do that now."""


class Invalid(Refused):
    """`errors` says what is wrong with each field."""


class JobFailed(YardError):
    """An action, such as stop or reset, failed or was cancelled."""


class RunFailed(YardError):
    """A run failed or was cancelled."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.run = run

    def __str__(self) -> str:
        return f"{self.run.name} is {self.run.state}. {self.run.message}"


class WaitTimeout(YardError, TimeoutError):
    """The client stopped waiting. The service carries on."""


class TpuUnavailable(YardError):
    """The TPU ended, or is stopped, where it was expected to be ready."""

    def __init__(self, tpu: Tpu) -> None:
        super().__init__(tpu)
        self.tpu = tpu

    def __str__(self) -> str:
        tpu = self.tpu
        advice = _ADVICE.get(tpu.reason or tpu.state, "`tpuyard events {name}` tells the whole story.")
        state = f"{tpu.state} ({tpu.reason})" if tpu.reason else tpu.state
        return f"{tpu.name} is {state}. {tpu.message} {advice.format(name=tpu.name)}"


_ADVICE = {
    "no_capacity": "Name more zones, allow a longer max_wait, or ask through the queue.",
    "unauthenticated": "An admin must mend the service's Google credentials first.",
    "google_unavailable": "Ask again when Google answers.",
    "preempted": "Set on_preemption to recreate to get a replacement.",
    "stopped": "Start it with `tpuyard start {name}`.",
}
