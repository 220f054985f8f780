"""The trace format: one JSON object a line. Each has the version, as files get joined and split."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, get_args

from rbot_retrieval.model.runs import Hit, Role, StageRecord
from rbot_retrieval.system.dates import parse_time
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.results import finite

VERSION = 1
VERSION_KEY = "rbot_trace"
ROLES: tuple[Role, ...] = get_args(Role)

_HIT_KEYS = Hit._fields
_NUMBER = (int, float)
_YEAR_3000 = 32_503_680_000
_encode = json.JSONEncoder(separators=(",", ":"), default=str, check_circular=False).encode


def line_of(trace: Trace) -> bytes:
    """The trace as one line of ASCII, without the fields that hold nothing."""
    record = {
        VERSION_KEY: VERSION,
        "id": trace.id,
        "time": None if trace.time is None else iso_time(trace.time, "milliseconds"),
        "query": trace.query,
        "seconds": _rounded(trace.seconds),
        "error": trace.error,
        "segments": dict(trace.segments) or None,
        "filters": dict(trace.filters) or None,
        "found": trace.found,
        "output": trace.output,
        "hits": None if trace.output or trace.hits is None else _hit_records(trace.hits),
        "stages": [_stage_record(stage) for stage in trace.stages] or None,
    }
    return _encode(_present(record)).encode("ascii") + b"\n"


def trace_of(record: Mapping[str, Any]) -> Trace:
    """The trace in a line of this version. A `ValueError` says what is wrong with it."""
    if not (record.get("id") and _typed(record, "query", str) is not None):
        raise ValueError("a trace needs an `id` and a `query`")
    stages = tuple([_stage(stage) for stage in _typed(record, "stages", list) or ()])
    output = _typed(record, "output", str)
    hits = None if record.get("hits") is None else _hits(record)
    if output is not None:
        hits = next((stage.hits for stage in stages if stage.name == output), None)
        if hits is None:
            raise ValueError("`output` names no stage")
    segments = _typed(record, "segments", dict) or {}
    return Trace(
        id=str(record["id"]),
        query=record["query"],
        time=seconds_since_1970(record.get("time")),
        seconds=finite(_typed(record, "seconds", _NUMBER)),
        hits=hits,
        output=output,
        found=_typed(record, "found", int),
        stages=stages,
        segments={key: str(value) for key, value in segments.items()},
        filters=_typed(record, "filters", dict) or {},
        error=_typed(record, "error", str),
    )


def iso_time(time: float, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec=precision).replace("+00:00", "Z")


def seconds_since_1970(value: object) -> float | None:
    """From a date and time (by default UTC), or Unix time in any unit down to nanoseconds."""
    if value is None or value == "":
        return None
    text = str(value).strip()
    advice = f"write the time {text[:40]!r} as 2025-01-31T14:00:00Z, or as Unix time"
    time = finite(text)
    if time is None or len(text) == 8:
        try:
            time = parse_time(text).timestamp()
        except ValueError as error:
            raise ValueError(f"{advice}: it {error}") from None
    else:
        while time >= _YEAR_3000:
            time /= 1000
    # A small number is a spreadsheet's day count or a duration, and no moment in 1970.
    if not 1e8 <= time < _YEAR_3000:
        raise ValueError(advice)
    return time


def _rounded(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 6)


def _present(record: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in record.items() if value is not None}


def _hit_records(hits: tuple[Hit, ...]) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in zip(_HIT_KEYS, hit, strict=True) if value is not None}
        for hit in hits
    ]


def _stage_record(stage: StageRecord) -> dict[str, Any]:
    return _present(
        {
            "name": stage.name,
            "role": stage.role,
            "inputs": stage.inputs or None,
            "seconds": _rounded(stage.seconds),
            "query": stage.query,
            "lane": stage.lane,
            "error": stage.error,
            "hits": _hit_records(stage.hits) or None,
        }
    )


def _typed(record: Mapping[str, Any], key: str, kind: type | tuple[type, ...]) -> Any:
    value = record.get(key)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"`{key}` cannot be a {type(value).__name__}")
    return value


def _stage(record: object) -> StageRecord:
    if not isinstance(record, dict) or not _typed(record, "name", str):
        raise ValueError("a stage needs a `name`")
    role = record.get("role", "source")
    if role not in ROLES:
        raise ValueError(f"a stage's `role` is one of {', '.join(ROLES)}")
    return StageRecord(
        name=record["name"],
        role=role,
        hits=_hits(record),
        inputs=tuple(map(str, _typed(record, "inputs", list) or ())),
        seconds=finite(_typed(record, "seconds", _NUMBER)),
        query=_typed(record, "query", str),
        lane=_typed(record, "lane", str),
        error=_typed(record, "error", str),
    )


def _hits(record: Mapping[str, Any]) -> tuple[Hit, ...]:
    try:
        return tuple([_hit(hit) for hit in _typed(record, "hits", list) or ()])
    except (TypeError, AttributeError, OverflowError):
        raise ValueError("a hit is an object with an `id`, a `doc` or a `text`") from None


def _hit(record: dict[str, Any]) -> Hit:
    get = record.get
    doc, start, id = get("doc"), get("start"), get("id")
    text, digest, length = get("text"), get("digest"), get("length")
    return Hit(
        None if doc is None else str(doc),
        None if start is None else int(start),
        None if start is None else int(get("end", "")),
        finite(get("score")),
        None if id is None else str(id),
        None if text is None else str(text),
        None,
        None if digest is None else str(digest),
        None if length is None else int(length),
    )
