"""Edits to CSV, TSV and qrels. A row that does not change keeps its bytes."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Sequence

from rbot.labels.files.rows import Changes, Row, edited_rows, new_rows, only_texts
from rbot_retrieval.formats.qrels import headless_rows
from rbot_retrieval.formats.records import ROW, label_record
from rbot_retrieval.formats.tables import Header, read_table
from rbot_retrieval.model.suite import Label

QRELS_HEADER = Header(1, "\t", ("query_id", "doc", "grade"))


def edit_table(text: str, name: str, header: Header, changes: Changes) -> str:
    """Columns are added at the right where a label needs them."""
    lines, table = text.split("\n"), list(read_table(text, name, header))
    blank = dict.fromkeys(filter(None, header.columns), "")
    rows: list[Row] = [blank | cells for _, cells in table]
    flags = only_texts(rows, changes)
    edited = [edited_rows(r, changes, only_text=f) for r, f in zip(rows, flags, strict=True)]
    edited[-1] += [row for q in changes.take_the_rest() for row in new_rows(q, rows[-1], changes)]
    keys = dict.fromkeys(key for new in edited for row in new for key in row)
    more = [key for key in keys if key not in header.columns]
    columns, separator = [*header.columns, *more], header.separator
    if any(ROW.field_of(key) == "grade" for key in more):
        # Once there is a column of grades, no label may leave it empty.
        grade = next(key for key in more if ROW.field_of(key) == "grade")
        edited = [[{grade: 1} | row for row in new] for new in edited]
    for (line, cells), row, new in reversed(list(zip(table, rows, edited, strict=True))):
        end = _last_line(lines, line, separator, list(cells.values()))
        if new == [row]:
            lines[end - 1] += separator * len(more)
        else:
            lines[line - 1 : end] = [_line(each, row, columns, separator) for each in new]
    lines[header.line - 1] += "".join(separator + key for key in more)
    return "\n".join(lines)


def _last_line(lines: list[str], first: int, separator: str, cells: Sequence[str]) -> int:
    if not lines[first - 1].count('"') % 2 and not any("\n" in cell for cell in cells):
        return first
    rest = (f"{lines[at]}\n" for at in range(first - 1, len(lines)))
    reader = csv.reader(rest, delimiter=separator, skipinitialspace=True)
    same = [cell.strip() for cell in next(reader) if cell.strip()] == cells
    return first + (reader.line_num - 1 if same else sum(cell.count("\n") for cell in cells))


def _line(row: Row, old: Row, columns: Sequence[str], separator: str) -> str:
    buffer = io.StringIO()
    cells = [_cell(column, row.get(column, ""), old.get(column, "")) for column in columns]
    csv.writer(buffer, delimiter=separator, lineterminator="\n").writerow(cells)
    return buffer.getvalue().removesuffix("\n")


def _cell(column: str, value: object, old: str) -> str:
    if isinstance(value, list) and not old.startswith("["):
        plain = all(isinstance(item, str) and not re.search(r"[;|,\n]", item) for item in value)
        if plain:
            return next((mark for mark in ";|," if mark in old), ";").join(value)
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    text = str(value)
    # A spreadsheet would run this as a formula. The reader trims the space again.
    is_formula = ROW.field_of(column) != "grade" and text != old and text[:1] in tuple("=+-@")
    return f" {text}" if is_formula else text


def is_plain(label: Label) -> bool:
    """Whether a line of qrels can say what a label points at."""
    return label_record(label).keys().isdisjoint(("quote", "chunk_id", "text_hash", "pin"))


def edit_qrels(text: str, name: str, changes: Changes) -> str:
    """Rename, remove and add document labels, in the form that the lines have."""
    lines: list[str | None] = [*text.removesuffix("\n").split("\n")]
    like = "q 0 d 1"
    for row in headless_rows(text, name):
        at = ((row.source and row.source.line) or 1) - 1
        like = lines[at] or like
        if (query := changes.concerns(row.id)) is None:
            continue
        edit, added = changes.edit_of(query, row.labels[0]), changes.take_additions(query)
        own = [like] if edit is None else [_qrel(like, row.id, edit.new)] if edit.new else []
        lines[at] = "\n".join([*own, *(_qrel(like, row.id, label) for label in added)]) or None
    lines += [_qrel(like, q.id, label) for q in changes.take_the_rest() for label in q.labels]
    return "".join(f"{line}\n" for line in lines if line is not None)


def _qrel(like: str, query: str, label: Label) -> str:
    separator = next(
        (mark for mark in "\t,;|" if like.count(mark) >= 2), "\t" * ("\t" in like) or " "
    )
    old = [cell for cell in like.split(separator) if cell.strip()]
    cells = [query, *old[1:-2][:1], label.doc or "", f"{label.grade:g}"][: max(len(old), 2)]
    spaced = separator == " " and any(" " in cell for cell in cells)
    return ("\t" if spaced else separator).join(cells)


def qrels_as_table(text: str, name: str) -> str:
    """TREC qrels under a header, so that columns can be added. Comments stay."""
    lines = text.split("\n")
    for row in headless_rows(text, name):
        cells = {"query_id": row.id, "doc": row.labels[0].doc, "grade": f"{row.labels[0].grade:g}"}
        at = ((row.source and row.source.line) or 1) - 1
        lines[at] = _line(cells, cells, QRELS_HEADER.columns, "\t")
    return "\n".join(["\t".join(QRELS_HEADER.columns), *lines])
