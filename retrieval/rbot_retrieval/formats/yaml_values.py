"""YAML as the plain values that JSON has, with the line of each mapping."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,17})(\.\d*[1-9]|\.0)?")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_MOST_GROWTH = 100
"""How many values the aliases of a file may expand to, for each of its characters."""


class Lined(dict[str, Any]):
    line: int | None = None


def on_line(values: Mapping[str, Any], like: object) -> dict[str, Any]:
    """The values, on the line of another mapping."""
    lined = Lined(values)
    lined.line = line_of(like)
    return lined


def line_of(value: object) -> int | None:
    return value.line if isinstance(value, Lined) else None


def yaml_values(text: str, name: str) -> list[Any]:
    """A file's documents. `no`, `007`, `1.10` and dates stay the text that was typed."""
    import yaml

    budget = len(text) * _MOST_GROWTH

    def value_of(node: yaml.Node, depth: int) -> Any:
        nonlocal budget
        budget -= 1
        if budget < 0 or depth > limits.MAX_JSON_DEPTH:
            raise RbotError("is nested too deeply, or its aliases repeat too much.", path=name)
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _plain(node.value)
        if isinstance(node, yaml.SequenceNode):
            return [value_of(item, depth + 1) for item in node.value]
        pairs = [(key, value_of(item, depth + 1)) for key, item in node.value]
        return _mapping([(str(k.value), v, k.start_mark.line + 1) for k, v in pairs], name)

    try:
        nodes = yaml.compose_all(re.sub(r"(?m)^```\w*$|\x1a", "", text), yaml.BaseLoader)
        return [value for node in nodes if (value := value_of(node, 0)) is not None]
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        raise RbotError(
            f"is not valid YAML: {getattr(error, 'problem', None) or str(error).splitlines()[0]}.",
            path=name,
            line=mark and mark.line + 1,
            fix="Indent with spaces, and put quotes around text that holds `: ` or ` #`.",
        ) from error


def _plain(text: str) -> object:
    if number := _NUMBER.fullmatch(text):
        return float(text) if number[1] else int(text)
    return _WORDS.get(text.lower(), text)


def _mapping(members: list[tuple[str, Any, int]], name: str) -> dict[str, Any]:
    own, merged = Lined(), {}
    own.line = members[0][2] if members else None
    for key, value, line in members:
        if key == "<<":
            for each in reversed(value) if isinstance(value, list) else [value]:
                merged.update(each if isinstance(each, dict) else {})
        elif own.setdefault(key, value) != value:
            problem = f"the key {key!r} stands twice in one mapping."
            raise RbotError(problem, path=name, line=line, fix="Start each record with `- `.")
    return on_line(merged | own, own)
