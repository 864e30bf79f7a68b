"""Checks on an instance's body, or a template's properties, and what it asks of the world."""

import math
import re
from typing import NamedTuple

from emulator import supply
from emulator.catalogue import ACCELERATORS, MACHINE_TYPES, Accelerator
from emulator.compute.call import Request
from emulator.compute.errors import invalid
from emulator.errors import known
from emulator.http import Json
from emulator.records import Place
from emulator.state import State
from emulator.world import Tier

_NAME = re.compile(r"[a-z]([-a-z0-9]{0,61}[a-z0-9])?")
_TIERS: dict[str, Tier] = {
    "STANDARD": "on_demand",
    "SPOT": "spot",
    "FLEX_START": "flex_start",
    "RESERVATION_BOUND": "reserved",
}
_BY_SIZE = {(each.family, each.chips): each for each in ACCELERATORS.values()}


class Asked(NamedTuple):
    place: Place
    run_seconds: float | None


def check_name(body: Json) -> None:
    if not _NAME.fullmatch(str(body.get("name"))):
        raise invalid(f"Invalid value for field 'resource.name': '{str(body.get('name'))[:100]}'.")


def accept(state: State, request: Request, properties: Json, topology: str = "") -> Asked:
    """`topology` is that of a slice."""
    scheduling = properties.get("scheduling", {})
    tier = _TIERS.get(scheduling.get("provisioningModel", "STANDARD"))
    if not tier:
        raise invalid("Invalid value for field 'resource.scheduling.provisioningModel'.")
    if scheduling.get("onHostMaintenance") != "TERMINATE":
        raise invalid(
            "Instances with TPUs do not support live migration: onHostMaintenance must be TERMINATE."
        )
    run = int(scheduling.get("maxRunDuration", {}).get("seconds", 0))
    if tier == "flex_start" and not 600 <= run <= 604_800:
        raise invalid("Invalid value for field 'resource.scheduling.maxRunDuration': it is 600 s to 7 days.")
    accelerator = _accelerator(str(properties.get("machineType")).rpartition("/")[2], topology)
    if not accelerator or not supply.is_offered(state, request.project, request.zone, accelerator.name, tier):
        raise known("type_not_in_zone")
    reservation = "".join(properties.get("reservationAffinity", {}).get("values", [])).rpartition("/")[2]
    return Asked(Place(request.project, request.zone, accelerator.name, tier, reservation), run or None)


def wait_seconds(body: Json) -> int:
    """How long a flex-start instance may wait for capacity."""
    seconds = int(body.get("params", {}).get("requestValidForDuration", {}).get("seconds", 0))
    if seconds and not 90 <= seconds <= 7200:
        raise invalid("Invalid value for field 'resource.params.requestValidForDuration': it is 90 s to 2 h.")
    return seconds


def _accelerator(machine_type: str, topology: str) -> Accelerator | None:
    if machine_type.startswith("ct5lp-"):
        raise invalid(f"This user agent is not allowed to use the machine type [{machine_type}].")
    family, chips = MACHINE_TYPES.get(machine_type, ("", 0))
    if not topology:
        return _BY_SIZE.get((family, chips))
    whole = _BY_SIZE.get((family, math.prod(map(int, topology.split("x")))))
    if family and not (whole and whole.topology == topology and whole.workers * chips == whole.chips):
        raise invalid(f"The accelerator topology {topology} is not supported for {machine_type}.")
    return whole
