import re
import subprocess
from pathlib import Path

import pytest
import yaml

from orchestrator.db import counters
from tests.support.programs import need

ROOT = Path(__file__).parents[2]
RULES = ROOT / "deploy" / "alerts.yml"
ALERTS = yaml.safe_load(RULES.read_text())["groups"][0]["rules"]

HEALTHY = {
    'up{job="tpuyard"}': "1x200",
    "tpuyard_tick_age_seconds": "1x200",
    'tpuyard_api_calls_total{status="OK"}': "0+100x200",
    'tpuyard_api_calls_total{status="NOT_FOUND"}': "0+100x200",
    "tpuyard_queue_delay_seconds_count": "0+100x200",
    "tpuyard_queue_delay_seconds_sum": "0+1x200",
}
TROUBLE = {
    "TpuyardDown": {'up{job="tpuyard"}': "0x200"},
    "TpuyardTickStopped": {"tpuyard_tick_age_seconds": "0+60x200"},
    "TpuyardDeletionStuck": {'tpuyard_alarms{kind="deletion_stuck"}': "1x200"},
    "TpuyardRestored": {'tpuyard_alarms{kind="restored"}': "1x200"},
    "TpuyardBackstopFailing": {'tpuyard_alarms{kind="backstop_failing"}': "1x200"},
    "TpuyardSweepStopped": {'tpuyard_alarms{kind="sweep_stopped"}': "1x200"},
    "TpuyardApiErrors": {'tpuyard_api_calls_total{status="UNAVAILABLE"}': "0+100x200"},
    "TpuyardQueueSlow": {"tpuyard_queue_delay_seconds_sum": "0+1000x200"},
    "TpuyardTasksFailing": {'tpuyard_task_failures_total{task="advance"}': "0+1x200"},
    "TpuyardStraysBilling": {"tpuyard_strays_hourly_spend_dollars": "12x200"},
}


@pytest.fixture
def promtool():
    program = need("promtool", "apt-get install prometheus")

    def run(*arguments, given=None):
        result = subprocess.run([program, *arguments], input=given, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_each_alert_rises_for_its_own_trouble_and_no_other(promtool, tmp_path):
    def case(series, names):
        samples = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in names]
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {"expr": "count by (alertname) (ALERTS)", "eval_time": "40m", "exp_samples": samples}
            ],
        }

    cases = [case(HEALTHY, []), *(case(HEALTHY | TROUBLE[each["alert"]], [each["alert"]]) for each in ALERTS)]
    (tmp_path / "cases.yml").write_text(yaml.safe_dump({"rule_files": [str(RULES)], "tests": cases}))
    promtool("check", "rules", RULES)
    promtool("test", "rules", tmp_path / "cases.yml")


def test_the_metrics_are_well_formed_and_hold_all_that_the_rules_use(promtool, lab, api):
    lab.ready()
    lab.context.counters.add(counters.API_CALLS, "GetNode", "OK")
    lab.context.counters.add(counters.WAKEUPS, "tick")
    lab.context.counters.flush(lab.context.database)
    text = api.client.get("/metrics", headers=api.headers).text
    promtool("check", "metrics", given=text)
    served = set(re.findall(r"^tpuyard_\w+", text, re.MULTILINE))
    assert set(re.findall(r"tpuyard_\w+", RULES.read_text())) <= served


def test_the_manual_says_what_to_do_about_each_alert():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [each["alert"] for each in ALERTS if each["alert"] not in manual] == []
