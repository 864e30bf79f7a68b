"""Which TPUs exist, and where."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Accelerator:
    name: str
    family: str
    cores: int  # The number in the name, which is what quota counts.
    chips: int
    workers: int
    topology: str


@dataclass(frozen=True)
class Family:
    config_type: str  # Empty for a family that the TPU API does not have.
    quota_stem: str
    preemptible_quota_stem: str
    zones: str


FAMILIES = {
    "v2": Family(
        "V2",
        "TPUV2",
        "TPUV2Preemptible",
        "asia-east1-c europe-west4-a us-central1-a us-central1-b us-central1-c",
    ),
    "v3": Family("V3", "TPUV3", "TPUV3Preemptible", "europe-west4-a us-central1-a us-central1-b"),
    "v4": Family("V4", "TPUV4sPod", "TPUV4sPreemptiblePod", "us-central2-b"),
    "v5p": Family("V5P", "TPUV5P", "TPUV5PPreemptible", "europe-west4-b us-central1-a us-east5-a"),
    "v5litepod": Family(
        "V5LITE_POD",
        "TPUV5sLitepod",
        "TPUV5sPreemptibleLitepod",
        "europe-west4-b us-central1-a us-east1-c us-south1-a us-west1-c us-west4-a",
    ),
    "v6e": Family(
        "V6E",
        "TPUV6E",
        "TPUV6EPreemptible",
        "asia-northeast1-b europe-west4-a southamerica-west1-a us-central1-b us-east1-d us-east5-a "
        "us-east5-b us-south1-ai1b",
    ),
    "tpu7x": Family("", "TPU7X", "TPU7XPreemptible", "us-central1-c"),
}
# Compute Engine's, each with its family and the chips of one VM.
MACHINE_TYPES = {
    "ct5p-hightpu-4t": ("v5p", 4),
    "ct6e-standard-1t": ("v6e", 1),
    "ct6e-standard-4t": ("v6e", 4),
    "ct6e-standard-8t": ("v6e", 8),
    "tpu7x-standard-4t": ("tpu7x", 4),
}
ZONES = frozenset(zone for family in FAMILIES.values() for zone in family.zones.split())
RUNTIME_VERSIONS = ("tpu-ubuntu2204-base", "v2-alpha-tpuv5", "v2-alpha-tpuv5-lite", "v2-alpha-tpuv6e")
TENSORFLOW_VERSIONS = ("2.10.0", "2.11.0", "2.12.0")

_FLAT = {1: "1x1", 4: "2x2", 8: "2x4", 16: "4x4", 32: "4x8", 64: "8x8", 128: "8x16", 256: "16x16"}
_FLAT |= {512: "16x32", 1024: "32x32"}
_SMALL_CUBES = {4: "2x2x1", 8: "2x2x2", 16: "2x2x4", 32: "2x4x4"}


def _cube(chips: int) -> str:
    """The most even stack of 4x4x4 blocks that has this many chips."""
    if chips in _SMALL_CUBES:
        return _SMALL_CUBES[chips]
    blocks = chips // 64
    shapes = [(x, y, blocks // (x * y)) for x in range(1, 5) for y in range(x, 10) if blocks % (x * y) == 0]
    return "x".join(str(4 * side) for side in sorted(min(shapes, key=sum)))


def _accelerators() -> list[Accelerator]:
    doubling = [8, 16, 32, 64, 128]
    sizes = {
        "v2": [8, 32, 128, 256, 512],
        "v3": [8, 32, 64, 128, 256, 512, 1024, 2048],
        "v4": [*doubling, *range(256, 6145, 128)],
        "v5p": [*doubling, *range(256, 12289, 128)],
        "tpu7x": [*doubling, 256, 512, 1024, 2048],
    }
    counted_in_cores = [
        Accelerator(
            f"{family}-{n}",
            family,
            n,
            n // 2,
            n // 8,
            _FLAT[n // 2] if family in ("v2", "v3") else _cube(n // 2),
        )
        for family in sizes
        for n in sizes[family]
    ]
    counted_in_chips = [
        Accelerator(f"{family}-{n}", family, n, n, 1 if n <= 8 else n // 4, _FLAT[n])
        for family in ("v5litepod", "v6e")
        for n in (1, 4, *doubling, 256)
    ]
    return counted_in_cores + counted_in_chips


ACCELERATORS = {accelerator.name: accelerator for accelerator in _accelerators()}
TPU_API_TYPES = {name: each for name, each in ACCELERATORS.items() if FAMILIES[each.family].config_type}
