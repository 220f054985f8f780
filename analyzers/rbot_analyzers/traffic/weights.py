"""The suite's metrics, with each query counted as often as users ask its like."""

from __future__ import annotations

from collections.abc import Mapping

from rbot_analyzers.traffic.findings import WeightedMetric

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
