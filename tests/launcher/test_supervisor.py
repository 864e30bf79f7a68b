import signal
import sys

import pytest

from tests.support.processes import Process, run

SCRIPT = """
import threading, datetime
from launcher.logs import set_up_logs
from launcher.supervisor import Part, supervise
set_up_logs()
stopped = threading.Event()
steady = Part("steady", stopped.wait, lambda: (print("steady was stopped"), stopped.set()))
supervise([steady, Part("other", lambda: {run}, lambda: None)], datetime.timedelta(seconds={grace}))
"""
HANGS = "threading.Event().wait()"


@pytest.mark.parametrize("ending", ["1 / 0", "None", "exit(0)"])
def test_a_part_that_ends_stops_the_others_and_fails_the_process(ending):
    result = run("-c", SCRIPT.format(run=ending, grace=5), program=sys.executable)
    assert (result.returncode, result.stdout) == (1, "steady was stopped\n")
    assert '{"part": "other", "event": "part.died"' in result.stderr


def test_a_part_that_hangs_is_left_behind_after_the_grace():
    with Process("-c", SCRIPT.format(run=HANGS, grace=0.1), program=sys.executable) as process:
        assert process.stop() == 0


def test_a_second_ctrl_c_does_not_wait():
    with Process("-c", SCRIPT.format(run=HANGS, grace=600), program=sys.executable) as process:
        process.process.send_signal(signal.SIGINT)
        process.printed("(stopping)")
        assert process.stop(signal.SIGINT) == -signal.SIGINT
