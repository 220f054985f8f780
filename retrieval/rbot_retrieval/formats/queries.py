"""Files of queries and of labels: JSON, tables, plain lines, TREC, BEIR and plug-ins' formats."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

from rbot_retrieval.formats.fields import error_at, folded, located
from rbot_retrieval.formats.jsonlines import holds_json, read_json
from rbot_retrieval.formats.records import QUERY, ROW, as_grade, parse_row, with_blank_grade
from rbot_retrieval.formats.tables import SEPARATORS, Header, find_header, read_rows, read_table
from rbot_retrieval.formats.text import is_fence, read_text, suffix_of
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.system.registry import Registry, blaming, plugin_of

_NEVER_FOR_PLUGINS = (".json", ".jsonl", ".ndjson", ".csv", ".tsv")
_TABLES = (".csv", ".tsv")
_UNREAD = {".yaml": "YAML", ".yml": "YAML", ".toml": "TOML", ".xml": "XML", ".html": "HTML"}
"""Formats whose markup would otherwise pass for one query a line."""
_WRAPPERS = ("queries", "questions", "examples", "data", "items", "rows")
_NO_ROWS = "\0"
"""A separator that no text holds, for a table of one column."""
_FORMS = (
    "Qrels have one line a label: `QUERY 0 DOCUMENT GRADE` (TREC) or `QUERY DOCUMENT GRADE` "
    "(BEIR), with tabs between the columns if an id holds a space."
)
_ITERATION = re.compile(r"Q?\d+(\.\d+)?")


class SuiteReader(ABC):
    """Reads one format of queries, of labels, or of both."""

    SUFFIXES: ClassVar[tuple[str, ...]] = ()

    def recognises(self, path: Path) -> bool:
        """Whether the file is in this format. Override it to look at the content."""
        return suffix_of(path.name) in self.SUFFIXES

    @abstractmethod
    def rows(self, path: Path) -> Iterable[Query]:
        """Each row as written. Rows may share an id, and one that only labels needs no text."""


SUITE_READERS: Registry[type[SuiteReader]] = Registry("rbot.readers", {}, SuiteReader, r"[^.].*")


def _structured_rows(
    path: Path, name: str, from_json: Callable[[object, Place], Iterable[Query]]
) -> Iterable[Query] | None:
    """A file's rows by the first reader that recognises it, else as JSON, else None."""
    kinds = SUITE_READERS.built_in if suffix_of(name) in _NEVER_FOR_PLUGINS else SUITE_READERS
    for kind in kinds if path.is_file() else ():
        reader = SUITE_READERS[kind]
        with blaming(plugin_of(reader)):
            if reader().recognises(path):
                return [
                    replace(row, source=row.source or Place(name)) for row in reader().rows(path)
                ]
    if not holds_json(path, name):
        return None
    records = read_json(path, name)
    return (row for line, record in records for row in from_json(record, Place(name, line)))


def query_rows(path: Path, name: str) -> Iterator[Query]:
    """Each row as written. Several rows may share an id, and then only one needs the text."""
    if (rows := _structured_rows(path, name, _json_queries)) is not None:
        yield from rows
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


def _json_queries(record: object, place: Place) -> Iterator[Query]:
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


def label_rows(path: Path, name: str) -> Iterator[Query]:
    """Each row as written: a query, often without its text, and the labels that the row gives."""
    if (rows := _structured_rows(path, name, _json_labels)) is not None:
        yield from rows
        return
    text = read_text(path, name)
    if (header := label_header(text)) is None:
        yield from headless_rows(text, name)
        return
    for line, cells in read_table(text, name, header):
        yield _with_labels(with_blank_grade(cells, header.columns), Place(name, line))


def label_header(text: str) -> Header | None:
    header = find_header(text, ROW, "id") or find_header(text, ROW, "text")
    return header if header is not None and len(header.columns) > 1 else None


def _json_labels(record: object, place: Place) -> Iterator[Query]:
    if isinstance(record, dict) and QUERY.keys(record).keys().isdisjoint(("id", "text")):
        wrapped = next(iter(record.values())) if len(record) == 1 else None
        if wrapped is not None and QUERY.keys(record).keys() & {"labels", "relevant"}:
            for inner in wrapped if isinstance(wrapped, list) else [wrapped]:
                yield from _json_labels(inner, Place(place.path))
            return
        if all(isinstance(labels, dict | list) for labels in record.values()):
            for query, labels in record.items():
                yield parse_row({"id": query, "labels": labels}, Place(place.path))
            return
    yield _with_labels(record, place)


def _with_labels(record: object, place: Place) -> Query:
    row = parse_row(record, place)
    keys = record if isinstance(record, dict) else {}
    if not row.labels and not any(QUERY.field_of(key) in ("labels", "relevant") for key in keys):
        with located(place):
            raise ROW.missing("doc", "the label's document", keys)
    return row


def headless_rows(text: str, name: str) -> Iterator[Query]:
    """TREC qrels, and BEIR's without their header: one document label a line."""
    rows = read_rows(text, name, _separator(text))
    words = [" ".join(cells).split() for _, cells in rows]
    trec_like = sum(len(row) >= 4 and bool(_ITERATION.fullmatch(row[1])) for row in words)
    pairs = all(len(cells) == 2 for _, cells in rows) and all(len(row) == 2 for row in words)
    width = 4 if trec_like * 2 > len(rows) else 2 if pairs else 3
    for (line, written), split in zip(rows, words, strict=True):
        place = Place(name, line)
        cells = split if len(split) == width else [cell for cell in written if cell]
        if len(cells) != width:
            problem = f"the line has {len(split)} columns, where {width} are expected."
            raise error_at(place, problem, _FORMS)
        try:
            doc, grade = (cells[1], 1.0) if pairs else (cells[-2], as_grade(cells[-1]))
        except ValueError as error:
            raise error_at(place, f"{error}.", _FORMS) from error
        yield Query(cells[0], "", (Label(doc, grade=grade, source=place),), source=place)


def _separator(text: str) -> str:
    """The separator that stands before the last column of most lines. Blanks count as tabs."""
    lines = [line for line in text[:10_000].split("\n") if line.strip() and line[0] != "#"]
    for separator in SEPARATORS:
        if sum(line.count(separator) >= 2 for line in lines) * 2 > len(lines):
            return separator
    return "\t"
