"""The traces in a file of any known format, which a running program may still be writing."""

from __future__ import annotations

import codecs
import json
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from rbot_retrieval.formats.jsonlines import JSON_SUFFIXES, parse_json, read_json
from rbot_retrieval.formats.text import read_lines, suffix_of
from rbot_retrieval.system import limits
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.traces.lines import VERSION, VERSION_KEY, trace_of
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.otel import Assembly, is_otel
from rbot_retrieval.traces.querylog import Log, text_rows

_MOST_WARNINGS = 10
_MOST_DAMAGED = 0.01

Lines = Iterator[tuple[int, str]]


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
            f"{name}: traces without a query were skipped: {spans.unasked}. It is read from "
            "`gen_ai.retrieval.query.text`, which is opt-in, or from `input.value`. "
            "It may be hidden, or cut off by OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
        )
    if log.unitless:
        skipped.add(0, f"{name}: the latency has no unit. Name it `latency_ms` or `seconds`.")
    if spans.incomplete:
        skipped.add(
            0,
            f"{name}: spans whose documents were cut short are read without results: "
            f"{spans.incomplete}. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, or "
            "OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT.",
        )


def _check_version(version: Any, name: str, line: int) -> None:
    if not isinstance(version, int):
        raise ValueError(f"`{VERSION_KEY}` must be the format's version number")
    if version > VERSION:
        problem = f"has trace format {version}, and this rbot reads up to {VERSION}."
        raise RbotError(problem, path=name, line=line, fix="Upgrade rbot.")


@dataclass(slots=True)
class SkippedLines:
    """What was left out while reading. Warnings never quote a query."""

    lines: int = 0
    warnings: list[str] = field(default_factory=list)

    def add(self, lines: int, warning: str) -> None:
        self.lines += lines
        if len(self.warnings) < _MOST_WARNINGS:
            self.warnings.append(warning)


def json_records(
    path: Path, name: str, skipped: SkippedLines
) -> Generator[tuple[int, Any], None, None]:
    """Each record with its line. All but one big array are streamed.

    A torn last record is skipped and counted. So are others, up to one in a hundred, as joining
    torn files leaves them; beyond that the first is an error.
    """
    lines: Lines = (pair for pair in _lines(path, name) if not pair[1].startswith(("#", "//")))
    first = next(lines, None)
    if first is None:
        return
    if first[1].lstrip().startswith("["):
        yield from read_json(path, name)
        return
    lines = chain([first], lines)
    total = damaged = 0
    earliest = latest = None
    for number, text in _indented(lines, name) if first[1].strip() == "{" else lines:
        total += 1
        try:
            record, latest = _parse(text, name, number), None
        except RbotError as error:
            damaged += 1
            earliest, latest = earliest or error, error
        else:
            yield number, record
    if earliest is None:
        return
    if damaged - (latest is not None) > _MOST_DAMAGED * total:
        raise earliest
    what = "a torn line" if damaged == 1 else f"{damaged} torn lines, of which this is the first"
    skipped.add(damaged, f"{name}:{earliest.line}: skipped {what}.")


def _parse(text: str, name: str, number: int) -> Any:
    # Most lines need none of the slower parser's checks: depth, lone surrogates, a last comma.
    if text.startswith('{"rbot_trace"') and "\\ud" not in text and '"filters"' not in text:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            pass
    return parse_json(text, name, number)


def _indented(lines: Lines, name: str) -> Lines:
    """Objects that each span several lines, as OpenTelemetry's console exporter prints them."""
    start, size = 0, 0
    pending: list[str] = []
    for number, line in lines:
        if line == "{" and pending and pending[-1] == "}":
            yield start, "\n".join(pending)
            pending, size = [], 0
        start = start if pending else number
        pending.append(line.rstrip())
        if (size := size + len(line)) > limits.MAX_WHOLE_FILE_BYTES:
            limit = limits.size_text(limits.MAX_WHOLE_FILE_BYTES)
            problem = f"the record is larger than the limit of {limit}."
            raise RbotError(problem, path=name, line=start, fix="Write one record a line.")
    yield start, "\n".join(pending)


def _lines(path: Path, name: str) -> Lines:
    if not _ends_inside_a_character(path):
        yield from read_lines(path, name)
        return
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        numbered = enumerate(iter(lambda: stream.readline(limits.MAX_LINE_CHARS), ""), 1)
        yield from ((number, line.rstrip("\n")) for number, line in numbered if line.strip())


def _ends_inside_a_character(path: Path) -> bool:
    """Whether UTF-8 JSON was cut off mid-character, which would pass for another encoding."""
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        if not stream.read(5).removeprefix(codecs.BOM_UTF8).startswith((b'{"', b"{\n", b"{\r")):
            return False
        stream.seek(max(0, path.stat().st_size - 3))
        decoder = codecs.getincrementaldecoder("utf-8")("ignore")
        decoder.decode(stream.read(3))
    return bool(decoder.getstate()[0])


def holds_records(path: Path, name: str) -> bool:
    """Whether the file begins as JSON does, even if its first record is torn."""
    lines = (line for _, line in _lines(path, name) if not line.startswith(("#", "//")))
    start = "".join(next(lines, "{").split(maxsplit=2)[:2])
    return start in ("{", "[") or start.startswith(('{"', "[{", '["', "[]", "{}"))
