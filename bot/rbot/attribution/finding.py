"""The report's section on the cause of a change. It has no gates."""

from __future__ import annotations

from rbot.review.reviews import Finding, Judgement, Review
from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.stability import Noise
from rbot_analyzers.scoring.metrics import Metric


def attribution_finding(review: Review, judgement: Judgement) -> Finding[AttributionSection]:
    """Whatever goes wrong here only leaves the section out."""
    sections = (finding.section for finding in judgement.findings.values())
    is_noise = any(isinstance(each, Noise) and each.explains_change for each in sections)
    if is_noise and all(gate.verdict != "fail" for gate in judgement.gates):
        return Finding(not_measured="The base differs as much from itself.")
    if not (budget := review.head.config.attribution.budget):
        return Finding(not_measured="`attribution.budget` is 0.")
    try:
        return find_cause(review, judgement, None, budget)
    except Exception as error:
        # The message may quote the users' text, which a published report might have to hide.
        name = type(error).__name__
        return Finding(not_measured=f"Replays failed with `{name}`. `rbot attribute` shows why.")


def find_cause(
    review: Review, judgement: Judgement, metric: Metric | None, budget: float
) -> Finding[AttributionSection]:
    """By default the metric is the one that leads the review."""
    comparison, base = review.comparison, review.base
    if review.head.git is None:
        return Finding(not_measured="Outside git there is no base to replay.")
    if base is None or comparison.base is None:
        return Finding(not_measured="There is no baseline to compare with.")
    measurable = (m for m in (review.lead, *review.metrics) if comparison.paired(m) is not None)
    metric = metric or next(measurable, None)
    paired = None if metric is None else comparison.paired(metric)
    if not (comparison.moved or (paired is not None and paired.deltas.any())):
        return Finding(not_measured="No result moved.")
    from rbot.attribution.shares import attribute

    return Finding(attribute(review, base, judgement, metric, budget))
