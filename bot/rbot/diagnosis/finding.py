"""The causes of the head's misses and what its stages add, at little cost and with no gate."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from rbot.review.reviews import Finding, Review
from rbot_analyzers.diagnosis.ablation import Ablator, stage_views
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.reruns import Reruns, drawn, is_arithmetic, is_cheap
from rbot_analyzers.report.misses import Misses
from rbot_analyzers.report.pipeline import PipelineSection
from rbot_retrieval.model.suite import Suite

_MAX_RERUN = 1000
"""The most queries that are run again, so that a large suite's check stays quick."""


class Diagnosis(NamedTuple):
    finding: Finding[PipelineSection]
    misses: Misses = {}


def diagnose(review: Review) -> Diagnosis:
    """Only the graph is given if diagnosis is off or breaks down, or the head did not run."""
    graph = PipelineSection(stages=stage_views(review.head.spec))
    if not review.options.explain or review.skipped:
        return Diagnosis(Finding(graph))
    try:
        return _diagnosis(review)
    except Exception as error:
        # An explanation must not overturn the verdict of the gates with exit code 2.
        problem = f"Causes and contributions could not be worked out ({type(error).__name__})."
        review.head.warnings.add(
            f"{problem} `rbot ablate` or `rbot explain` gives the whole error."
        )
        return Diagnosis(Finding(graph, not_measured=problem))


def _diagnosis(review: Review) -> Diagnosis:
    head, comparison = review.head, review.comparison
    side = comparison.head
    # As the report has them: the base's queries on the base's labels, then the new ones.
    paired = {query: pair.head for query, pair in comparison.pairs.items()}
    assessments = {**side.assessments, **paired}
    results = {query: each.result for query, each in assessments.items()}
    diagnoser = Diagnoser(
        side,
        Reruns(head.spec, results, head.runner.probe, is_cheap),
        assessments.values(),
        _MAX_RERUN,
    )
    added = {}
    if len(stage_views(head.spec, side.run)) > 1:
        recomputed = Reruns(head.spec, side.run.results, head.runner.probe, is_arithmetic)
        sample = replace(side, suite=Suite(drawn(side.suite, _MAX_RERUN)))
        added = Ablator(sample, review.lead, recomputed, "observed_ablation").contributions()
    section = PipelineSection(
        stages=stage_views(head.spec, side.run, added),
        metric=str(review.lead) if added else None,
        causes=diagnoser.counts(),
    )
    return Diagnosis(Finding(section), diagnoser.misses)
