"""Labels in a file of their own: TREC, BEIR, tables, JSON and retrieval-eval's judgments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from rbot_retrieval.formats.fields import error_at, located
from rbot_retrieval.formats.jsonlines import holds_json, read_json
from rbot_retrieval.formats.readers import recognised_rows
from rbot_retrieval.formats.records import QUERY, ROW, as_grade, parse_row, with_blank_grade
from rbot_retrieval.formats.tables import SEPARATORS, Header, find_header, read_rows, read_table
from rbot_retrieval.formats.text import read_text
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Label, Query

_FORMS = (
    "Qrels have one line a label: `QUERY 0 DOCUMENT GRADE` (TREC) or `QUERY DOCUMENT GRADE` "
    "(BEIR), with tabs between the columns if an id holds a space."
)
_ITERATION = re.compile(r"Q?\d+(\.\d+)?")


def label_rows(path: Path, name: str) -> Iterator[Query]:
    """Each row as written: a query, often without its text, and the labels that the row gives."""
    if (rows := recognised_rows(path, name)) is not None:
        yield from rows
        return
    if holds_json(path, name):
        for line, record in read_json(path, name):
            yield from _from_json(record, Place(name, line))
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


def _from_json(record: object, place: Place) -> Iterator[Query]:
    if isinstance(record, dict) and QUERY.keys(record).keys().isdisjoint(("id", "text")):
        wrapped = next(iter(record.values())) if len(record) == 1 else None
        if wrapped is not None and QUERY.keys(record).keys() & {"labels", "relevant"}:
            for inner in wrapped if isinstance(wrapped, list) else [wrapped]:
                yield from _from_json(inner, Place(place.path))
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
