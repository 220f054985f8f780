"""Edits to JSON and JSON lines. A record that does not change keeps its bytes."""

from __future__ import annotations

import json
import re
from typing import Any

from rbot.labels.files.rows import Changes, Row, edited_list, edited_rows, new_rows, only_texts
from rbot_retrieval.formats.jsonlines import json_records, without_line_ends
from rbot_retrieval.formats.records import QUERY, label_record, parse_row
from rbot_retrieval.model.suite import Label


def edit_json(text: str, name: str, changes: Changes) -> str:
    records = list(json_records(text, name))
    values = _edited([record.value for record in records], changes)
    opening = text[: records[0].start]
    indent = opening[len(opening.rstrip(" \t")) :]
    between = f",\n{indent}" if opening.rstrip().endswith("[") else "\n"
    parts, end, started = [opening], records[0].start, False
    for record, replacements in zip(records, values, strict=True):
        gap, written, end = text[end : record.start], text[record.start : record.end], record.end
        if not replacements:
            # Comments stay, while the separator goes with the record.
            parts.append(gap.rstrip() if gap.strip(", \t\n") else "")
            continue
        if not started:
            gap = gap.lstrip(", \t\n")
        dumps = [written if v is record.value else _dump(v, written, indent) for v in replacements]
        parts += (gap, between.join(dumps))
        started = True
    return "".join(parts) + text[end:]


def _is_row(value: object) -> bool:
    return isinstance(value, dict) and not QUERY.keys(value).keys().isdisjoint(("id", "text"))


def _edited(values: list[Any], changes: Changes) -> list[list[Any]]:
    """What takes the place of each value of a list. New queries follow the last row."""
    rows: list[Row] = [value for value in values if _is_row(value)]
    flags = iter(only_texts(rows, changes))
    edited: list[list[Any]] = []
    for value in values:
        if _is_row(value):
            new = edited_rows(value, changes, only_text=next(flags))
        else:
            new = [_within(value, changes)]
        edited.append([value if each == value else each for each in new])
    if rows:
        edited[-1] += [r for q in changes.take_the_rest() for r in new_rows(q, rows[-1], changes)]
    return edited


def _within(value: Any, changes: Changes) -> Any:
    """A wrapper around rows, or an object of queries or of labels by query id."""
    if isinstance(value, list):
        return [new for each in _edited(value, changes) for new in each]
    if not isinstance(value, dict):
        return value
    edited = {key: _member(key, inner, changes) for key, inner in value.items()}
    if not changes.holds_queries and not any(map(_may_wrap, value)):
        for query in changes.take_the_rest():
            edited[query.id] = _extended({}, list(query.labels))
    return edited


def _member(key: str, value: Any, changes: Changes) -> Any:
    query = changes.concerns(key)
    if query is None or not isinstance(value, dict | list):
        return _within(value, changes) if _may_wrap(key) else value
    if changes.holds_queries and isinstance(value, dict) and "text" in QUERY.keys(value):
        row = edited_rows({"id": query, **value}, changes, only_text=True)[0]
        return {field: each for field, each in row.items() if field != "id" or "id" in value}
    kept, more = edited_list(value, query, changes)
    return _extended(kept, [*more, *changes.take_additions(query)])


def _extended(kept: Any, more: list[Label]) -> Any:
    """A list of labels, or a mapping of grades by document for as long as that can hold them."""
    if not more:
        return kept
    if isinstance(kept, dict) and all(label.kind == "document" for label in more):
        return kept | {label.doc: label.grade for label in more}
    if isinstance(kept, dict):
        kept = [label_record(label) for label in parse_row({"id": 0, "labels": kept}).labels]
    return [*kept, *map(label_record, more)]


def _may_wrap(key: str) -> bool:
    names = ("queries", "questions", "examples", "data", "items", "rows")
    return key.lower() in names or QUERY.field_of(key) in ("labels", "relevant")


def _dump(value: Any, like: str, margin: str) -> str:
    """A value in the layout of the text that it replaces."""
    inner = re.match(r"[^\n]*\n([ \t]*)", like)
    tight = inner is None and '": ' not in like
    dumped = json.dumps(
        value,
        ensure_ascii=like.isascii() and "\\u" in like,
        indent=None if inner is None else inner[1].removeprefix(margin) or "  ",
        separators=(",", ":") if tight else None,
    )
    return without_line_ends(dumped).replace("\n", f"\n{margin}")
