"""From timed, nested spans to traces whose stages name their inputs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from rbot_retrieval.model.runs import Hit, Role, StageRecord
from rbot_retrieval.traces.model import Trace, query_key

MAX_SPANS = 200
"""The stages that are kept of one request."""


@dataclass(slots=True, eq=False)
class TraceSpan:
    """One call of a stage, filled in as it runs."""

    key: Hashable
    parent: Hashable | None
    """The key of the calling stage."""
    name: str
    role: Role | None
    """None for a retriever: a source, unless it turns out to call other stages."""
    start: float
    end: float = 0.0
    inputs: tuple[str, ...] | None = None
    """The stage's inputs, or None to infer them."""
    asked: str | None = None
    hits: tuple[Hit, ...] | None = None
    query: str | None = None
    lane: str | None = None
    error: str | None = None


@dataclass(slots=True, eq=False)
class TracedRequest:
    """The spans of one request, in the order in which they ended, and what is known of it."""

    id: str
    start: float
    seconds: float | None = None
    query: str | None = None
    declared: bool = False
    """Whether the application says that this is one search, from its start to its end."""
    spans: list[TraceSpan] = field(default_factory=list)
    hits: tuple[Hit, ...] | None = None
    segments: Mapping[str, str] = field(default_factory=dict)
    filters: Mapping[str, Any] = field(default_factory=dict)
    error: str | None = None


def traces_of(request: TracedRequest) -> list[Trace]:
    """One trace for each search that the request made. A search without a query gives none."""
    whole = request.declared or not request.spans
    searches = [request.spans] if whole else _searches(request.spans)
    traces = []
    for number, spans in enumerate(searches):
        asked = next((span.asked for span in sorted(spans, key=_outer_first) if span.asked), None)
        query = (request.query or asked) if len(searches) == 1 else asked
        if query is None or not query.strip():
            continue
        stages = _link(spans)
        last = next((i for i in reversed(range(len(spans))) if spans[i].hits is not None), None)
        hits, output, error = request.hits, None, request.error
        if not whole:
            # The rest of a request, such as writing an answer, is not retrieval.
            error = spans[-1].error
        if hits is None and last is not None and error is None:
            hits, output = stages[last].hits, stages[last].name
        start = request.start if whole else min(span.start for span in spans)
        traces.append(
            Trace(
                id=f"{request.id}-{number}" if number else request.id,
                query=query,
                time=start,
                seconds=request.seconds if whole else _covered(spans),
                hits=hits,
                output=output,
                stages=stages,
                segments=request.segments,
                filters=request.filters,
                error=error,
            )
        )
    return traces


def _outer_first(span: TraceSpan) -> tuple[bool, float]:
    return span.parent is not None, span.start


def _covered(spans: Sequence[TraceSpan]) -> float:
    """The time during which at least one of the spans ran."""
    total, reached = 0.0, float("-inf")
    for span in sorted(spans, key=lambda span: span.start):
        total += max(0.0, span.end - max(span.start, reached))
        reached = max(reached, span.end)
    return total


def _searches(spans: list[TraceSpan]) -> list[list[TraceSpan]]:
    """The spans by query, as an agent asks several in one request. A joined graph stays whole."""
    by_key = {span.key: span for span in spans}
    top = [span for span in spans if span.parent not in by_key]
    if any(span.inputs or span.role in ("fusion", "transform", "router") for span in top):
        return [spans]
    search_of: dict[Hashable, str] = {}
    current = ""
    for span in top:
        asked = query_key(span.asked or "")
        if asked and (span.role in (None, "source") or asked in search_of.values()):
            current = asked
        search_of[span.key] = current
    searches: dict[str, list[TraceSpan]] = {}
    for span in spans:
        outer = span
        for _ in spans:
            outer = by_key.get(outer.parent, outer)
        searches.setdefault(search_of.get(outer.key, ""), []).append(span)
    return list(searches.values())


def _link(spans: Sequence[TraceSpan]) -> tuple[StageRecord, ...]:
    """Each span as a record with a name of its own, its inputs and its own time.

    Unless it names them, a stage reads the stages that it called; or, if it is a source, the last
    transform; or else the stages beside it that nothing has read yet.
    """
    names = _names(spans)
    unread: dict[Hashable, list[TraceSpan]] = {}
    records = []
    for position, span in enumerate(spans):
        earlier = spans[:position]
        called = unread.pop(span.key, [])
        beside = unread.setdefault(span.parent, [])
        role: Role = span.role or ("source", "reranker", "fusion")[min(len(called), 2)]
        if span.inputs is not None:
            read = [other for other in earlier if other.name in span.inputs]
        elif called:
            read = called
        elif role in ("source", "transform"):
            read = [o for o in earlier if o.role == "transform" and o.end <= span.start][-1:]
        else:
            read = [other for other in beside if other.end <= span.start]
        beside[:] = [other for other in beside if other not in read]
        if role != "transform" and (span.hits is not None or span.error):
            beside.append(span)
        waited = _covered([other for other in earlier if other.parent == span.key])
        records.append(
            StageRecord(
                name=names[span],
                role=role,
                hits=span.hits or (),
                inputs=tuple(names[other] for other in sorted(read, key=_outer_first)),
                seconds=max(0.0, span.end - span.start - waited),
                query=span.query,
                lane=span.lane,
                error=span.error,
            )
        )
    return tuple(records)


def _names(spans: Sequence[TraceSpan]) -> dict[TraceSpan, str]:
    """A second call of `search` is `search#2`."""
    calls: Counter[str] = Counter()
    names = {}
    for span in sorted(spans, key=lambda span: span.start):
        calls[span.name] += 1
        names[span] = span.name if calls[span.name] == 1 else f"{span.name}#{calls[span.name]}"
    return names
