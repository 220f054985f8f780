"""The traces in a file of any known format, as a stream."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.jsonlines import JSON_SUFFIXES
from rbot_retrieval.formats.text import suffix_of
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.lines import VERSION, VERSION_KEY, trace_of
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.otel import Assembly, is_otel
from rbot_retrieval.traces.querylog import Log, text_rows
from rbot_retrieval.traces.records import SkippedLines, holds_records, json_records


def read_traces(path: Path, name: str, skipped: SkippedLines) -> Iterator[Trace]:
    """rbot's traces, OpenTelemetry spans or a query log. What is left out is added to `skipped`."""
    is_json = suffix_of(name) in JSON_SUFFIXES or holds_records(path, name)
    spans, log = Assembly(), Log()
    for line, record in json_records(path, name, skipped) if is_json else text_rows(path, name):
        try:
            if isinstance(record, dict) and VERSION_KEY in record:
                _check_version(record[VERSION_KEY], name, line)
                yield trace_of(record)
            elif isinstance(record, dict) and is_otel(record):
                yield from spans.add(record)
            else:
                yield from log.traces(record)
        except ValueError as error:
            raise RbotError(f"{error}.", path=name, line=line) from error
    yield from spans.finish()
    _warn(name, spans, log, skipped)


def _warn(name: str, spans: Assembly, log: Log, skipped: SkippedLines) -> None:
    if log.unasked:
        skipped.add(log.unasked, f"{name}: rows without a `query` were skipped: {log.unasked}.")
    if spans.unasked:
        skipped.add(
            spans.unasked,
            f"{name}: traces without `input.value` were skipped: {spans.unasked}. "
            "It may be hidden, or cut off by OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
        )
    if log.unitless:
        skipped.add(0, f"{name}: the latency has no unit. Name it `latency_ms` or `seconds`.")
    if spans.incomplete:
        skipped.add(
            0,
            f"{name}: spans that lost their first documents are read without results: "
            f"{spans.incomplete}. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
        )


def _check_version(version: Any, name: str, line: int) -> None:
    if not isinstance(version, int):
        raise ValueError(f"`{VERSION_KEY}` must be the format's version number")
    if version > VERSION:
        problem = f"has trace format {version}, and this rbot reads up to {VERSION}."
        raise RbotError(problem, path=name, line=line, fix="Upgrade rbot.")
