"""Between traces and the suite: real queries as tests, and a test's real traces."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from rbot.project.versions import Project
from rbot.traces.store import no_traces, traces_of
from rbot_analyzers.traces.sample import SAMPLE_SIZE, Sampled, sample_of
from rbot_analyzers.traces.workload import gap_queries, workload_of
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.traces.model import Trace, query_key


@dataclass(frozen=True, slots=True)
class Matches:
    count: int
    latest: tuple[Trace, ...]
    """The newest first. Segments, filters and rewritten queries are production text."""


def traffic_queries(project: Project, size: int = SAMPLE_SIZE) -> Suite:
    """The distinct queries of a uniform sample of traces, without labels.

    `origin["traces"]` is how often the sample holds each. Their text is production text.
    """
    return workload_of(_sample(project, size))


def untested_queries(project: Project, per_gap: int, since: float | None = None) -> list[Query]:
    """Real queries from each gap in the suite, ready for `rbot labels review --queries`."""
    return gap_queries(_sample(project, SAMPLE_SIZE, since), project.suite, per_gap)


def matching_traces(
    project: Project, queries: Iterable[Query], limit: int = 5
) -> dict[str, Matches]:
    """By query id, the traces that ask it, whatever their case, spacing or filters. One pass."""
    keys = {query.id: query_key(query.text) for query in queries}
    wanted = set(keys.values())
    counts: Counter[str] = Counter()
    latest: dict[str, list[tuple[float, str, Trace]]] = defaultdict(list)
    for trace in traces_of(project):
        if (key := query_key(trace.query)) in wanted:
            counts[key] += 1
            keep = heapq.heappush if len(latest[key]) < limit else heapq.heappushpop
            keep(latest[key], (trace.time or 0, trace.id, trace))
    return {
        query_id: Matches(counts[key], tuple(row[2] for row in sorted(latest[key], reverse=True)))
        for query_id, key in keys.items()
    }


def _sample(project: Project, size: int, since: float | None = None) -> list[Sampled]:
    sample = sample_of(traces_of(project, since), size)
    if not sample:
        raise no_traces(project)
    return sample
