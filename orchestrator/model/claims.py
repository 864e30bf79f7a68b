"""The chips that a TPU counts against its owner's limit and against an offer."""

from dataclasses import dataclass
from enum import StrEnum

from orchestrator.model.candidate import Pool


class ClaimKind(StrEnum):
    RESERVED = "reserved"  # admitted, and not asked of Google at the moment
    HELD = "held"  # admitted, and asked of Google or running
    SPARE = "spare"  # asked of Google without being admitted: a hedge, or what is left of a failed attempt


ADMITTED = (ClaimKind.RESERVED, ClaimKind.HELD)
AT_GOOGLE = (ClaimKind.HELD, ClaimKind.SPARE)


@dataclass(frozen=True)
class Claim:
    pool: Pool
    kind: ClaimKind
    chips: int
