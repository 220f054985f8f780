"""Plain query logs: JSON records, a table, or one query a line."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.fields import Fields, as_mapping, as_number, as_text, wrong
from rbot_retrieval.formats.hits import parse_hit
from rbot_retrieval.formats.tables import Header, find_header, read_table
from rbot_retrieval.formats.text import read_lines, suffix_of
from rbot_retrieval.system.digests import digest
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.lines import seconds_since_1970
from rbot_retrieval.traces.model import Trace

ROW = Fields(
    query="query query_text question q search_query search_term search text queries keyword",
    id="trace_id request_id",
    time="time timestamp ts datetime created_at date",
    seconds="seconds latency_s latency_seconds duration_s duration_seconds",
    milliseconds="latency_ms duration_ms took_ms elapsed_ms response_time_ms took ms",
    unitless="latency duration",
    results="hits results doc_ids documents",
    found="num_results result_count results_count n_results total_hits hit_count found",
    count="count frequency searches",
    error="error",
    filters="filters",
    segments="segments",
    segment="segment",
    locale="locale language lang",
    route="route endpoint",
)

_MOST_REPEATS = 10_000_000
_HEAD = 30
_BATCH = 2000
_NO_ERROR = ("false", "0", "no", "none")
_NO_VALUE = ("-", "n/a", "na", "nan", "none", "null", "\\n")
"""How servers, data frames and database exports write an empty cell."""


class Log:
    """Turns rows into traces.

    A row with no id gets one from all the rows so far, so that a log that has grown keeps its
    ids, and the same query in another log does not.
    """

    def __init__(self) -> None:
        self._history = ""
        self.unasked = 0
        """Rows without a query."""
        self.unitless = False
        """Whether a row gave a latency with no unit, which is left out."""

    def traces(self, row: object) -> Iterator[Trace]:
        """None for a row without a query, and several for one with a count."""
        record = {"query": row} if isinstance(row, str) else as_mapping(row, "a row")
        known = {
            field: value
            for field, value in ROW.split(record)[0].items()
            if field == "query" or not (isinstance(value, str) and value.lower() in _NO_VALUE)
        }
        query = as_text(known.get("query", ""), "the query").strip()
        if not query:
            self.unasked += 1
            return
        self.unitless |= "unitless" in known
        time = seconds_since_1970(known.get("time"))
        self._history = digest(f"{self._history} {time} {query}", 20)
        trace_id = digest(f"{known['id']} {query}", 20) if "id" in known else self._history
        listed = isinstance(known.get("results"), list)
        error = known.get("error", "none")
        fields: dict[str, Any] = {
            "seconds": _seconds(known),
            "hits": tuple(map(parse_hit, known["results"])) if listed else None,
            "found": None if listed else _found(known),
            "segments": _segments(known),
            "filters": known["filters"] if isinstance(known.get("filters"), dict) else {},
            "error": None if str(error).lower() in _NO_ERROR else "error",
        }
        count = _whole(known.get("count", 1), "the count")
        if count > _MOST_REPEATS:
            raise wrong("the count", f"at most {_MOST_REPEATS:,}", count)
        for repeat in range(count):
            yield Trace(f"{trace_id}-{repeat}" if repeat else trace_id, query, time, **fields)


def text_rows(path: Path, name: str) -> Iterator[tuple[int, object]]:
    """The rows of a table with a header, or else each line as a query."""
    lines = read_lines(path, name)
    head = list(islice(lines, _HEAD))
    header = find_header("\n".join(line for _, line in head), ROW, "query")
    is_table = suffix_of(name) in (".csv", ".tsv")
    known = 0 if header is None else sum(bool(ROW.field_of(cell)) for cell in header.columns)
    if header is not None and (is_table or (known > 1 and header.separator != " ")):
        yield from _table(chain(head[header.line :], lines), name, header)
    elif head and (is_table or all("\t" in line.strip() for _, line in head)):
        raise RbotError(
            "no header names the column of the queries.",
            path=name,
            fix="Add a header such as `time,query,latency_ms`. "
            "For one query a line, give the file the suffix `.txt`.",
        )
    else:
        yield from (pair for pair in chain(head, lines) if not pair[1].startswith("# "))


def _table(
    lines: Iterator[tuple[int, str]], name: str, header: Header
) -> Iterator[tuple[int, object]]:
    """The table in batches of whole rows, so that a large one is never all in memory."""
    if len(header.columns) == 1:
        # With one column, a comma is part of the query.
        header = Header(header.line, "\t", header.columns)
    below = Header(0, header.separator, header.columns)
    while batch := list(islice(lines, _BATCH)):
        quotes = sum(line.count('"') for _, line in batch)
        for pair in islice(lines, _BATCH if quotes % 2 else 0):
            batch.append(pair)
            if (quotes := quotes + pair[1].count('"')) % 2 == 0:
                break
        try:
            for line, cells in read_table("\n".join(line for _, line in batch), name, below):
                yield batch[line - 1][0], cells
        except RbotError as error:
            error.line = batch[(error.line or 1) - 1][0]
            raise


def _seconds(known: Mapping[str, Any]) -> float | None:
    for field, per_second in (("seconds", 1), ("milliseconds", 1000)):
        if field in known:
            return as_number(known[field], "the latency") / per_second
    return None


def _found(known: Mapping[str, Any]) -> int | None:
    value = known.get("found", known.get("results"))
    return None if value is None else _whole(value, "the number of results")


def _whole(value: object, what: str) -> int:
    number = as_number(value, what)
    if number < 0 or not number.is_integer():
        raise wrong(what, "a whole number", value)
    return int(number)


def _segments(known: Mapping[str, Any]) -> dict[str, str]:
    named = {name: known[name] for name in ("segment", "locale", "route") if name in known}
    given = {**named, **as_mapping(known.get("segments", {}), "`segments`")}
    return {name: str(value) for name, value in given.items() if value is not None}
