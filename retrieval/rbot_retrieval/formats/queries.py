"""Files of queries: JSON lines, JSON, CSV, TSV, or one query a line."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.fields import error_at, folded
from rbot_retrieval.formats.jsonlines import holds_json, read_json
from rbot_retrieval.formats.readers import recognised_rows
from rbot_retrieval.formats.records import QUERY, ROW, parse_row, with_blank_grade
from rbot_retrieval.formats.tables import find_header, read_rows, read_table
from rbot_retrieval.formats.text import is_fence, read_text, suffix_of
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Query

_TABLES = (".csv", ".tsv")
_UNREAD = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".xml": "XML", ".html": "HTML"}
"""Formats whose markup would otherwise pass for one query a line."""
_WRAPPERS = ("queries", "questions", "examples", "data", "items", "rows")
_NO_ROWS = "\0"
"""A separator that no text holds, for a table of one column."""


def query_rows(path: Path, name: str) -> Iterator[Query]:
    """Each row as written. Several rows may share an id, and then only one needs the text."""
    if (rows := recognised_rows(path, name)) is not None:
        yield from rows
        return
    if holds_json(path, name):
        for line, record in read_json(path, name):
            yield from _from_json(record, Place(name, line))
        return
    text = read_text(path, name)
    is_table = suffix_of(name) in _TABLES
    header = find_header(text, ROW, "text")
    if header is not None and len(header.columns) > 1 and (is_table or header.line == 1):
        for line, cells in read_table(text, name, header):
            yield parse_row(with_blank_grade(cells, header.columns), Place(name, line))
    elif header is not None and is_table:
        for line, [cell, *_] in read_rows(text, name, _NO_ROWS, skip=header.line):
            yield parse_row(cell, Place(name, line))
    else:
        yield from _headless(text, name)


def _from_json(record: object, place: Place) -> Iterator[Query]:
    if not isinstance(record, dict) or QUERY.keys(record).keys() & {"id", "text"}:
        yield parse_row(record, place)
        return
    whole = Place(place.path)
    inner = next((value for key, value in record.items() if folded(key) in _WRAPPERS), None)
    if isinstance(inner, list):
        yield from (parse_row(item, whole) for item in inner)
    elif isinstance(inner, dict):
        # LlamaIndex keeps the labels beside the queries, by the same ids.
        relevant = QUERY.split(record)[0].get("relevant")
        yield from _by_id(inner, relevant if isinstance(relevant, dict) else {}, whole)
    elif suffix_of(place.path) == ".json" and place.line == 1 and _are_ids(record):
        yield from _by_id(record, {}, whole)
    else:
        yield parse_row(record, place)


def _are_ids(record: Mapping[str, Any]) -> bool:
    """Whether the keys are queries' ids, and not unknown names of one query's fields."""
    return all(isinstance(value, dict) for value in record.values()) or all(
        isinstance(value, str) and re.search(r"\d", key) for key, value in record.items()
    )


def _by_id(queries: Mapping[str, Any], labels: Mapping[str, Any], place: Place) -> Iterator[Query]:
    for query_id, value in queries.items():
        fields = value if isinstance(value, dict) else {"text": value}
        yield parse_row({"id": query_id, "relevant": labels.get(query_id), **fields}, place)


def _headless(text: str, name: str) -> Iterator[Query]:
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1)]
    lines = [(n, line) for n, line in lines if line.strip("#\x1a") and not line.startswith("# ")]
    lines = [(number, line) for number, line in lines if not is_fence(line)]
    suffix = suffix_of(name)
    if suffix in _UNREAD or (lines and lines[0][1].startswith(("<top>", "<?xml"))):
        raise error_at(
            Place(name),
            f"is {_UNREAD.get(suffix, 'XML')}, which is not a format for queries.",
            "Save them as JSONL, JSON, CSV, or text with one query a line.",
        )
    if suffix in _TABLES or (lines and all("\t" in line for _, line in lines)):
        yield from _ids_and_texts(text, name, "," if suffix == ".csv" else "\t")
        return
    for number, line in lines:
        if line.startswith("<<<<<<< "):
            raise error_at(Place(name, number), "holds a merge conflict.", "Resolve it.")
        yield parse_row(line, Place(name, number))


def _ids_and_texts(text: str, name: str, separator: str) -> Iterator[Query]:
    """A table without a header is read only in the form of MS MARCO: a numbered id, then text."""
    rows = read_rows(text, name, separator)
    for index, (line, cells) in enumerate(rows):
        cells = [cell for cell in cells if cell]
        if len(cells) != 2 or (index == 0 and not re.fullmatch(r"\S*\d\S*", cells[0])):
            raise error_at(
                Place(name, line),
                "no header names the column of the queries' text.",
                "Add a header such as `id,query,relevant_doc_ids`. "
                "For one query a line, give the file the suffix `.txt`.",
            )
        yield parse_row({"id": cells[0], "text": cells[1]}, Place(name, line))
