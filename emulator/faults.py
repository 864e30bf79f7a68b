"""Scripted faults."""

import math
from fnmatch import fnmatchcase
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from emulator.errors import KNOWN, ApiError, Code, known
from emulator.protos import Version
from emulator.world import Seconds, ZonePattern

Action = Literal["fail", "fail_operation", "fail_build", "drop_reply", "delay", "hang", "land_late"]
NodeState = Literal[
    "STATE_UNSPECIFIED", "CREATING", "READY", "RESTARTING", "REIMAGING", "DELETING", "REPAIRING", "STOPPED",
    "STOPPING", "STARTING", "PREEMPTED", "TERMINATED", "HIDING", "HIDDEN", "UNHIDING", "UNKNOWN",
]  # fmt: skip

_USUAL_ERROR = {"fail_operation": "internal", "fail_build": "internal", "land_late": "timeout"}


class Fault(BaseModel):
    """See `Controls.inject`."""

    model_config = ConfigDict(extra="forbid")

    action: Action
    method: str = "*"
    zone: ZonePattern = "*"
    version: Version | None = None
    times: int | None = Field(1, ge=1)
    skip: int = Field(0, ge=0)
    error: str | None = None
    code: Code | None = None
    message: str | None = Field(None, max_length=2000)
    limit: int = Field(0, ge=0)  # What a quota error states.
    seconds: Seconds | None = None
    leaves: NodeState | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.error is not None and self.error not in KNOWN:
            raise ValueError(f"error must be one of {', '.join(KNOWN)}")
        if self.action in ("delay", "land_late") and self.seconds is None:
            raise ValueError(f"{self.action} needs seconds")
        return self

    def fits(self, method: str, has_operation: bool) -> bool:
        if self.action == "fail_build" and method != "CreateQueuedResource":
            return False
        return fnmatchcase(method, self.method) and (has_operation or self.action != "fail_operation")

    def to_error(self, **blanks: object) -> ApiError:
        usual = known(self.error or _USUAL_ERROR.get(self.action, "unavailable"), **blanks)
        if self.code and self.code != usual.code and not self.error:
            usual.message = str(self.code).replace("_", " ").capitalize()
        case = "" if self.code or self.message else usual.case
        return ApiError(str(self.code or usual.code), self.message or usual.message, usual.reason, case)


class Faulty:
    """A call, which may suffer a fault."""

    __slots__ = ()
    fault: Fault | None

    @property
    def delay(self) -> float:
        """How long the transport must keep the caller waiting before it asks for the answer."""
        if self.suffers("hang"):
            return math.inf
        return self.fault_span((0, 0))[0] if self.suffers("delay") else 0

    def suffers(self, *actions: str) -> bool:
        return self.fault is not None and self.fault.action in actions

    def fault_span(self, usual: tuple[float, float]) -> tuple[float, float]:
        seconds = self.fault.seconds if self.fault else None
        return usual if seconds is None else (seconds, seconds)


def take(faults: list[Fault], method: str, zone: str, version: str, has_operation: bool) -> Fault | None:
    """The first fault that is due on this call, now counted as used."""
    for index, fault in enumerate(faults):
        if not (fault.fits(method, has_operation) and fnmatchcase(zone, fault.zone)):
            continue
        if fault.version not in (None, version):
            continue
        if fault.skip:
            fault.skip -= 1
            continue
        if fault.times == 1:
            del faults[index]
        elif fault.times:
            fault.times -= 1
        return fault
    return None
