"""What the name of an accelerator type or a zone tells us."""

from typing import NamedTuple


class Family(NamedTuple):
    cores_per_chip: int  # the number in a type counts chips in v5e and v6e, and cores in the others
    runtime: str


FAMILIES = {
    "v2": Family(2, "tpu-ubuntu2204-base"),
    "v3": Family(2, "tpu-ubuntu2204-base"),
    "v4": Family(2, "tpu-ubuntu2204-base"),
    "v5p": Family(2, "v2-alpha-tpuv5"),
    "v5litepod": Family(1, "v2-alpha-tpuv5-lite"),
    "v6e": Family(1, "v2-alpha-tpuv6e"),
    "tpu7x": Family(2, "ubuntu-accel-2404-amd64-tpu-tpu7x"),
}
_UNHEARD_OF = Family(1, "tpu-ubuntu2204-base")


def family(accelerator_type: str) -> str:
    return accelerator_type.partition("-")[0]


def chips(accelerator_type: str) -> int:
    """Chips in one slice. An unknown family counts a chip per core, which can only be too many."""
    return max(
        1, cores(accelerator_type) // FAMILIES.get(family(accelerator_type), _UNHEARD_OF).cores_per_chip
    )


def cores(accelerator_type: str) -> int:
    """The number in a type's name, which is what one slice takes of Google's quota."""
    size = accelerator_type.rpartition("-")[2]
    return int(size) if size.isdecimal() and len(size) < 6 else 1


def is_pod(accelerator_type: str) -> bool:
    """Whether a slice has several hosts. Whichever way a type counts, one host holds up to eight."""
    return cores(accelerator_type) > 8


def type_of(family: str, chips: int) -> str:
    return f"{family}-{chips * FAMILIES.get(family, _UNHEARD_OF).cores_per_chip}"


def by_size(accelerator_type: str) -> tuple[str, int]:
    """A key for sorting."""
    return family(accelerator_type), chips(accelerator_type)


def default_runtime(accelerator_type: str) -> str:
    return FAMILIES.get(family(accelerator_type), _UNHEARD_OF).runtime


def region(zone: str) -> str:
    return zone.rpartition("-")[0]
