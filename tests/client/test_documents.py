import io
import json

import pytest

from tpuyard.documents import read
from tpuyard.errors import YardError

REQUEST = {"name": "bert", "race": 2, "queued": True, "description": "Grüße 🙂", "command": "a\nb\n"}
YAML = "name: bert\nrace: 2\nqueued: True\nlabels:\ndescription: Grüße 🙂\ncommand: |\n  a\n  b\n"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


def parsed(content):
    return read(io.BytesIO(content.encode() if isinstance(content, str) else content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", [YAML, json.dumps(REQUEST, indent="\t")], ids=["yaml", "json"])
def test_files_are_read_as_people_save_them(text, encoding):
    assert parsed(text.encode(encoding)) == REQUEST
    assert parsed(text.replace("\n", "\r\n").encode(encoding)) == REQUEST


@pytest.mark.parametrize(
    "text, value",
    [
        ("ttl: 1:30", "1:30"),
        ("command: true", "true"),
        ("tensorflow_version: 2.10", "2.10"),
        ('{"tensorflow_version": 2.10}', "2.10"),
        ("tags: [no, 010, true]", ["no", "010", "true"]),
        ("labels: {no: no, a: 010, b: null, c: }", {"no": "no", "a": "010", "c": ""}),
        ("metadata: {null: 'null', b: ~}", {"null": "null"}),
        ('{"template": {"labels": {"a": null}}}', {"labels": {}}),
        ("match: {labels: {a: null, b: c}}", {"labels": {"a": None, "b": "c"}}),
        ("env: {DEBUG: true, STEPS: 100, EMPTY: }", {"DEBUG": "true", "STEPS": "100", "EMPTY": ""}),
        ("ttl:\t1h\t# a comment", "1h"),
        ("zones:\t[a,\tb]\t", ["a", "b"]),
        ("command: |\n  a:\tb\n", "a:\tb\n"),
        ("node: {a: {b: true, c: 2x4, d: 100}}", {"a": {"b": True, "c": "2x4", "d": 100}}),
        ("labels: {<<: {a: x, b: y}, b: z}", {"a": "x", "b": "z"}),
        ("heartbeat_timeout: null", None),
    ],
)
def test_values_mean_what_they_say(text, value):
    assert list(parsed(text).values()) == [value]


@pytest.mark.parametrize(
    "content, cause",
    [
        ("ttl: 1h\nttl: never", "'ttl' is given twice"),
        ('{"ttl": "1h", "ttl": "never"}', "'ttl' is given twice"),
        ("", "one mapping"),
        ("- name: a", "one mapping"),
        ("name: a\n---\nname: b", "single document"),
        ("name: a\n\tttl: 1h", "line 2"),
        ("zones:\n\t- a", "line 2.*not tabs"),
        pytest.param("- " * 100_000, "too deeply", id="nesting in YAML"),
        ("name:\xa0a\nttl: 1h", "no-break spaces"),
        ("name: {{ name }}", "braces in quotes"),
        ("command: !ls -l", "tag"),
        ("description: Grüße".encode("cp1252"), "Save it as UTF-8"),
        pytest.param(BOMB, "aliases", id="alias bomb"),
        ("a: &a [*a]", "aliases"),
        pytest.param("[" * 100_000, "too deeply", id="nesting"),
        pytest.param("#" * 2_000_000, "1 MiB", id="size"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(content, cause):
    with pytest.raises(YardError, match=cause):
        parsed(content)
