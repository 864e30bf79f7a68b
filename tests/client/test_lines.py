import pytest

from tpuyard.lines import LONGEST_LINE, Lines
from tpuyard.models.logs import LogChunk


def chunk(text, worker=0, try_number=1, note=False):
    return LogChunk(text=text, worker=worker, try_number=try_number, note=note)


def lines_of(*chunks):
    lines = Lines()
    return [line.labelled(2) for line in [*lines.add(chunks), *lines.finish()]]


def test_lines_are_the_same_wherever_the_chunks_end():
    text = "a\r\n\n\r10%\r20%\r\r\nb\nrest"
    for border in range(len(text)):
        found = lines_of(chunk(text[:border]), chunk(text[border:]))
        assert found == ["[0] a", "[0] ", "[0] 10%", "[0] 20%", "[0] b", "[0] rest"]


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (chunk("other\n", worker=1), ["[1] other", "[0] ab"]),
        (chunk("cut", note=True), ["[0] a", "[0] cut", "[0] b"]),
        (chunk("again\n", try_number=2), ["[0] a", "[0] again", "[0] b"]),
    ],
)
def test_an_unfinished_line_is_joined_only_with_its_own_end(between, expected):
    assert lines_of(chunk("a"), between, chunk("b\n")) == expected


def test_output_without_line_ends_does_not_pile_up():
    assert len(list(Lines().add([chunk("x" * LONGEST_LINE)] * 10))) == 5
