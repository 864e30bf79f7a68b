def test_a_dead_tick_and_a_stopped_sweep_show_without_any_worker(api, lab):
    lab.run("3s")
    assert not api.viewer.items("/alarms")
    lab.outage("16m")
    assert [alarm["kind"] for alarm in api.viewer.items("/alarms")] == [
        "sweep_stopped",
        "tick_stopped",
        "web_stopped",
    ]
