"""The TPUs that Compute Engine has. It knows no accelerator types, only machine types and topologies."""

from typing import NamedTuple

from orchestrator.model import hardware

IMAGE_PROJECT = "ubuntu-os-accelerator-images"
_IMAGE = "ubuntu-accel-2204-amd64-tpu-v5e-v5p-v6e"


class Family(NamedTuple):
    image: str
    zones: tuple[str, ...]
    """Those that Google documents. A request may name any other."""


class Shape(NamedTuple):
    machine_type: str
    hosts: int
    topology: str


FAMILIES = {
    "v5p": Family(_IMAGE, ("europe-west4-b", "us-central1-a", "us-east5-a")),
    "v6e": Family(
        _IMAGE,
        (
            *("asia-northeast1-b", "europe-west4-a", "southamerica-west1-a", "us-central1-b"),
            *("us-east1-d", "us-east5-a", "us-east5-b", "us-south1-ai1b"),
        ),
    ),
    "tpu7x": Family(hardware.default_runtime("tpu7x"), ("us-central1-ai1a", "us-central1-c")),
}
ZONES = sorted({zone for family in FAMILIES.values() for zone in family.zones})
OPEN_ZONES = [zone for zone in ZONES if "-ai" not in zone]  # the others must be switched on for a project

_FLAT = {16: "4x4", 32: "4x8", 64: "8x8", 128: "8x16", 256: "16x16"}
_CUBES = {8: "2x2x1", 16: "2x2x2", 32: "2x2x4", 64: "2x4x4", 128: "4x4x4"}
_CUBES |= {256: "4x4x8", 512: "4x8x8", 1024: "8x8x8", 2048: "8x8x16"}
SHAPES = {
    **{f"v5p-{n}": Shape("ct5p-hightpu-4t", n // 8, topology) for n, topology in _CUBES.items()},
    "v6e-1": Shape("ct6e-standard-1t", 1, "1x1"),
    "v6e-4": Shape("ct6e-standard-4t", 1, "2x2"),
    "v6e-8": Shape("ct6e-standard-8t", 1, "2x4"),
    **{f"v6e-{n}": Shape("ct6e-standard-4t", n // 4, topology) for n, topology in _FLAT.items()},
    **{f"tpu7x-{n}": Shape("tpu7x-standard-4t", n // 8, topology) for n, topology in _CUBES.items()},
}
# Each machine type's family, and the chips of one host.
_MACHINES = {
    shape.machine_type: (hardware.family(type), hardware.chips(type) // shape.hosts)
    for type, shape in SHAPES.items()
}
MACHINE_TYPES = tuple(_MACHINES)


def type_of(machine_type: str, hosts: int) -> str:
    """The accelerator type that so many hosts make. Empty if they are no TPUs."""
    family, chips = _MACHINES.get(machine_type, ("", 0))
    return family and hardware.type_of(family, chips * hosts)


def types_in(zone: str) -> list[str]:
    return [type for type in SHAPES if zone in FAMILIES[hardware.family(type)].zones]


def is_compute_only(accelerator_type: str) -> bool:
    """The TPU API ends with v6e, and the names of later families begin with tpu."""
    return accelerator_type.startswith("tpu")


def is_slice(accelerator_type: str) -> bool:
    return accelerator_type in SHAPES and SHAPES[accelerator_type].hosts > 1
