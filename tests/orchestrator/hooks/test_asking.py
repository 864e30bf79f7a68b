"""What a hook's template may ask for."""

import pytest

from tests.support.hooks import Hooked
from tests.support.lab import ZONE
from tests.support.web import refused

TEMPLATE = {"accelerator_type": "v6e-8", "zones": [ZONE], "ttl": "1h"}


def test_a_run_waits_at_a_limit_unless_the_template_says_otherwise(api, lab):
    api.user("ci", max_chips=8).ask()
    hook = Hooked(api, user="ci", template=TEMPLATE)

    waiting = hook.start(1)["tpu"]["id"]
    lab.run("5s")
    assert (lab.tpu(waiting).reason, lab.tpu(waiting).position) == ("limit", 1)
    lab.delete()
    lab.until("ready", waiting)

    api.patch("/hooks/train", {"template": TEMPLATE | {"on_limit": "refuse"}})
    assert "max_chips is 8" in hook.post({"run": 2, "status": "started"}).text


def test_a_template_falls_back_to_an_alternative_without_a_call_to_google_at_delivery(api, lab):
    others = [{"accelerator_type": "v6e-4", "zones": ["europe-*"]}]
    hook = Hooked(api, template=TEMPLATE | {"alternatives": others})
    lab.cloud.stock_out(ZONE)
    lab.cloud.configure(access="unreachable")

    tpu = hook.start(1)["tpu"]
    lab.cloud.configure(access="open")

    got = lab.until("ready", tpu["id"])
    assert got.accelerator_type == "v6e-4" and got.zone.startswith("europe-")


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"zones": ["mars-*"]}, "template.zones"),
        ({"alternatives": [{"reservation": "ours"}]}, "template.alternatives.0.reservation"),
    ],
)
def test_a_template_that_can_never_work_is_refused_when_it_is_saved(api, wrong, field):
    hook = {"name": "train", "key": "run", "provision_when": "go", "template": TEMPLATE | wrong}

    assert refused(api.post("/hooks", hook), 422).startswith(field)
