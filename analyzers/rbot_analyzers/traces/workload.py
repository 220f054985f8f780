"""Real queries beside the suite: as a workload, as missing tests, and as weights on its metrics."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rbot_analyzers.report.traces import WeightedMetric
from rbot_analyzers.traces.likeness import gap_id, likeness_of
from rbot_analyzers.traces.sample import Sampled
from rbot_retrieval.formats.records import id_for
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.digests import digest_of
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


Scores = Mapping[str, Mapping[str, float]]
"""For each metric, the score of each labelled query by its id."""


def weighted_metrics(scores: Scores, weights: Mapping[str, float]) -> tuple[WeightedMetric, ...]:
    """A metric is left out if no traffic resembles any query that has it."""
    metrics = []
    for metric, values in scores.items():
        pairs = [(weights[query], value) for query, value in values.items() if query in weights]
        if total := sum(weight for weight, _ in pairs):
            metrics.append(
                WeightedMetric(
                    metric=metric,
                    plain=sum(values.values()) / len(values),
                    weighted=sum(weight * value for weight, value in pairs) / total,
                    effective_queries=total**2 / sum(weight**2 for weight, _ in pairs),
                )
            )
    return tuple(metrics)
