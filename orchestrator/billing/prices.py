"""List prices."""

import tomllib
from importlib.resources import files

from orchestrator.model import hardware

_PRICES: dict[str, dict[str, dict[str, float]]] = tomllib.loads(
    files("orchestrator.billing").joinpath("prices.toml").read_text()
)


def list_price(accelerator_type: str, zone: str, provisioning_model: str) -> float | None:
    """US dollars an hour for one slice, or None if unknown, as a reservation's always is."""
    models = _PRICES.get(accelerator_type) or _PRICES.get(hardware.family(accelerator_type), {})
    places = models.get("spot" if provisioning_model == "preemptible" else provisioning_model, {})
    place = max((place for place in places if zone.startswith(f"{place}-")), key=len, default=None)
    return places[place] * hardware.chips(accelerator_type) if place else None
