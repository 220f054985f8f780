"""`rbot ablate`: the pipeline run again without each of its stages."""

from __future__ import annotations

from statistics import fmean

from rbot.project import Project
from rbot_analyzers.diagnosis.ablation import Ablator, stage_views
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.findings import Ablation
from rbot_analyzers.diagnosis.reruns import Reruns, any_stage
from rbot_analyzers.scoring.metrics import Metric, parse_metric
from rbot_analyzers.scoring.scores import Scorer
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.wording import count
from rbot_retrieval.errors import RbotError
from rbot_retrieval.queries import Query


def run_ablation(project: Project, metric: str | None = None) -> Ablation:
    chosen = parse_metric(metric) if metric else project.metrics[0]
    labelled_queries(project)
    side, grade = project.side(project.run()), project.config.min_grade
    require_scores(project, side, chosen)
    reruns = Reruns(project.spec, side.run.results, project.probe, any_stage)
    ablator = Ablator(side, chosen, grade, reruns, "exact")
    return Ablation(
        stages=stage_views(project.spec, side.run, ablator.contributions()),
        metric=str(chosen),
        causes=Diagnoser(side, side.assessments.values(), grade, reruns).counts(),
        queries=len(ablator.whole),
        value=fmean(ablator.whole.values()),
    )


def labelled_queries(project: Project) -> list[Query]:
    """Those with a positive label, of which there must be one."""
    grade = project.config.min_grade
    queries = [q for q in project.suite if any(label.grade >= grade for label in q.labels)]
    if not queries:
        raise RbotError(
            "has no query with a positive label, so there is nothing to score.",
            path=project.config.queries,
            fix="Label some with `rbot labels review`.",
        )
    return queries


def require_scores(project: Project, side: Side, metric: Metric) -> None:
    """Raise unless some query was answered and can be scored. Warn of those that failed."""
    results = [held.result for held in side.assessments.values()]
    errors = [result.error for result in results if result.error is not None]
    if len(errors) == len(results):
        raise RbotError(f"Every query failed. The first: {errors[0]}", fix="Run `rbot doctor`.")
    if errors:
        project.warn(f"{count(len(errors), 'query')} failed. The first: {errors[0]}")
    if unknown := [each for result in results for each in result.unknown_ids]:
        raise RbotError(
            f"The retriever returned ids that match nothing in the corpus, such as {unknown[0]!r}.",
            fix="Run `rbot doctor`.",
        )
    answered = (h.without_orphans() for h in side.assessments.values() if h.result.error is None)
    scorer = Scorer(answered, project.config.min_grade)
    if not scorer.scored:
        raise RbotError("No answered query has a label that holds.", fix="Run `rbot labels check`.")
    if scorer.scores(metric) is None:
        raise RbotError(
            f"{metric} needs the text of the hits, which is not known.",
            fix="Choose another with `--metric`.",
        )
