import re

RULE = "cleanup-rules create night --cron '0 22 * * * *' --action stop --owner admin"


def test_saving_a_rule_prints_its_next_times(cli):
    for line in (RULE, "cleanup-rules update night --timezone Europe/Berlin"):
        (times,) = re.findall("next runs +(.*)", cli(line).stdout)
        assert len(re.findall(r"\d{4}-\d\d-\d\d \d\d:\d\d:00", times)) == 5


def test_what_a_rule_skips_and_fails_at_is_printed(cli, lab):
    for name in ("bert", "kept --protected"):
        cli(f"create {name} --accelerator-type v6e-8 --zone us-east5-b --ttl 4h")
    cli(RULE.replace("0 22 * * * *", "0 0 1 1 *"))

    assert "It would skip kept. It is protected." in cli("cleanup-rules preview night").stderr
    cli("cleanup-rules run night --yes")
    header, row = cli("cleanup-rules ls").stdout.splitlines()
    assert (header.split()[-3:], row.split()[-3:]) == (["TOUCHED", "SKIPPED", "FAILED"], ["1", "1", "0"])
