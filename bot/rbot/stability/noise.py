"""The gates on the two runs, and what differs between runs for reasons other than the change."""

from __future__ import annotations

from contextlib import suppress

from rbot.project.measurement import anchors_of, measure
from rbot.project.versions import Project
from rbot.review.changes import keeps_pipeline, why_not_rerun
from rbot.review.reviews import Finding, Review
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.report.stability import Noise, StoreDrift
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.stability.noise import Repeats
from rbot_analyzers.summaries.metrics import metric_changes
from rbot_retrieval.system.errors import RbotError


def runs_finding(review: Review) -> Finding[Noise]:
    """With repeats, each side runs so many more times, and the gates allow for their noise."""
    if not (times := review.options.repeat):
        return Finding(gates=tuple(review.gates))
    comparison, base = review.comparison, review.base
    heads, bases = _runs(review.head, comparison.head.anchors, times), []
    if base is not None and comparison.base is not None:
        obstacle = why_not_rerun(base)
        if keeps_pipeline(base) and obstacle:
            bases = heads
        elif obstacle is None:
            with suppress(RbotError):
                bases = _runs(base.project, anchors_of(base.project), times)
    # A base that breaks would look noisy enough to excuse anything.
    sound = not any(side.faults.errors for side in bases)
    repeats = Repeats(comparison, review.policy, heads, bases if sound else [])
    return Finding(repeats.noise(review.metrics), tuple(repeats.judged(review.gates)))


def _runs(project: Project, anchors: Anchors, times: int) -> list[Side]:
    sides: list[Side] = []
    for _ in range(times):
        # An index may be built differently each time, and a process may remember its answers.
        project.runner.stop()
        first = sides[0] if sides else None
        side = measure(
            project, reuse=False, anchors=anchors, like=first, same_pipeline=True, brief=True
        )
        sides.append(side)
    project.runner.stop()
    return sides


def store_drift_finding(review: Review) -> Finding[StoreDrift]:
    """The base's lock against the base run now, where a store was asked again."""
    baseline = review.baseline
    if baseline is None or baseline.locked is None:
        return Finding()
    drift = Comparison(baseline.locked, baseline.side)
    if drift.diff is None:
        return Finding()
    return Finding(StoreDrift(diff=drift.diff, metrics=metric_changes(drift, review.metrics)))
