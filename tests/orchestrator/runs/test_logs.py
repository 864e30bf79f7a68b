import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from orchestrator.runs import logs
from tpuyard.models.logs import LogQuery


def append(lab, offset, data, rank=0, try_number=1, run="run_1"):
    with lab.context.transaction() as tx:
        return logs.append(tx, run, try_number, rank, offset, data)


def read(lab, run="run_1", **query):
    """Every chunk after the cursor, and the next cursor."""
    items = []
    with lab.context.database.read() as connection:
        while True:
            page = logs.read(connection, run, LogQuery(**query))
            items, query["cursor"] = items + page.items, page.cursor
            if not page.more:
                return items, page.cursor


def text(items):
    return "".join(f"<{item.text}>" if item.note else item.text for item in items)


def test_output_is_stored_once_however_it_is_split_and_repeated(lab):
    runs = iter(range(1000))

    @settings(max_examples=25, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 7)), max_size=8))
    def check(sends):
        run, output, have = f"run_{next(runs)}", "lössé 损失 🎉\n".encode() + b"\x00\xff\xe6!\n", 0
        for back, size in [*sends, (0, 99)]:
            offset = max(0, have - back)
            have = append(lab, offset, output[offset : offset + size], run=run)
        assert (have, text(read(lab, run)[0])) == (len(output), output.decode(errors="replace"))

    check()


def test_a_cursor_gives_only_what_is_new_and_filters_pick_a_host_or_a_try(lab):
    append(lab, 0, b"a")
    cursor = read(lab)[1]
    append(lab, 0, b"b", rank=1)
    with lab.context.transaction() as tx:
        logs.note(tx, "run_1", 2, "again")
    append(lab, 0, b"c", try_number=2)
    assert text(read(lab, cursor=cursor)[0]) == "b<again>c"
    assert text(read(lab, worker=0)[0]) == "a<again>c"
    assert text(read(lab, **{"try": 1})[0]) == "ab"
    assert read(lab, "run_other") == ([], 0)


def test_a_gap_is_shown(lab):
    append(lab, 0, b"a")
    assert append(lab, 5, b"b") == 6
    assert text(read(lab)[0]) == f"a<{logs.GAP}>b"


@pytest.mark.parametrize("step", [100_003, 2**20])
def test_a_flood_keeps_its_start_and_end_and_says_so_to_those_who_missed_something(lab, step):
    output = b"".join(b"%0999d\n" % line for line in range(11_000))
    append(lab, 0, b"quiet\n", rank=1)
    followed, cursor = "", 0
    for offset in range(0, len(output), step):
        append(lab, offset, output[offset : offset + step])
        items, cursor = read(lab, cursor=cursor, worker=0)
        followed += text(items)
    assert followed == output.decode()
    start, end = text(read(lab, worker=0)[0]).split(f"<{logs.CUT}>")
    assert followed.startswith(start) and followed.endswith(end)
    assert logs.KEPT_START <= len(start) <= logs.KEPT_START + logs.CHUNK
    assert logs.KEPT_END <= len(end) <= logs.KEPT_END + logs.CUT_STEP + logs.CHUNK
    assert text(read(lab, worker=1)[0]) == "quiet\n"
    with lab.context.database.read() as connection:
        assert logs.tail(connection, "run_1", 1, 0, 100_000) == followed[-100_000:]
