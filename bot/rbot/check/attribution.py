"""The check's section on the cause of a change. It has no gates."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from rbot.check.review import Finding, Review
from rbot_analyzers.gates.acceptance import apply_acceptances
from rbot_analyzers.report.attribution import AttributionSection
from rbot_analyzers.report.gates import Acceptance, Gate
from rbot_analyzers.scoring.metrics import Metric


def attribution_finding(
    review: Review,
    findings: Mapping[str, Finding[Any]],
    acceptances: Sequence[Acceptance],
    *,
    locked: bool,
) -> Finding[AttributionSection]:
    """Whatever goes wrong here only leaves the section out."""
    if not (budget := review.head.config.attribution.budget):
        return Finding(not_measured="`attribution.budget` is 0.")
    try:
        return find_cause(review, findings, acceptances, None, budget, locked=locked)
    except Exception as error:
        # The message may quote the users' text, which a published report might have to hide.
        name = type(error).__name__
        return Finding(not_measured=f"Replays failed with `{name}`. `rbot attribute` shows why.")


def find_cause(
    review: Review,
    findings: Mapping[str, Finding[Any]],
    acceptances: Sequence[Acceptance],
    metric: Metric | None,
    budget: float,
    *,
    locked: bool = False,
) -> Finding[AttributionSection]:
    """`findings` are the check's other sections. By default the metric is the one that leads."""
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
    from rbot.attribution.attributing import attribute
    from rbot.attribution.reverts import REPLAYED_SECTIONS, Standing

    replayed, others = list(review.gates), list[Gate]()
    for name, finding in findings.items():
        (replayed if name in REPLAYED_SECTIONS else others).extend(finding.gates)
    passes = all(gate.verdict == "pass" for gate in apply_acceptances(replayed, acceptances))
    standing = Standing(passes, others, acceptances, locked)
    return Finding(attribute(review, base, standing, metric, budget))
