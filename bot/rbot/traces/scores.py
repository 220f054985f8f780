"""Scores against the project's labels: of the suite as it runs now, and of recorded hits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from rbot.project.measurement import measure, side_of
from rbot.project.versions import Project
from rbot_analyzers.report import Report
from rbot_analyzers.scoring.metrics import Metric
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.traces.ablation import Grader
from rbot_analyzers.traces.workload import Scores
from rbot_retrieval.model.runs import Hit, Result, Run
from rbot_retrieval.model.suite import Query
from rbot_retrieval.pipeline.locating import Locator


def current_scores(project: Project, metrics: Sequence[Metric] = ()) -> Scores:
    """Run the suite and score it, by default on the config's metrics."""
    side = measure(project, max_error_rate=0)
    scored = ((metric, side.scores(metric)) for metric in metrics or project.file.metrics)
    return {str(metric): scores.by_query() for metric, scores in scored if scores is not None}


def report_scores(report: Report) -> Scores:
    """The head's scores in a check's report, so that the suite need not run again."""
    return {
        metric: {query.id: query.head[metric] for query in report.queries if metric in query.head}
        for metric in report.metrics
    }


def grader_of(project: Project) -> Grader:
    """A grader of hits, by a rank-aware metric if there is one: a reranker only reorders."""
    ordered = (metric for metric in project.file.metrics if metric.family.startswith(("ndcg", "m")))
    metric, min_grade = next(ordered, project.file.metrics[0]), project.config.min_grade

    @cache
    def tools() -> tuple[Locator, Side]:
        """The corpus is read only once a trace asks a labelled query."""
        chunks = None if project.corpus is None else project.chunks
        return Locator(project.corpus, chunks, project.root), side_of(project, Run(1, {}))

    def score(query: Query, hits: Sequence[Hit]) -> float | None:
        locator, side = tools()
        located = locator.locate(hits if metric.in_characters else hits[: metric.cutoff])
        if located.hits and len(located.unknown) == len(located.hits):
            return None
        assessment = side.assess(query, Result(located.hits)).without_orphans()
        quoted = {anchor.doc for anchor in assessment.anchors if anchor.text is not None}
        if any(_may_hold_a_quote(hit, quoted, project) for hit in located.hits):
            return None
        scores = side.scorer_of([assessment]).scores(metric)
        return None if scores is None else scores.mean

    return Grader(str(metric), score, min_grade)


def _may_hold_a_quote(hit: Hit, quoted: set[str | None], project: Project) -> bool:
    """Whether a hit of unknown text might be the labelled one. It must not count as a miss."""
    if not quoted or hit.text is not None:
        return False
    if project.corpus is None:
        return hit.doc is None or hit.doc in quoted or None in quoted
    return hit.start is None and (hit.doc is None or hit.doc in quoted)
