"""What differs between runs for reasons other than the change."""

from __future__ import annotations

from rbot.check.review import Review
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.report.stability import StoreDrift
from rbot_analyzers.summaries.metrics import metric_changes


def store_drift(review: Review) -> StoreDrift | None:
    """The base's lock against the base run now, where a store was asked again."""
    baseline = review.baseline
    if baseline is None or baseline.locked is None:
        return None
    drift = Comparison(baseline.locked, baseline.side, review.policy.min_grade)
    if drift.diff is None:
        return None
    return StoreDrift(diff=drift.diff, metrics=metric_changes(drift, review.metrics))
