"""What differs between runs for reasons other than the change."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace

from rbot.check.changes import keeps_pipeline, why_not_rerun
from rbot.check.review import Review
from rbot.project import Project
from rbot.ties import settled
from rbot_analyzers.comparison import Comparison
from rbot_analyzers.report.stability import StoreDrift
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.stability.noise import Repeats
from rbot_analyzers.summaries.metrics import metric_changes
from rbot_retrieval.errors import RbotError


def repeats_of(review: Review, times: int) -> Repeats:
    """Run each side so many times, with nothing cached."""
    comparison, base = review.comparison, review.base
    heads, bases = _runs(review.head, comparison.head, times), []
    if base is not None and comparison.base is not None:
        old, obstacle = base.project, why_not_rerun(base)
        if keeps_pipeline(base) and obstacle:
            bases = heads
        elif obstacle is None:
            with suppress(RbotError):
                bases = _runs(old, old.side(comparison.base.run), times)
    # A base that breaks would look noisy enough to excuse anything.
    sound = not any(result.error for side in bases for result in side.run.results.values())
    return Repeats(comparison, review.policy, heads, bases if sound else [])


def _runs(project: Project, like: Side, times: int) -> list[Side]:
    sides: list[Side] = []
    for _ in range(times):
        # An index may be built differently each time, and a process may remember its answers.
        project.close()
        side = project.side(project.run(reuse=False), like.anchors)
        side = settled(project, side, sides[0], same_pipeline=True) if sides else side
        results = {query: replace(each, stages=()) for query, each in side.run.results.items()}
        sides.append(replace(side, run=replace(side.run, results=results)))
    project.close()
    return sides


def store_drift(review: Review) -> StoreDrift | None:
    """The base's lock against the base run now, where a store was asked again."""
    baseline = review.baseline
    if baseline is None or baseline.locked is None:
        return None
    drift = Comparison(baseline.locked, baseline.side, review.policy.min_grade)
    if drift.diff is None:
        return None
    return StoreDrift(diff=drift.diff, metrics=metric_changes(drift, review.metrics))
