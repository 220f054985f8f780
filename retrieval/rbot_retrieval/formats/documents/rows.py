"""Tables with a document in each row: CSV, TSV, xlsx and Parquet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any

from rbot_retrieval.formats.column_names import are_tests, id_column
from rbot_retrieval.formats.corpus import CorpusFile, parse_document
from rbot_retrieval.formats.document_records import RECORD, part_ids
from rbot_retrieval.formats.documents.extraction import (
    installed,
    reading,
    require_unpackable,
    unreadable,
)
from rbot_retrieval.formats.fields import error_at, located
from rbot_retrieval.formats.tables import SEPARATORS, find_header
from rbot_retrieval.formats.text import is_fence, read_text, suffix_of
from rbot_retrieval.formats.workbooks import open_parquet, open_xlsx
from rbot_retrieval.model.documents import Document, Place
from rbot_retrieval.system import limits

_Row = tuple[int, Sequence[Any]]
"""A row's line, or its number in the sheet, and its cells."""
_HEADER_WITHIN = 30


def read_csv(file: CorpusFile) -> list[Document]:
    text = read_text(file.path, file.name)
    return _documents(_csv_rows(text, _separator(text, file), file), file, file.id)


def read_xlsx(file: CorpusFile) -> list[Document]:
    installed("openpyxl", file)
    documents: list[Document] = []
    with reading(file), open_xlsx(file.path) as book:
        for at, sheet in enumerate(each for each in book if each.is_visible):
            rows = _within_limit(enumerate(sheet.rows, 1), file)
            documents += _documents(rows, file, f"{file.id}:{sheet.title}" if at else file.id)
    return documents


def read_parquet(file: CorpusFile) -> list[Document]:
    installed("pyarrow", file)
    with reading(file):
        with file.path.open("rb") as stream:
            if stream.read(4) == b"PARE":
                raise unreadable("encrypted", file)
        with open_parquet(file.path) as table:
            require_unpackable(table.unpacked_bytes, file)
            rows = enumerate((list(record.values()) for record in table.records), 1)
            header = 0, table.columns
            return _below(header, _filled(_within_limit(rows, file)), file, file.id)


def _separator(text: str, file: CorpusFile) -> str:
    header = find_header(text, RECORD, "text")
    if header is not None and header.separator in SEPARATORS:
        return header.separator
    if suffix_of(file.name) == ".tsv":
        return "\t"
    lines = text.split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN]
    # Prose holds commas too, but only the separator is on nearly every line.
    return max(",;\t|", key=lambda each: sum(each in line for line in lines))


def _csv_rows(text: str, separator: str, file: CorpusFile) -> list[_Row]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARS))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[_Row] = []
    line = 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        # Programs write TSV with no quoting at all, so a quote there may be plain text.
        if separator == "\t":
            return [(n, each.split("\t")) for n, each in enumerate(text.split("\n"), 1)]
        problem = "a quoted cell is not closed, or text follows its closing quote."
        fix = 'Write a quote inside a quoted cell as "".'
        raise error_at(Place(file.name, line), problem, fix) from error
    return rows[:-1] if rows and is_fence(separator.join(rows[-1][1])) else rows


def _within_limit(rows: Iterable[_Row], file: CorpusFile) -> Iterator[_Row]:
    """A text that is stored once may stand in every row, so the archive's size says too little."""
    size, limit = 0, 0
    for row in rows:
        size += 1 + sum(len(cell) if isinstance(cell, str) else 1 for cell in row[1])
        if size > limit:
            limit = require_unpackable(size, file)
        yield row


def _filled(rows: Iterable[_Row]) -> Iterator[_Row]:
    plain = ((line, [_plain(cell) for cell in cells]) for line, cells in rows)
    return (row for row in plain if any(cell is not None for cell in row[1]))


def _plain(cell: Any) -> Any:
    """A cell as JSON could hold it, or None if it is empty, binary or an embedding."""
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return cell.date().isoformat()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, list | tuple):
        return None if cell and isinstance(cell[0], float) else [_plain(each) for each in cell]
    if isinstance(cell, dict):
        return {str(key): _plain(value) for key, value in cell.items()}
    if cell is None or isinstance(cell, bytes) or cell != cell:
        return None
    return cell if isinstance(cell, int | float) else str(cell)


def _documents(rows: Iterable[_Row], file: CorpusFile, prefix: str) -> list[Document]:
    """The header is the first early row that names a text column, or else the first full one."""
    filled = _filled(rows)
    if not (early := list(islice(filled, _HEADER_WITHIN))):
        return []
    widths = [sum(cell is not None for cell in cells) for _, cells in early]
    at = next(at for at, width in enumerate(widths) if 2 * width > max(widths))
    at = next((n for n in range(at + 1) if "text" in _fields(early[n][1])), at)
    line, cells = early[at]
    if "text" not in _fields(cells) and str(cells[0]).isdigit():
        if max(widths) != 2:
            fix = "Add a row that names the columns, such as `id`, `title` and `text`."
            raise error_at(Place(file.name, line), "the table has no header.", fix)
        return _below((0, ["id", "text"]), chain(early, filled), file, prefix)
    return _below(early[at], chain(early[at + 1 :], filled), file, prefix)


def _fields(cells: Sequence[Any]) -> list[str | None]:
    return [RECORD.field_of(str(cell)) for cell in cells]


def _below(header: _Row, rows: Iterable[_Row], file: CorpusFile, prefix: str) -> list[Document]:
    names = [str(cell or f"column {at}") for at, cell in enumerate(header[1], 1)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        place = Place(file.name, header[0] or None)
        raise error_at(place, f"two columns are called `{twice}`.", "Rename or remove one.")
    fields = _fields(names)
    # The header comes again where files were joined.
    rows = [row for row in rows if row[1] != header[1]]
    named = [dict(zip(names, cells, strict=False)) for _, cells in rows]
    stand_in = None if "id" in fields else id_column(named)
    ids = {str(row[key]) for row in named if (key := RECORD.keys(row).get("id"))}
    ids_differ = len(ids) == len(rows)
    parts = part_ids(named, file.name) if file.by_type and not ids_differ else None
    if not file.by_type and are_tests(names):
        file.warn(
            f"{file.name} looks like a test set, and each of its rows is a document that labels "
            "and searches find. If it is one, add it to `exclude`."
        )
    documents = []
    for number, (line, cells) in enumerate(rows, 1):
        place = Place(file.name, line)
        if any(cell is not None for cell in cells[len(names) :]):
            problem = f"the row has {len(cells)} cells, and the header has {len(names)}."
            raise error_at(place, problem, "Name every column, and quote cells with a separator.")
        record: dict[str, Any] = dict.fromkeys(names) | dict(zip(names, cells, strict=False))
        if "text" not in fields:
            lines = (f"{name}: {cell}" for name, cell in record.items() if cell is not None)
            record["text"] = "\n".join(lines)
        own = RECORD.keys(record).get("id")
        # The tables of a folder were not written to share one set of ids.
        if parts:
            record["id"] = parts[number - 1]
        elif stand_in:
            record["id"] = record[stand_in] if file.by_type else f"{prefix}:{record[stand_in]}"
        elif "id" not in fields or not file.by_type:
            name = number if own is None or not ids_differ else record[own]
            record = {key: cell for key, cell in record.items() if RECORD.field_of(key) != "id"}
            record["id"] = f"{prefix}:{name}"
        record = {_apart(key, cell): cell for key, cell in record.items()}
        with located(place):
            documents.append(parse_document(record, place))
    return documents


def _apart(name: str, cell: object) -> str:
    """A column called `metadata` that holds plain values is one field of the metadata."""
    is_plain = RECORD.field_of(name) == "metadata" and not isinstance(cell, dict | None)
    return f"{name} column" if is_plain else name
