"""Records of any shape as columns, which are named by their keys with dots between."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rbot_retrieval.formats.column_names import hints_of
from rbot_retrieval.formats.records import LABEL, QUERY, as_grade, unpacked
from rbot_retrieval.model.documents import Place

_MOST_RECORDS = 1000
_MOST_VALUES = 100
_NOTHING = frozenset({"", "-", "--", "n/a", "na", "none", "null", "nan"})


class Record(NamedTuple):
    """One row of a file, as it is written."""

    fields: Mapping[str, Any]
    place: Place


@dataclass(slots=True)
class Node:
    """One object of a record: its plain values by column, and the objects inside it."""

    fields: Mapping[str, Any]
    column: str
    """The column that holds it, or "" for the record itself."""
    cells: dict[str, list[Any]] = field(default_factory=dict)
    lists: set[str] = field(default_factory=set)
    """The columns whose cell is a list or an object."""
    grades: dict[str, Any] = field(default_factory=dict)
    """What an object such as `{"faq.md": 2}` gives to the ids that are its keys."""
    children: list[Node] = field(default_factory=list)

    def walk(self) -> Iterator[Node]:
        yield self
        for child in self.children:
            yield from child.walk()

    def values(self, column: str) -> list[Any]:
        return [value for node in self.walk() for value in node.cells.get(column, ())]


def node_of(fields: Mapping[str, Any], parent: str = "") -> Node:
    node = Node(fields, parent)
    for key, written in fields.items():
        if not parent and QUERY.field_of(key) in ("filters", "origin"):
            continue
        column, value = f"{parent}.{key}" if parent else key, written
        with suppress(ValueError):
            value = unpacked(written) if QUERY.field_of(key) != "text" else written
        cell = node.cells[column] = []
        if isinstance(value, list | tuple | set | Mapping):
            node.lists.add(column)
        for item in _items(value):
            if not isinstance(item, Mapping):
                cell += [item] if item is not None and item != "" else []
            elif _is_graded(column, item):
                cell += item
                node.grades.update(item)
            else:
                node.children.append(node_of(item, column))
    return node


def _items(value: object) -> Iterator[Any]:
    if not isinstance(value, list | tuple | set):
        yield value
        return
    for item in sorted(value, key=str) if isinstance(value, set) else value:
        is_pair = isinstance(item, list | tuple) and [type(part) for part in item] == [str, int]
        yield from _items(item[0] if is_pair else item)


def _is_graded(column: str, value: Mapping[str, Any]) -> bool:
    hints = hints_of(column)
    is_named = hints.noun in ("doc", "chunk", "grade") or (hints.gold and hints.noun is None)
    has_fields = any(LABEL.field_of(key) or key in ("id", "page") for key in value)
    return is_named and not has_fields and all(map(is_grade, value.values()))


def is_grade(value: object) -> bool:
    try:
        as_grade(value)
    except ValueError:
        return False
    return True


def is_blank(value: object) -> bool:
    """Whether a cell says only that there is nothing to say."""
    return isinstance(value, bool) or str(value).strip().lower() in _NOTHING


def parts_of(cell: str) -> list[str]:
    """The names that a cell lists. What stands in brackets belongs to the name before them."""
    outside = r"(?![^()]{0,500}\))"
    parts = re.split(rf"[;|]{outside}|\n", cell)
    parts = parts if len(parts) > 1 else re.split(f",{outside}", cell)
    return [part.strip() for part in parts if part.strip()]


@dataclass(slots=True)
class Column:
    name: str
    parent: str
    """The column that holds its object, or "" at the top of a record."""
    values: list[Any] = field(default_factory=list)
    is_list: bool = False

    @property
    def key(self) -> str:
        return self.name.removeprefix(f"{self.parent}.") if self.parent else self.name

    @property
    def texts(self) -> list[str]:
        """Some of its distinct values, from all over the file."""
        texts = list(dict.fromkeys(str(value) for value in self.values if not is_blank(value)))
        return texts[:: len(texts) // _MOST_VALUES + 1]


def columns_of(records: Sequence[Record]) -> dict[str, Column]:
    """Every column, with its values in a sample of the records."""
    step = len(records) // _MOST_RECORDS + 1
    kinds = {tuple(record.fields): at for at, record in enumerate(records)}
    columns: dict[str, Column] = {}
    for at in sorted({*range(0, len(records), step), *kinds.values()}):
        for node in node_of(records[at].fields).walk():
            for name, values in node.cells.items():
                column = columns.setdefault(name, Column(name, node.column))
                column.values += values
                column.is_list |= name in node.lists
    return columns
