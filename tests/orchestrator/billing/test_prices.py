from itertools import product

import pytest

from emulator.catalogue import ACCELERATORS, FAMILIES
from orchestrator.billing.prices import list_price

# Google has single hosts of these families in these zones, and no pods.
NO_PODS = {("v2", "asia-east1-c"), ("v3", "us-central1-a"), ("v3", "us-central1-b")}


def documented():
    for accelerator in ACCELERATORS.values():
        for zone in FAMILIES[accelerator.family].zones.split():
            if accelerator.workers == 1 or (accelerator.family, zone) not in NO_PODS:
                yield accelerator, zone


def test_every_documented_type_zone_and_model_has_a_price():
    unknown = {
        (accelerator.family, zone, model)
        for (accelerator, zone), model in product(documented(), ("on_demand", "spot", "preemptible"))
        if not list_price(accelerator.name, zone, model)
    }
    # Our sources have no such price, and a guess would be shown as a fact.
    unpriced = [("v6e", "southamerica-west1-a"), ("tpu7x", "us-central1-c")]
    assert unknown == {(*place, model) for place in unpriced for model in ("spot", "preemptible")}


@pytest.mark.parametrize(
    ("type", "zone", "on_demand", "spot"),
    [
        ("v2-8", "asia-east1-c", 5.22, 1.566),
        ("v2-8", "us-central1-b", 4.5, 1.35),
        ("v2-32", "us-central1-a", 24, 6.12),
        ("v3-8", "us-central1-a", 8, 2.04),
        ("v3-32", "us-east1-d", 32, 9.6),
        ("v5litepod-4", "us-south1-a", 5.664, 2.2656),
        ("v5p-12288", "europe-west4-b", 26127.36, 8285.12),
        ("v5p-12288", "us-south1-a", 29362.18, 8086.35),
        ("v6e-8", "us-south1-ai1b", 21.6, 10.8),
    ],
)
def test_a_slice_costs_what_the_catalogue_says(type, zone, on_demand, spot):
    prices = [list_price(type, zone, model) for model in ("on_demand", "spot")]
    assert prices == pytest.approx([on_demand, spot], rel=0.01)
