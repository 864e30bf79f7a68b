import re
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parents[3] / "docs/setup.md").read_text()
EXAMPLE = re.search("```yaml\n(.*?)```", MANUAL, re.S)[1]


def test_the_manuals_file_applies_once_and_its_export_changes_nothing(cli, yard):
    Path("lab.yaml").write_text(EXAMPLE)
    before = yard.export()
    planned = cli("apply -f lab.yaml --dry-run").stdout
    assert "+ user grace@example.com\n" in planned and "max_chips: 64 -> 32\n" in planned
    assert "? user admin is not in the file" in planned and "secret" not in planned
    assert yard.export() == before

    assert "secret, shown this once: whsec_" in cli("apply -f lab.yaml").stdout
    assert cli("apply -f lab.yaml --json") == {"dry_run": False, "changes": [], "left": ["user admin"]}
    exported = cli("export").stdout
    assert cli("apply -f -", input=exported).stdout == "There is nothing to change.\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_mistake_names_its_line_as_windows_saves_the_file(cli, yard, encoding):
    before = yard.export()
    for right, wrong, words in [
        ("role: admin", "role: boss", "users.0.role: Input should be"),
        ("price: 0.5", "prize: 0.5", "offers.0.prize: there is no such field"),
        ("ttl: 2h}", "ttl: 2}", "hooks.0.template.ttl: must be a duration"),
        ("0 22 * * MON-FRI", "0 25 * * *", "cleanup_rules.0.cron: Bad hour"),
        ("max_ttl: 7d", "max_chips: 7", "'max_chips' is given twice"),
    ]:
        Path("lab.yaml").write_text(EXAMPLE.replace(right, wrong), encoding, newline="\r\n")
        line = EXAMPLE[: EXAMPLE.index(right)].count("\n") + 1
        assert f"lab.yaml: line {line}: {words}" in cli("apply -f lab.yaml", status=1).stderr
    assert yard.export() == before
