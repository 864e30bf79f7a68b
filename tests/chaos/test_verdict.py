"""The chaos run's verdict can fail."""

from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.chaos import runs, verdict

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


WHOLE = [f"line {n + 1}\n" for n in range(runs.LINES)]
ONCE = ["start run-one-1 1 0 0 /a", f"end run-one-1 1 0 {runs.LINES} /a"]


@pytest.mark.parametrize(
    ("record", "lines", "state", "expected"),
    [
        (ONCE, WHOLE, "succeeded", []),
        (ONCE, WHOLE, "failed", ["Lost"]),
        (ONCE * 2, WHOLE, "succeeded", ["Started twice"]),
        (["start run-one-2 1 0 0 /a", *ONCE], WHOLE, "succeeded", ["Run twice at once"]),
        (["start run-one-1 2 0 0 /b", *ONCE], WHOLE, "succeeded", ["Run twice at once"]),
        (ONCE, WHOLE[1:], "succeeded", ["Wrong log"]),
        (ONCE, [WHOLE[0], *WHOLE], "succeeded", ["Wrong log"]),
        ([], [], "succeeded", ["Untrue"]),
    ],
)
def test_each_fault_of_a_run_is_named(record, lines, state, expected):
    run = {"name": "run-one-1", "index": 0, "state": state, "tries": 1, "message": ""}
    chunks = [{"try": 1, "worker": 0, "text": line} for line in lines]
    found = runs.violations("\n".join(record), [(run, chunks)])
    assert [text.partition(":")[0] for text in found] == expected
