"""The pages for contributors describe the tree as it is."""

import re
from pathlib import Path

import pytest

from orchestrator.lifecycle.decide import RULES

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("page", ["docs/architecture.md", "CONTRIBUTING.md"])
def test_every_path_exists(page):
    paths = re.findall(r"`(\w+/[\w/.]*)`", (ROOT / page).read_text())
    assert paths
    assert [
        path for path in paths if not any((ROOT / base / path).exists() for base in ("", "orchestrator"))
    ] == []


def test_the_rules_are_listed_in_their_order():
    section = (ROOT / "docs/architecture.md").read_text().partition("## The rules\n")[2].partition("\n## ")[0]
    listed = re.findall(r"^\| `([\w.]+)` \|", section, re.MULTILINE)
    assert listed == [f"{rule.__module__.rpartition('.')[2]}.{rule.__name__}" for rule in RULES]
