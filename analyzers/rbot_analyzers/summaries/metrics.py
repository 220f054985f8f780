"""The metrics of a comparison, overall and by stratum."""

from __future__ import annotations

from collections.abc import Sequence

from rbot_analyzers.gates.policy import QUALITY_ALPHA, Policy
from rbot_analyzers.report.base import Interval
from rbot_analyzers.report.metrics import Bounds, MetricChange, Stratum
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.scores import Paired, Scores
from rbot_analyzers.statistics import NEGLIGIBLE, detectable_drop, drop_p_value, interval

_NO_LABELS = "No query has a positive label."
_NO_TEXT = "The text of the hits is not known."


def metric_changes(
    comparison: Comparison, metrics: Sequence[Metric], policy: Policy | None = None
) -> dict[str, MetricChange]:
    return {str(metric): _change(comparison, metric, policy) for metric in metrics}


def _change(comparison: Comparison, metric: Metric, policy: Policy | None) -> MetricChange:
    paired, whole = comparison.paired(metric), comparison.head.scores(metric)
    if paired is None:
        return MetricChange() if whole is None else level(whole)
    rules = [] if policy is None else policy.rules_for(str(metric))
    allowed = [
        rule.allowance(paired.base.mean)
        for rule in rules
        if rule.form == "tolerance" and not rule.each_stratum
    ]
    more = {
        "detectable": detectable_drop(paired.base.values, paired.deltas, QUALITY_ALPHA),
        "tolerance": min(allowed, default=None),
        "from_labels": comparison.from_labels(metric),
        "suite": whole and whole.mean,
        "suite_ci": whole and interval(whole.values),
    }
    return difference(paired).model_copy(update=more)


def level(scores: Scores) -> MetricChange:
    """A metric with nothing to compare it with."""
    return MetricChange(
        head=scores.mean,
        queries=len(scores.ids),
        bounds=Bounds(head=_range(scores)) if scores.bounded else None,
        suite=scores.mean,
        suite_ci=interval(scores.values),
    )


def difference(paired: Paired) -> MetricChange:
    deltas = paired.deltas
    delta = float(paired.lowest.mean()), float(paired.highest.mean())
    bounded = paired.base.bounded or paired.head.bounded
    return MetricChange(
        base=paired.base.mean,
        head=paired.head.mean,
        delta=paired.delta if abs(paired.delta) > NEGLIGIBLE else 0.0,
        ci=(interval(paired.lowest)[0], interval(paired.highest)[1])
        if bounded
        else interval(deltas),
        p=drop_p_value(paired.highest),
        queries=len(deltas),
        better=int((deltas > NEGLIGIBLE).sum()),
        worse=int((deltas < -NEGLIGIBLE).sum()),
        bounds=Bounds(base=_range(paired.base), head=_range(paired.head), delta=delta)
        if bounded
        else None,
    )


def _range(scores: Scores) -> Interval:
    return float(scores.low.mean()), float(scores.high.mean())


def context_change(comparison: Comparison) -> MetricChange | None:
    base, head = comparison.context
    if head is None:
        return None
    if base is None:
        return MetricChange(head=head.mean, queries=len(head.ids))
    deltas = head.values - base.values
    return MetricChange(
        base=base.mean,
        head=head.mean,
        delta=float(deltas.mean()),
        ci=interval(deltas),
        queries=len(deltas),
    )


def strata(comparison: Comparison, metrics: Sequence[Metric]) -> dict[str, Stratum]:
    """The base's strata, compared; and those that only the head has, on their own."""
    found: dict[str, dict[str, MetricChange]] = {}
    for metric in metrics:
        paired, whole = comparison.paired(metric), comparison.head.scores(metric)
        changes = {}
        if paired is not None and comparison.base is not None:
            masks = comparison.strata(paired.ids, comparison.base)
            changes = {name: difference(paired.select(mask)) for name, mask in masks.items()}
        if whole is not None:
            masks = comparison.strata(whole.ids, comparison.head)
            changes |= {n: level(whole.select(m)) for n, m in masks.items() if n not in changes}
        for name, change in changes.items():
            found.setdefault(name, {})[str(metric)] = change
    return {
        name: Stratum(queries=max(c.queries for c in found[name].values()), metrics=found[name])
        for name in sorted(found)
    }


def unmeasured(comparison: Comparison, metrics: Sequence[Metric]) -> dict[str, str]:
    """Why each null metric is null."""
    reason = _NO_TEXT if comparison.head.scorer.scored else _NO_LABELS
    null = (
        m for m in metrics if comparison.paired(m) is None and comparison.head.scores(m) is None
    )
    reasons = {str(metric): reason for metric in null}
    return reasons if comparison.context[1] is not None else reasons | {"context": _NO_TEXT}
