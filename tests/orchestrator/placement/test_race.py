from tests.support.lab import OTHER_ZONE, THIRD_ZONE, ZONE

RACE = {"zones": [ZONE, OTHER_ZONE, THIRD_ZONE], "race": 3, "queued": True}


def queues(lab):
    return {each.zone: each.state for each in lab.cloud.queued_resources()}


def test_losers_leave_their_queues_once_one_is_being_built_and_come_back_if_it_stalls(make_lab):
    lab = make_lab(poll_interval="10s")
    lab.cloud.stock_out()
    lab.cloud.hold(zone=OTHER_ZONE, kind="queuedResources")
    lab.ask(**RACE)
    lab.run("1m")
    assert len(queues(lab)) == 3

    lab.cloud.restock(OTHER_ZONE)
    lab.run("1m")
    lab.cloud.restock(THIRD_ZONE)
    lab.run("1m")
    assert queues(lab) == {OTHER_ZONE: "PROVISIONING"}
    assert lab.until("ready", within="25m").zone == THIRD_ZONE


def test_the_race_goes_on_at_once_if_the_build_fails(lab):
    lab.cloud.configure(zone=ZONE, build_seconds=30)
    lab.cloud.stock_out()
    lab.cloud.restock(ZONE)
    lab.cloud.inject("fail_build", "CreateQueuedResource")
    lab.ask(**RACE)
    lab.run("15s")
    assert list(queues(lab)) == [ZONE]
    lab.cloud.restock()
    assert lab.until("ready", within="40s").zone != ZONE


def test_under_the_rate_limit_everybody_gets_a_first_attempt_before_anybody_races(make_lab):
    lab = make_lab(creates_per_minute=6)
    lab.cloud.stock_out()
    names = [lab.ask(name=f"tpu{index}", **RACE).name for index in range(7)]
    lab.run("12s")
    assert [len(lab.attempts(name)) for name in names] == [1] * 7
    lab.run("30s")
    assert [len(lab.attempts(name)) for name in names] == [3, 2, 1, 1, 1, 1, 1]


def test_under_the_rate_limit_racers_follow_one_that_had_luck(make_lab):
    lab = make_lab(creates_per_minute=12)
    lab.cloud.configure(build_seconds=200)
    lab.cloud.stock_out()
    lab.cloud.restock(THIRD_ZONE)
    names = [lab.ask(name=f"tpu{index}", **RACE).name for index in range(12)]
    lab.run("40s")
    asked = [[attempt.zone for attempt in lab.attempts(name)] for name in names[:5]]
    assert asked == [RACE["zones"]] + [[ZONE, THIRD_ZONE]] * 4
