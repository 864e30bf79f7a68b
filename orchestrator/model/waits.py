"""What a TPU can wait for in line with others."""

from dataclasses import dataclass
from enum import StrEnum


class WaitKind(StrEnum):
    CAPACITY = "capacity"
    RATE = "rate"  # its turn under the project's rate limit for creates
    SPARE_RATE = "spare_rate"  # the same, for a further attempt of a TPU that has one


@dataclass(frozen=True)
class Wait:
    """Names one waitlist. Fields that do not apply to its kind are empty."""

    kind: WaitKind
    project: str
    zone: str = ""
    accelerator_type: str = ""
    provisioning_model: str = ""
