from tests.support.lab import OTHER_ZONE, ZONE
from tests.support.servers import wait_for


def rows(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


def test_a_budget_and_a_grant_from_the_command_line(lab, cli):
    cli("users update admin --budget 100")
    cli(f"offers create --name trc --zone {ZONE} --price 0 --until 2030-01-08")
    assert "trc" in cli("offers ls").stdout
    ask = "--accelerator-type v6e-8 --zone"

    assert "$100.00 is left" in cli(f"create paid {ask} {OTHER_ZONE} --ttl 5h", status=1).stderr
    assert "It can cost up to $95.04" in cli(f"create {ask} {OTHER_ZONE} --ttl 4h --dry-run").stderr
    assert "expires by 2030-01-08 00:00 UTC" in cli(f"create free {ask} {ZONE} --ttl 2d").stderr
    assert "$4.96 is left" in cli(f"create paid {ask} {OTHER_ZONE} --ttl 4h --no-wait").stderr

    assert rows(cli("budgets"))[1].startswith("admin $100.00 $0.")
    assert "left $4.96" in rows(cli("whoami"))
    report = rows(cli("spend --by offer,month"))
    assert report[0] == "OFFER MONTH CHIP HOURS ESTIMATED COST SAVED"
    assert any(row.startswith("trc 2030-01 ") for row in report)
    assert rows(cli("spend --by type --label team"))[0].startswith("TYPE TEAM ")


def test_the_same_in_python(lab, yard):
    yard.api.call("PATCH", "/users/admin", {"budget": 100})
    yard.wait_until_ready(yard.create("bert", "v6e-8", zones=[ZONE], ttl="4h").tpu)
    assert (yard.budget().left, yard.budget().is_low) == (13.6, True)
    (row,) = wait_for(lambda: yard.spend("type", "month", since=lab.clock.now.date()).items)
    assert row.group == ["v6e-8", "2030-01"]
