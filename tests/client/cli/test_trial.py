import pytest

from tpuyard import Yard

pytestmark = pytest.mark.system


def test_it_says_the_cost_and_makes_nothing_without_a_yes(lab, cli):
    assert "That costs about $" in cli("doctor --trial", status=1, input="n\n").stderr
    assert not lab.cloud.calls()["CreateNode"]


def test_it_reports_without_secrets_and_leaves_nothing(lab, cli, hosts):
    hosts(0, b"python=Python 3.10.6\nchips=1\n")
    lab.cloud.inject("fail", "CreateNode", code="INTERNAL", message="ann@lab.org in demo at 10.1.2.3 failed")
    report = cli("doctor --trial --yes").stdout
    assert "*** in PROJECT at *** failed" in report
    assert "found Python 3.10.6" in report
    assert not lab.hardware()


def test_it_cleans_up_after_ctrl_c(lab, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Yard, "guest_attributes", interrupt)
    cli("doctor --trial --yes", status=130)
    assert lab.cloud.calls()["CreateNode"]
    assert not lab.hardware()
