from contextlib import ExitStack

from orchestrator.slots import PER_PLACE

from tests.support.lab import ZONE


def test_those_that_wait_for_a_zone_that_hangs_ask_less_and_less_often(lab):
    woken = []
    lab.context.wake = lambda wakeup: (woken.append(wakeup.task), lab.queue.append(wakeup))
    with ExitStack() as hanging_calls:
        for _ in range(PER_PLACE):
            assert lab.context.slots.take(("demo", ZONE, True), hanging_calls)
        lab.ask()
        lab.run("30s")
        assert lab.hardware() == []
        assert woken.count("advance") < 10
    lab.until("provisioning", within="11s")
