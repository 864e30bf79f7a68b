from tests.support.lab import OTHER_ZONE, ZONE


def creating(lab):
    return [node.id.partition("-")[0] for node in lab.cloud.nodes()]


def test_a_zone_that_just_ran_out_goes_last_for_everybody_until_that_fades(make_lab):
    lab = make_lab(poll_interval="1s")
    zones = [ZONE, OTHER_ZONE]
    lab.cloud.stock_out(ZONE)
    lab.ready(name="first", zones=zones)
    lab.cloud.restock()
    lab.context = lab.open()

    assert lab.ready(name="second", zones=zones).zone == OTHER_ZONE
    assert lab.ready(name="other-type", zones=zones, accelerator_type="v6e-4").zone == ZONE
    assert lab.ready(name="spot", zones=zones, provisioning_model="spot").zone == ZONE
    lab.outage("4m")
    assert lab.ready(name="still", zones=zones).zone == OTHER_ZONE
    lab.outage("1m")
    assert lab.ready(name="later", zones=zones).zone == ZONE


def test_of_fifty_the_oldest_probes_and_the_rest_follow_in_order(lab):
    lab.cloud.stock_out()
    names = [lab.ask(name=f"tpu{index:02}").name for index in range(50)]
    lab.run("10s")
    asked = lab.cloud.calls()["CreateNode"]

    probers = set()
    for _ in range(120):
        lab.step()
        probers.update(creating(lab))
    assert probers == {"tpu00"}
    assert lab.cloud.calls()["CreateNode"] - asked < 25
    assert "no more capacity" in lab.tpu("tpu49").message

    lab.cloud.restock(capacity=10)
    lab.run("30s")
    assert [name for name in names if lab.tpu(name).state == "ready"] == names[:10]


def test_followers_do_not_wait_for_a_long_build_to_finish(lab):
    lab.cloud.configure(build_seconds=300)
    lab.cloud.stock_out()
    lab.ask(name="prober")
    lab.ask(name="follower")
    lab.run("10s")
    lab.cloud.restock()
    lab.run("50s")
    assert creating(lab) == ["follower", "prober"]


def test_another_takes_over_when_the_prober_is_deleted(lab):
    lab.cloud.stock_out()
    lab.ask(name="prober")
    lab.ask(name="follower")
    lab.run("10s")
    lab.run_until(lambda: creating(lab) == ["prober"])
    lab.delete("prober")
    lab.cloud.restock()
    lab.until("ready", "follower", within="1m")
