"""A config as dotted keys: their values, their lines, and edits to them."""

from __future__ import annotations

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

Key = tuple[str, ...]
Values = Mapping[str, Any]

_BARE = re.compile(r"[A-Za-z0-9_-]+")
_NAME = r"""(?:[A-Za-z0-9_-]+|"(?:[^"\\]|\\.)*"|'[^']*')"""
_DOTTED = rf"{_NAME}(?:\s*\.\s*{_NAME})*"
_HEADER = re.compile(rf"\s*\[\[?\s*({_DOTTED})\s*\]\]?\s*(?:#.*)?")
_ASSIGNMENT = re.compile(rf"\s*({_DOTTED})\s*=")


def dotted(key: Key) -> str:
    """A key as TOML writes it, such as `stages.lexical.k1`."""
    return ".".join(name if _BARE.fullmatch(name) else toml_value(name) for name in key)


def parse_key(text: str) -> Key:
    """The inverse of `dotted`. Raises `ValueError`."""
    return next(iter(flatten(tomllib.loads(f"{text} = 0"))))


def flatten(values: Values) -> dict[Key, Any]:
    """Every value that is not a table, by its key."""
    return dict(_leaves(values, ()))


def _leaves(values: Values, prefix: Key) -> Iterator[tuple[Key, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*prefix, name))
        else:
            yield (*prefix, name), value


def edited(values: Values, edits: Mapping[Key, Any]) -> dict[str, Any]:
    """A copy with keys set. None removes a key, and any table that this leaves empty."""
    result = deepcopy(dict(values))
    for key, value in sorted(edits.items(), key=lambda edit: edit[1] is not None):
        _put(result, key, value)
    return result


def _put(table: dict[str, Any], key: Key, value: Any) -> None:
    name, rest = key[0], key[1:]
    if rest:
        inner = table[name] if isinstance(table.get(name), dict) else {}
        _put(inner, rest, value)
        value = inner or None
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value


def toml_value(value: Any) -> str:
    """A value as TOML writes it, on one line."""
    if isinstance(value, dict):
        pairs = (f"{dotted((name,))} = {toml_value(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | bool) else str(value)


def key_lines(text: str) -> dict[Key, int]:
    """The line of each table and key, which `tomllib` does not keep."""
    lines: dict[Key, int] = {}
    table: Key = ()
    in_string = False
    for number, line in enumerate(text.split("\n"), 1):
        with suppress(ValueError):
            if not in_string and (header := _HEADER.fullmatch(line)):
                table = parse_key(header[1])
                lines.setdefault(table, number)
            elif not in_string and (assignment := _ASSIGNMENT.match(line)):
                lines.setdefault((*table, *parse_key(assignment[1])), number)
        in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
    return lines
