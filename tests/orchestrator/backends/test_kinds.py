"""Only `backends` knows Google's kinds of resource and their states. Docstrings may name them for people."""

import ast
import re
from pathlib import Path

import pytest
from google.cloud import tpu_v2alpha1

from orchestrator.backends import kinds

ROOT = Path(kinds.__file__).parents[2]
STATES = [*tpu_v2alpha1.Node.State.__members__, *tpu_v2alpha1.QueuedResourceState.State.__members__]
KINDS = {*kinds.KINDS, *(kind.collection for kind in kinds.KINDS.values())}
CONSTANTS = {name for name, value in vars(kinds).items() if isinstance(value, str) and value in KINDS}
# "node" and "nodes" are fields of our own API too, so a plain word counts only where it is used as a kind.
WORDS = re.compile(
    rf"\b({'|'.join([*STATES, *(kind for kind in KINDS if not re.fullmatch('[a-z]+', kind))])})\b"
)
USED_AS_A_KIND = re.compile(rf"""kind\W+(in\W+)?["']({"|".join(KINDS)})["']""")


def in_python(source):
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    found = [match[0] for match in USED_AS_A_KIND.finditer(source)]
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            found += WORDS.findall(node.value)
        elif isinstance(node, ast.ImportFrom) and node.module == kinds.__name__:
            found += [each.name for each in node.names if each.name in CONSTANTS]
        elif isinstance(node, ast.Attribute) and node.attr in CONSTANTS:
            found += [node.attr] if ast.unparse(node.value).endswith("kinds") else []
    return found


def in_file(path):
    text = path.read_text()
    return in_python(text) if path.suffix == ".py" else WORDS.findall(text) + USED_AS_A_KIND.findall(text)


def test_no_kind_or_state_of_googles_is_outside_backends():
    files = [
        path
        for package in ("orchestrator", "web")
        for path in (ROOT / package).rglob("*")
        if path.suffix in (".py", ".html", ".js")
        and not {"backends", "migrations"} & set(path.relative_to(ROOT).parts)
    ]
    assert len(files) > 100
    assert {str(path.relative_to(ROOT)): found for path in files if (found := in_file(path))} == {}


@pytest.mark.parametrize(
    "source",
    [
        "node.state == 'READY'",
        "f'{parent}/queuedResources/{name}'",
        "attempt.kind == 'node'",
        "attempt.kind == kinds.V1_NODE",
        "from orchestrator.backends.kinds import NODE",
    ],
)
def test_the_search_finds_them(source):
    assert in_python(source)
