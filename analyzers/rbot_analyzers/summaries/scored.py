"""The scores of one run, with nothing to compare it with."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from rbot_analyzers.comparison import Comparison
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.metrics import MetricChange, Stratum
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.summaries.metrics import metric_changes, strata, unmeasured
from rbot_analyzers.summaries.queries import by_query


class Scored(Model):
    schema_version: Literal[1] = Field(default=1, alias="schema")
    metrics: dict[str, MetricChange]
    """As in a report: the value is `head`, and its interval `suite_ci`."""
    strata: dict[str, Stratum]
    unlabelled: int
    queries: dict[str, dict[str, float]]
    """Each metric's value for each query that has a positive label."""
    not_measured: dict[str, str]


def scored(comparison: Comparison, metrics: Sequence[Metric]) -> Scored:
    return Scored(
        metrics=metric_changes(comparison, metrics),
        strata=strata(comparison, metrics),
        unlabelled=len(comparison.head.suite) - len(comparison.head.scorer.scored),
        queries=by_query({str(metric): comparison.head.scores(metric) for metric in metrics}),
        not_measured={k: v for k, v in unmeasured(comparison, metrics).items() if k != "context"},
    )
