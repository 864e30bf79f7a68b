"""What a TPU can wait for in line with others."""

from dataclasses import dataclass, replace
from enum import StrEnum

from orchestrator.model.candidate import TPU_API, Supply


class WaitKind(StrEnum):
    CAPACITY = "capacity"  # its turn to try a pool that is out
    RATE = "rate"  # its turn under the project's rate limit for creates
    OWN_LIMIT = "own_limit"  # room under its owner's max_chips
    OFFER = "offer"  # room under an offer's


LIMITS = (WaitKind.OWN_LIMIT, WaitKind.OFFER)


@dataclass(frozen=True)
class Wait:
    """Names one waitlist. Fields that do not apply to its kind keep their defaults."""

    kind: WaitKind
    project: str = ""
    zone: str = ""
    accelerator_type: str = ""
    provisioning_model: str = ""
    api: str = TPU_API
    subject: str = ""
    """The owner's name, the offer's id, or what is awaited of a pool other than a probe."""
    spare: bool = False
    """Whether it is for a further attempt of a TPU that has one. First attempts go before all of those."""
    chips: int = 0
    """How much room the TPU needs under a limit."""
    about: str = ""
    """That limit, in words."""

    @property
    def supply(self) -> Supply:
        return Supply(self.project, self.zone, self.accelerator_type, self.provisioning_model, self.api)

    @property
    def waitlist(self) -> "Wait":
        """The same for all who wait there."""
        return replace(self, chips=0, about="")


WAITLIST_KEY = ("kind", *Supply._fields, "subject", "spare")
