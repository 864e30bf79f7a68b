from datetime import UTC, datetime, timedelta

from orchestrator.model.talkers import Talkers


def test_the_pause_grows_with_the_hosts_that_talk_and_shrinks_when_they_stop():
    talkers, now = Talkers(), datetime(2030, 1, 1, tzinfo=UTC)
    pauses = [talkers.pause_for(f"host-{number % 256}", now) for number in range(600)]
    assert (pauses[0], pauses[-1]) == (0.2, 2.56)
    assert talkers.pause_for("host-0", now + timedelta(minutes=1)) == 0.2
