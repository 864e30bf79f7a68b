"""Reading a request, a hook or any other body from a YAML or JSON file."""

import json
import re
from collections.abc import Iterable
from typing import IO, Any

import yaml
from yaml.composer import Composer

from tpuyard.errors import YardError
from tpuyard.models.fields import MAX_NESTING
from tpuyard.models.request import MAP_FIELDS, SCRIPT_FIELDS

MAX_BYTES = 1024 * 1024

# The values of these keys are text, even where they look like `true` or `7`.
_TEXT = {"name", "description", "secret", "tags", *SCRIPT_FIELDS}


def read(file: IO[bytes], name: str | None = None) -> dict[str, Any]:
    name, content = name or str(getattr(file, "name", "<stdin>")), file.read(MAX_BYTES + 1)
    try:
        if len(content) > MAX_BYTES:
            raise ValueError("it is larger than 1 MiB")
        document = _parse(content, only_json=name.lower().endswith(".json"))
        if not isinstance(document, dict):
            raise ValueError("it must hold one mapping of fields, such as `ttl: 2h`")
    except RecursionError:
        raise YardError(f"{name}: it is nested too deeply") from None
    except yaml.MarkedYAMLError as error:  # its own text would quote the line, which may hold a secret
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if "cannot start any token" in problem:
            problem += ". Indent with spaces, not tabs, and put text that begins with @, % or ` in quotes."
        elif "\N{NO-BREAK SPACE}".encode() in content:
            problem += ". The file has no-break spaces, as from a web page. Replace them with plain ones."
        raise YardError(f"{name}: {line}this is not valid YAML: {problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise YardError(f"{name}: it is not plain text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    except ValueError as error:
        raise YardError(f"{name}: {error}") from None
    _drop_null_entries(document)
    _drop_null_entries(document.get("template"))
    return document


def line_of(content: bytes, path: str) -> int:
    """The line of a field such as `users.2.role` in a file that `read` took, or of the nearest around it."""
    try:
        node, line, rest = _Loader(content).get_single_node(), 0, f"{path}."
    except yaml.YAMLError:  # a few escapes of JSON are not YAML
        return 1
    while isinstance(node, yaml.CollectionNode):
        if isinstance(node, yaml.MappingNode):
            parts = [(f"{key.value}.", key, value) for key, value in node.value]
        else:
            parts = [(f"{index}.", item, item) for index, item in enumerate(node.value)]
        if not (leading := [part for part in parts if rest.startswith(part[0])]):
            break
        step, start, node = max(leading, key=lambda part: len(part[0]))  # a key may have dots in it
        line, rest = start.start_mark.line, rest.removeprefix(step)
    return line + 1


def _drop_null_entries(request: object) -> None:
    """A null label of a request is no label. A rule's condition is left alone: it would match more TPUs."""
    for name in MAP_FIELDS:
        if isinstance(request, dict) and isinstance(request.get(name), dict):
            request[name] = {key: value for key, value in request[name].items() if value is not None}


class _Loader(yaml.CBaseLoader, Composer):
    """libyaml's parser, which reads a tab as a space, and Python's composer, which survives deep nesting."""

    def __init__(self, content: bytes) -> None:
        yaml.CBaseLoader.__init__(self, content)
        Composer.__init__(self)

    def get_single_node(self) -> yaml.Node | None:
        return Composer.get_single_node(self)


def _parse(content: bytes, only_json: bool) -> object:
    try:
        return json.loads(content, object_pairs_hook=_each_once, parse_float=_number, parse_constant=str)
    except json.JSONDecodeError as error:
        if only_json:
            raise ValueError(f"line {error.lineno}: this is not valid JSON: {error.msg}") from None
    root = _Loader(content).get_single_node()
    return root and _Values().of(root)


def _each_once(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"{key!r} is given twice")
        mapping[key] = value
    return mapping


def _number(text: str) -> object:
    """A number only if that loses nothing: version 2.10 is not 2.1, and 007 is not 7."""
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,15})?", text) and str(json.loads(text)) == text:
        return json.loads(text)
    return text


class _Values:
    """YAML's nodes as values, without its guesses: `no` is not false, and `1:30` is not 90."""

    def __init__(self) -> None:
        self.room = 2 * MAX_BYTES

    def of(self, node: yaml.Node, key: str = "", literal: bool = False, depth: int = 0) -> Any:
        line = f"line {node.start_mark.line + 1}"
        self.room -= 10 + len(node.value)
        if self.room < 0 or depth > MAX_NESTING:
            raise ValueError(f"{line}: it is nested too deeply, or its aliases expand too far")
        if node.tag.removeprefix("tag:yaml.org,2002:") not in ("str", "seq", "map"):
            raise ValueError(f"{line}: the tag {node.tag} is not supported. Put the value in quotes.")
        if isinstance(node, yaml.SequenceNode):
            return [self.of(item, key, literal, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, literal or key in MAP_FIELDS, depth + 1)
        assert isinstance(node, yaml.ScalarNode)
        word = node.value.lower()
        if node.style or (literal and not word):
            return node.value
        if word in ("", "~", "null"):
            return None
        if literal or key in _TEXT:
            return node.value
        return word == "true" if word in ("true", "false") else _number(node.value)

    def _mapping(self, node: yaml.MappingNode, literal: bool, depth: int) -> dict[str, Any]:
        # The key `null` is that word.
        keys = [self.of(key, literal=True, depth=depth) or key.value for key, _ in node.value]
        if not all(isinstance(key, str) for key in keys):
            raise ValueError(f"line {node.start_mark.line + 1}: a key must be text. Put braces in quotes.")
        fields = {}
        for key, (written, value) in zip(keys, node.value, strict=True):
            if key in fields:
                raise ValueError(f"line {written.start_mark.line + 1}: {key!r} is given twice")
            fields[key] = value
        mapping = {
            key: self.of(value, key, literal, depth)
            for key, value in fields.items()
            if literal or value.value != "" or value.style  # `labels:` with nothing after it is not given
        }
        merged = mapping.pop("<<", [])
        for shared in merged if isinstance(merged, list) else [merged]:
            if not isinstance(shared, dict):
                raise ValueError(f"line {node.start_mark.line + 1}: only a mapping can follow <<")
            mapping = shared | mapping
        return mapping
