import os
import signal
import sys

import pytest

from tests.support.processes import Process, run

SCRIPT = """
import datetime, signal, threading, time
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
        assert process.stop(signal.SIGINT) == 128 + signal.SIGINT


TO_THIS_THREAD = "(time.sleep(0.2), signal.pthread_kill(threading.get_ident(), signal.SIGTERM))"


def test_a_signal_that_another_thread_takes_stops_the_process():
    script = SCRIPT.format(run=f"({TO_THIS_THREAD}, stopped.wait())", grace=5)
    with Process("-c", script, program=sys.executable) as process:
        assert process.process.wait(10) == 0
        assert "steady was stopped" in process.output


def test_two_signals_in_a_row_both_count():
    script = SCRIPT.format(run=f"({TO_THIS_THREAD}, signal.raise_signal(signal.SIGINT), {HANGS})", grace=600)
    with Process("-c", script, program=sys.executable) as process:
        assert process.process.wait(10) == 128 + signal.SIGINT


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_the_start_ends_a_process_that_would_ignore_it(number, tmp_path):
    """The world is a pipe that stays empty, so the start waits there."""
    os.mkfifo(world := tmp_path / "world.toml")
    ignoring = ("sh", "-c", 'trap "" INT TERM; exec "$@"', "sh")  # as a container's first process does
    arguments = ("up", "--emulator", "--port", 0, "--data-dir", tmp_path / "data", "--world", world)
    process = Process(*arguments, prefix=ignoring).start()
    try:
        with world.open("w"):
            process.process.send_signal(number)
            assert process.process.wait(10) == 128 + number
    finally:
        process.kill()
