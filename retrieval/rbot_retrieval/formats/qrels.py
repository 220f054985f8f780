"""Labels without a header: the qrels of TREC, BEIR and SMART."""

from __future__ import annotations

import re
from collections.abc import Iterator

from rbot_retrieval.formats.entries import unpadded
from rbot_retrieval.formats.fields import error_at
from rbot_retrieval.formats.records import as_grade
from rbot_retrieval.formats.tables import SEPARATORS, read_rows
from rbot_retrieval.model.documents import Place
from rbot_retrieval.model.suite import Label, Query

_FORMS = (
    "Qrels have one line a label: `QUERY 0 DOCUMENT GRADE` (TREC) or `QUERY DOCUMENT GRADE` "
    "(BEIR), with tabs between the columns if an id holds a space."
)
_PADDING = re.compile(r"0 0(?:\.0+)?")
_ITERATION = re.compile(r"Q?\d+(\.\d+)?")


def headless_rows(text: str, name: str) -> Iterator[Query]:
    """TREC qrels, and BEIR's without their header: one document label a line."""
    rows = read_rows(text, name, _separator(text))
    words = [" ".join(cells).split() for _, cells in rows]
    trec_like = sum(len(row) >= 4 and bool(_ITERATION.fullmatch(row[1])) for row in words)
    pairs = all(len(cells) == 2 for _, cells in rows) and all(len(row) == 2 for row in words)
    # SMART's collections list a query and a document, and pad the line with zeros.
    is_padded = all(len(row) == 4 and _PADDING.fullmatch(" ".join(row[2:])) for row in words)
    if not is_padded and trec_like == len(rows) and _is_swapped(words):
        problem = "its second column looks like the documents, and its third does not."
        raise error_at(Place(name, rows[0][0]), problem, _FORMS)
    width = 4 if is_padded or trec_like * 2 > len(rows) else 2 if pairs else 3
    for (line, written), split in zip(rows, words, strict=True):
        place = Place(name, line)
        cells = split if len(split) == width else [cell for cell in written if cell]
        if len(cells) != width:
            problem = f"the line has {len(split)} columns, where {width} are expected."
            raise error_at(place, problem, _FORMS)
        try:
            doc, grade = (cells[1], 1.0) if pairs or is_padded else (cells[-2], as_grade(cells[-1]))
        except ValueError as error:
            raise error_at(place, f"{error}.", _FORMS) from error
        yield Query(
            unpadded(cells[0]) if is_padded else cells[0],
            "",
            (Label(doc, grade=grade, source=place),),
            source=place,
        )


def _is_swapped(rows: list[list[str]]) -> bool:
    sample = rows[:1000]
    return len({row[2] for row in sample}) * 10 < len({row[1] for row in sample})


def _separator(text: str) -> str:
    """The separator that stands before the last column of most lines. Blanks count as tabs."""
    lines = [line for line in text[:10_000].split("\n") if line.strip() and line[0] != "#"]
    for separator in SEPARATORS:
        if sum(line.count(separator) >= 2 for line in lines) * 2 > len(lines):
            return separator
    return "\t"
