"""What a Markdown file says about itself, in YAML or TOML.

The values are part of a document's fingerprint, so a change to how they are typed makes locks
stale. Only booleans and plain decimals are typed: `no`, `007` and dates stay text.
"""

from __future__ import annotations

import re
import tomllib
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.resolver import BaseResolver

_BLOCK = re.compile(r"(---|\+\+\+)[ \t]*\n(.*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_ENTRY = re.compile(r"^([\w-]+)[ \t]*([:=])[ \t]*(.*(?:\n(?![\w-]+[ \t]*[:=]).*)*)", re.MULTILINE)


class _Loader(Composer, CParser, BaseResolver):
    """The C parser with Python's composer, since the C one crashes on deep nesting."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        BaseResolver.__init__(self)


def front_matter(text: str) -> dict[str, Any]:
    """The top-level scalars and lists. Tables and block scalars are left out.

    Each entry is parsed alone, so that an invalid one, such as `title: Setup: part 1`, is read
    as its line of text and costs no other.
    """
    block = _BLOCK.match(text)
    values = {}
    for key, sign, written in _ENTRY.findall(block[2].split("\n[")[0] if block else ""):
        try:
            value = _toml(written) if sign == "=" else _yaml(written)
        except (yaml.YAMLError, ValueError, RecursionError):
            value = _as_written(written)
        if value is not None:
            values[key] = value
    return values


def _toml(written: str) -> Any:
    value = tomllib.loads(f"key = {written}")["key"]
    flat = isinstance(value, list) and all(isinstance(item, str | int | float) for item in value)
    return value if flat or isinstance(value, str) else _as_written(written)


def _yaml(written: str) -> Any:
    if written[:1].isalnum() and "\n" not in written:
        # Most entries are such, and starting the parser for each would be slow.
        return _plain(written)
    root: Any = _Loader(f"key: {written}").get_single_node()
    node = root.value[0][1]
    is_list = isinstance(node, yaml.SequenceNode)
    items = node.value if is_list else [node]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        return _as_written(written)
    if not is_list and (node.style in ("|", ">") or not node.value):
        return _as_written(written)
    values = [item.value if item.style else _plain(item.value) for item in items]
    return values if is_list else values[0]


def _as_written(written: str) -> Any:
    """An entry that is not a valid scalar or flat list, as its first line or its bullets."""
    line = written.partition("\n")[0].strip()
    if line.startswith("[") and line.endswith("]"):
        return [_text(item.strip()) for item in line[1:-1].split(",") if item]
    if line and line[0] not in "|>{[#":
        return _text(line)
    bullets = re.match(r".*((?:\n[ \t]*- .*)+)", written)
    return bullets and [_text(item.strip()[2:]) for item in bullets[1].split("\n")[1:]]


def _text(written: str) -> str | int | float | bool:
    quoted = re.fullmatch(r"""(["'])(.*)\1\s*(?:#.*)?""", written)
    return quoted[2] if quoted else _plain(written)


def _plain(written: str) -> str | int | float | bool:
    written = written.partition(" #")[0].strip()
    if written.lower() in ("true", "false"):
        return written.lower() == "true"
    if number := re.fullmatch(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+)?", written):
        return float(written) if number[1] else int(written)
    return written
