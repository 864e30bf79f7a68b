import tomllib
from pathlib import Path

import pytest

import tpuyard
from tests.support.lab import ZONE

WANTED = f"--accelerator-type v6e-8 --zone {ZONE} --ttl 4h --no-wait"


@pytest.mark.parametrize(
    "line, cause",
    [
        (f"create bert {WANTED} --ttl never", "--ttl is given twice"),
        (f"create bert {WANTED} --version a --runtime-version=b", "--runtime-version is given twice"),
        (f"create bert {WANTED} --queued --no-queued", "--no-queued is given twice"),
        ("list --state ready --state failed", "--state is given twice"),
        ("users create ci --role viewer --role admin", "--role is given twice"),
        ("strays adopt old --ttl 1h --ttl 2h", "--ttl is given twice"),
        ("ssh bert --plain --worker 0 --worker 1", "--worker is given twice"),
        ("backup --data-dir a --data-dir b file", "--data-dir is given twice"),
        ("ls --mine --owner ci", "not both"),
        ("users update admin --max-chips 8 --clear max-chips", "both set and cleared"),
    ],
)
def test_no_flag_is_dropped_in_silence(cli, line, cause):
    assert cause in cli(line, status=2).stderr


def test_a_commands_own_flags_are_not_counted(cli, hosts):
    hosts(0, b"")
    cli(f"run --accelerator-type v6e-8 --zone {ZONE} --zone {ZONE} --ttl 1h train --ttl 1 --ttl 2")


@pytest.mark.parametrize(
    "text, metadata",
    [
        ("a=1,b=two words", {"a": "1", "b": "two words"}),
        ("startup-script=echo a,b", {"startup-script": "echo a,b"}),
        ("^;^a=mount -o discard,uid=1 /m;b=2", {"a": "mount -o discard,uid=1 /m", "b": "2"}),
    ],
)
def test_a_value_keeps_its_commas(cli, text, metadata):
    assert cli(f"create bert {WANTED} --metadata '{text}' --json")["request"]["metadata"] == metadata


@pytest.mark.parametrize("text", ["startup-script=mount -o discard,uid=1000 /dev/sdb /m", "a-script=f,x=1"])
def test_a_comma_that_may_belong_to_the_value_is_refused(cli, text):
    assert "--metadata-from-file" in cli(f"create bert {WANTED} --metadata '{text}'", status=2).stderr


def test_a_timeout_of_months_or_minutes_is_refused(cli):
    assert "months" in cli("wait bert --timeout 1M", status=2).stderr


def test_the_version_is_that_of_both_packages(cli):
    assert cli("--version").stdout == f"tpuyard {tpuyard.__version__}\n"
    root = Path(__file__).parents[3]
    for folder in (root, root / "client"):
        source = tomllib.loads((folder / "pyproject.toml").read_text())["tool"]["hatch"]["version"]["path"]
        assert tpuyard.__version__ in (folder / source).read_text()
