"""`rbot ablate`: the pipeline run again without each of its stages."""

from __future__ import annotations

from statistics import fmean

from rbot.project.measurement import measure
from rbot.project.versions import Project
from rbot_analyzers.diagnosis.ablation import Ablator, stage_views
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.reruns import Reruns, any_stage
from rbot_analyzers.report.diagnosis import Ablation
from rbot_analyzers.scoring.faults import ANY_BUT_ALL
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.suite import Query
from rbot_retrieval.system.errors import RbotError


def run_ablation(project: Project, metric: str | None = None) -> Ablation:
    chosen = parse_metric(metric) if metric else project.file.metrics[0]
    labelled_queries(project)
    side = measure(project, max_error_rate=ANY_BUT_ALL)
    require_scores(side, chosen)
    reruns = Reruns(project.spec, side.run.results, project.runner.probe, any_stage)
    ablator = Ablator(side, chosen, reruns, "exact")
    return Ablation(
        stages=stage_views(project.spec, side.run, ablator.contributions()),
        metric=str(chosen),
        causes=Diagnoser(side, reruns).counts(),
        queries=len(ablator.whole),
        value=fmean(ablator.whole.values()),
    )


def labelled_queries(project: Project) -> list[Query]:
    """The queries with a positive label, of which there must be one."""
    grade = project.config.min_grade
    queries = [q for q in project.suite if any(label.grade >= grade for label in q.labels)]
    if not queries:
        raise RbotError(
            "has no query with a positive label, so there is nothing to score.",
            path=project.config.queries,
            fix="Label some with `rbot labels review`.",
        )
    return queries


def require_scores(side: Side, metric: Metric) -> None:
    """Raise unless some query that was answered can be scored."""
    scorer = side.scorer_of(h for h in side.assessments.values() if h.result.error is None)
    if not scorer.scored:
        raise RbotError("No answered query has a label that holds.", fix="Run `rbot labels check`.")
    if scorer.scores(metric) is None:
        raise RbotError(
            f"{metric} needs the text of the hits, which is not known.",
            fix="Choose another with `--metric`.",
        )
