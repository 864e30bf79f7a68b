"""The chaos run's verdict can fail."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.chaos import verdict

EXPIRY = datetime.fromtimestamp(100, UTC)
READY, EXPIRED = ("ready", None), ("deleted", "expired")


@pytest.mark.parametrize(
    ("name", "row", "history", "running", "expected"),
    [
        ("kept-1", READY, [("CREATING", "a", 0)], "a", []),
        ("kept-1", None, [], "", ["Lost"]),
        ("kept-1", READY, [("CREATING", "a", 0), ("CREATING", "b", 1)], "a", ["Doubled"]),
        ("kept-1", READY, [("CREATING", "a", 0), ("DELETING", "a", 1)], "", ["Wrongly deleted"]),
        ("expired-1", EXPIRED, [("CREATING", "a", 0), ("DELETING", "a", 101)], "", []),
        ("expired-1", EXPIRED, [("CREATING", "a", 0), ("DELETING", "a", 99)], "", ["Wrongly deleted"]),
        ("expired-1", EXPIRED, [("CREATING", "a", 0)], "a", ["Leaked"]),
    ],
)
def test_each_broken_promise_is_named(name, row, history, running, expected):
    cloud = SimpleNamespace(
        history=lambda: [{"what": what, "name": f"{name}-{end}", "time": at} for what, end, at in history],
        nodes=lambda: [{"name": f"{name}-{end}"} for end in running],
    )
    rows = [("tpu_1", *row, EXPIRY)] if row else []
    cluster = SimpleNamespace(query=lambda _: rows, emulator=SimpleNamespace(cloud=cloud))
    found = verdict.violations(cluster, SimpleNamespace(accepted={name: "tpu_1"}))
    assert [text.partition(":")[0] for text in found] == expected
