"""Real queries as test queries: a workload, and what the suite lacks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rbot_analyzers.traffic.likeness import gap_id, likeness_of
from rbot_analyzers.traffic.sample import Sampled
from rbot_retrieval.digests import digest_of
from rbot_retrieval.formats.records import id_for
from rbot_retrieval.queries import Query, Suite
from rbot_retrieval.traces.lines import iso_time
from rbot_retrieval.traces.model import query_key


def workload_of(sample: Iterable[Sampled]) -> Suite:
    """Each distinct search once. `origin["traces"]` says how often the sample holds it."""
    return Suite(_query(traces, {}) for traces in _searches(sample))


def gap_queries(sample: Sequence[Sampled], suite: Suite, per_gap: int) -> list[Query]:
    """The most asked and most typical queries of each gap, the largest gap first."""
    return [
        _query(_searches(asked.traces)[0], {"gap": gap_id(number)})
        for number, cluster in enumerate(likeness_of(sample, suite).gaps)
        for asked in cluster.queries[:per_gap]
    ]


def _searches(sample: Iterable[Sampled]) -> list[list[Sampled]]:
    """The traces by query and filters, the most asked first."""
    groups: dict[tuple[str, str], list[Sampled]] = defaultdict(list)
    for trace in sample:
        groups[query_key(trace.query), digest_of(dict(trace.filters))].append(trace)
    return sorted(groups.values(), key=len, reverse=True)


def _query(traces: Sequence[Sampled], more: Mapping[str, Any]) -> Query:
    text, filters = min(trace.query for trace in traces), traces[0].filters
    origin = {"kind": "production", **more, "traces": len(traces), "trace": traces[0].id}
    if times := [trace.time for trace in traces if trace.time is not None]:
        origin["first_seen"] = iso_time(min(times))[:10]
    return Query(id_for(text, filters), text, filters=filters, origin=origin)
