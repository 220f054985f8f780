"""OpenTelemetry spans, with `gen_ai` or OpenInference attributes, in OTLP JSON or console form."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from rbot_retrieval.model.runs import Hit
from rbot_retrieval.system.digests import digest
from rbot_retrieval.traces.lines import seconds_since_1970
from rbot_retrieval.traces.model import Trace
from rbot_retrieval.traces.results import MAX_HITS, hit_of
from rbot_retrieval.traces.spans import MAX_SPANS, TracedRequest, TraceSpan, traces_of

# Exporters write the spans of one trace close together, but in no set order.
_MOST_OPEN = 5000
_DOCUMENT = re.compile(
    r"(retrieval\.|reranker\.input_|reranker\.output_)documents\.(\d+)\.document\.(\w+)"
)
_SEGMENTS = {
    "service.name": "service",
    "deployment.environment": "environment",
    "deployment.environment.name": "environment",
    "http.route": "route",
}
_GEN_AI_DOCUMENTS = "gen_ai.retrieval.documents"
_QUERIES = ("gen_ai.retrieval.query.text", "reranker.query", "input.value")
_HIDDEN = "__REDACTED__"
_QUERY_KEYS = ("query", "query_str", "str_or_query_bundle", "query_bundle", "question", "input")

Record = Mapping[str, Any]


def is_otel(record: Record) -> bool:
    return (
        "resourceSpans" in record
        or "resource_spans" in record
        or ("attributes" in record and ("context" in record or "traceId" in record))
    )


@dataclass(slots=True)
class _Open:
    spans: dict[str, TraceSpan] = field(default_factory=dict)
    parents: dict[str, str | None] = field(default_factory=dict)
    candidates: dict[str, tuple[Hit, ...]] = field(default_factory=dict)
    segments: dict[str, str] = field(default_factory=dict)


class Assembly:
    """Gathers spans into traces. Only retriever and reranker spans become stages."""

    def __init__(self) -> None:
        self._open: dict[str, _Open] = {}
        self.incomplete = 0
        """Spans whose documents the SDK cut short, at its limits on attributes."""
        self.unasked = 0
        """Traces with a retriever and no query."""

    def add(self, record: Record) -> Iterator[Trace]:
        """Take one record, and give the traces that have waited longest once too many wait."""
        try:
            for span, resource in _spans(record):
                self._add(span, resource)
        except (TypeError, AttributeError, KeyError, RecursionError):
            raise ValueError("this is not a span as OpenTelemetry writes it") from None
        while len(self._open) > _MOST_OPEN:
            yield from self._close(next(iter(self._open)))

    def finish(self) -> Iterator[Trace]:
        for trace_id in list(self._open):
            yield from self._close(trace_id)

    def _add(self, span: Record, resource: Record) -> None:
        context = span.get("context") or span
        trace_id, key = str(_get(context, "trace_id")), str(_get(context, "span_id"))
        trace = self._open.pop(trace_id) if trace_id in self._open else _Open()
        self._open[trace_id] = trace
        trace.parents[key] = _get(span, "parent_span_id") or span.get("parent_id") or None
        attributes = _attributes(span.get("attributes"))
        for source, name in _SEGMENTS.items():
            value = attributes.get(source, resource.get(source))
            if value is not None and not str(value).startswith("unknown_service"):
                trace.segments[name] = str(value)
        documents = _documents(attributes)
        kind = str(attributes.get("openinference.span.kind", "")).upper()
        reranks = kind == "RERANKER" or "reranker.output_" in documents
        is_gen_ai = attributes.get("gen_ai.operation.name") == "retrieval"
        if (
            not (reranks or kind == "RETRIEVER" or is_gen_ai or documents)
            or len(trace.spans) >= MAX_SPANS
        ):
            return
        start, end = (
            seconds_since_1970(_get(span, f"{edge}_time_unix_nano") or span.get(f"{edge}_time"))
            for edge in ("start", "end")
        )
        if start is None:
            raise ValueError("a span has no start time")
        status = span.get("status") or {}
        failed = str(status.get("code", status.get("status_code"))).endswith(("2", "ERROR"))
        hits = documents.get("reranker.output_" if reranks else "retrieval.", ())
        self.incomplete += hits is None
        if is_gen_ai and not documents:
            # Recording them is opt-in, so their absence is no empty result.
            hits = None
        elif hits == () and _GEN_AI_DOCUMENTS not in attributes:
            hits = (Hit(),) * min(_count(attributes.get("output.value")), MAX_HITS)
        trace.spans[key] = TraceSpan(
            key=key,
            parent=None,
            name=str(span.get("name") or kind.lower()),
            role="reranker" if reranks else None,
            start=start,
            end=end or start,
            asked=_query(next(filter(None, map(attributes.get, _QUERIES)), None)),
            hits=None if failed else hits,
            error="error" if failed else None,
        )
        if given := documents.get("reranker.input_"):
            trace.candidates[key] = given

    def _close(self, trace_id: str) -> list[Trace]:
        trace = self._open.pop(trace_id)
        for key, span in trace.spans.items():
            parent = trace.parents[key]
            for _ in trace.parents:
                if parent is None or parent in trace.spans:
                    break
                parent = trace.parents.get(parent)
            span.parent = parent if parent in trace.spans and parent != key else None
        spans = sorted(_unwrapped(trace.spans), key=lambda span: (span.end, -span.start))
        if not spans:
            return []
        first = spans[0]
        if first.key in trace.candidates:
            # No retriever was instrumented, but the reranker says what it was given.
            given = trace.candidates[str(first.key)]
            at = first.start
            spans.insert(
                0, TraceSpan("given", first.parent, "candidates", "source", at, at, hits=given)
            )
            spans[0].asked = first.asked
        request_id = digest(f"{trace_id} {first.key}", 20)
        traces = traces_of(
            TracedRequest(request_id, first.start, spans=spans, segments=trace.segments)
        )
        self.unasked += not traces
        return traces


def _unwrapped(spans: Mapping[str, TraceSpan]) -> list[TraceSpan]:
    """Without a retriever that only hands on another's hits, as `retrieve` does `_retrieve`'s."""
    kept = list(spans.values())
    for outer in [span for span in kept if span.role is None and span.hits]:
        inner = [span for span in kept if span.parent == outer.key]
        # LlamaIndex lists the documents on the outer span alone.
        unlisted = all(hit == Hit() for span in inner for hit in span.hits or ())
        if len(inner) == 1 and unlisted and not (inner[0].role or inner[0].error):
            inner[0].hits = outer.hits
    for outer in spans.values():
        inner = [span for span in kept if span.parent == outer.key]
        if outer.role is None and len(inner) == 1 and inner[0].hits == outer.hits:
            inner[0].parent, inner[0].asked = outer.parent, outer.asked or inner[0].asked
            kept.remove(outer)
    return kept


def _get(record: Record, name: str) -> Any:
    """A field in protobuf's spelling or in JSON's."""
    first, *rest = name.split("_")
    return record.get(first + "".join(map(str.title, rest)), record.get(name))


def _spans(record: Record) -> Iterator[tuple[Record, Record]]:
    """Each span with its resource's attributes."""
    groups = _get(record, "resource_spans")
    for group in [record] if groups is None else groups:
        resource = _attributes((group.get("resource") or {}).get("attributes"))
        if groups is None:
            yield record, resource
        for scope in _get(group, "scope_spans") or ():
            yield from ((span, resource) for span in scope.get("spans", ()))


def _attributes(written: Any) -> Record:
    if isinstance(written, dict):
        return written
    return {pair["key"]: _value(pair.get("value")) for pair in written or ()}


def _value(wrapped: Record | None) -> Any:
    """OTLP wraps each value in an object whose one key names its type."""
    if not wrapped:
        return None
    kind, value = next(iter(wrapped.items()))
    if kind.startswith("array"):
        return [_value(item) for item in value.get("values", ())]
    return _attributes(value.get("values")) if kind.startswith("kvlist") else value


def _documents(attributes: Record) -> dict[str, tuple[Hit, ...] | None]:
    """The lists of documents by OpenInference's prefix. One that was cut short is None."""
    if _GEN_AI_DOCUMENTS in attributes:
        listed = _decoded(attributes[_GEN_AI_DOCUMENTS], ("[",))
        if not isinstance(listed, list):
            return {"retrieval.": None}
        found = (_decoded(each) for each in listed[:MAX_HITS])
        return {"retrieval.": tuple(_hit(f) if isinstance(f, dict) else hit_of(f) for f in found)}
    lists: dict[str, dict[int, dict[str, Any]]] = {}
    for key, value in attributes.items():
        if match := _DOCUMENT.fullmatch(key):
            prefix, rank, name = match.groups()
            lists.setdefault(prefix, {}).setdefault(int(rank), {})[name] = value
    return {
        prefix: tuple(_hit(ranks[rank]) for rank in sorted(ranks)) if 0 in ranks else None
        for prefix, ranks in lists.items()
    }


def _count(output: Any) -> int:
    """How many results an output holds that is not listed as documents. A text is one."""
    output = _decoded(output, ("{", "["))
    if isinstance(output, dict):
        return max((len(value) for value in output.values() if isinstance(value, list)), default=1)
    return len(output) if isinstance(output, list) else output not in (None, "", _HIDDEN)


def _hit(fields: Record) -> Hit:
    fields = {name: value for name, value in fields.items() if value != _HIDDEN}
    return hit_of(
        {**fields, "text": fields.get("content"), "metadata": _decoded(fields.get("metadata"))}
    )


def _decoded(value: Any, openings: tuple[str, ...] = ("{",)) -> Any:
    if isinstance(value, str) and value.startswith(openings):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _query(value: Any) -> str | None:
    """The text, also from the JSON of a call's arguments."""
    value = _decoded(value)
    while isinstance(value, dict):
        value = next((value[key] for key in _QUERY_KEYS if key in value), None)
    return value if isinstance(value, str) and value != _HIDDEN else None
