"""Trials of fixes on the project's own pipeline."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from rbot.advisor.patches import describe
from rbot.project.measurement import Budget, anchors_of, measure
from rbot.project.versions import Project
from rbot.review.privacy import text_policy
from rbot_analyzers.advisor.fixes import Edits
from rbot_analyzers.advisor.rules import Proposal
from rbot_analyzers.advisor.trials import FEWEST_QUERIES, Trials
from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.diagnosis.causes import Diagnoser
from rbot_analyzers.diagnosis.reruns import Reruns, any_stage
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Recommendation
from rbot_analyzers.report.misses import Misses
from rbot_analyzers.scoring.metrics import parse_metric
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.suite import Query, Suite
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import redact


def misses_of(project: Project, report: Report, *, probe: bool = True) -> Misses:
    """A check asks no user code or reranker for more hits. Where that is allowed, this does."""
    misses = {query.id: query.misses for query in report.queries if query.misses}
    unknown = any(miss.cause == "not_returned" for each in misses.values() for miss in each)
    if not (unknown and probe) or _why_not_rerun(project):
        return misses
    side = measure(project)
    reruns = Reruns(project.spec, side.run.results, project.runner.probe, any_stage)
    return Diagnoser(side, reruns).misses


def try_fixes(
    project: Project,
    report: Report,
    proposals: Sequence[Proposal],
    budget: Budget,
    *,
    wanted: bool = True,
) -> list[Recommendation]:
    """Each recommendation with its trial, or with the reason that it had none."""
    queries = scored_queries(project, report)
    if why := obstacle(project, len(queries), wanted):
        untested = {"result": f"Untested: {why}"}
        return [p.recommendation.model_copy(update=untested if p.fixes else {}) for p in proposals]
    replays = _Replays(project, budget, sum(len(p.fixes) + 1 for p in proposals if p.fixes))
    return Trials(
        queries, parse_metric(report.metric or ""), replays, partial(describe, project)
    ).judge(proposals)


def scored_queries(project: Project, report: Report) -> list[Query]:
    scored = {query.id for query in report.queries if report.metric in query.head}
    return [query for query in project.suite if query.id in scored]


def obstacle(project: Project, queries: int, wanted: bool) -> str | None:
    """Why there can be no trials, if so."""
    if not wanted or not project.config.advisor.budget:
        return "trials are turned off."
    if queries < FEWEST_QUERIES:
        return f"two halves need {FEWEST_QUERIES} labelled queries, and there are {queries}."
    return _why_not_rerun(project)


def _why_not_rerun(project: Project) -> str | None:
    traits = project.spec.traits
    if traits.user_code and not traits.replayable:
        return "your own code is rerun only with `replay = true`."
    if traits.external and not project.config.advisor.external:
        return "it would ask a store or a hosted model. Set `advisor.external = true` to allow it."
    return None


def trial_side(
    project: Project,
    variant: Project,
    suite: Suite,
    k: int | None,
    anchors: Anchors,
    budget: Budget | None = None,
) -> Side:
    """A run of a variant of the project. Its `RbotError` is fit to publish."""
    try:
        # A reply from the cache has no time of its own. A failed query would score 0, and pass
        # for a gain or a loss.
        return measure(
            variant,
            suite,
            k=k,
            reuse=False,
            anchors=anchors_of(variant, anchors),
            budget=budget,
            brief=True,
            max_error_rate=0,
        )
    except RbotError as error:
        problem = redact(error.problem, project.workspace)
        # An error may quote a query or a passage.
        if text_policy(project) != "show":
            project.warnings.add(f"A trial could not be run: {problem}")
            problem = "The log has the error."
        raise RbotError(problem) from None


class _Replays:
    def __init__(self, project: Project, budget: Budget, expected: int) -> None:
        self._project, self._anchors, self._budget = project, anchors_of(project), budget
        self._done, self._expected = 0, expected

    def __call__(self, edits: Edits, suite: Suite, k: int | None) -> Side:
        project = self._project
        try:
            with project.derive(edits) as variant:
                return trial_side(project, variant, suite, k, self._anchors, self._budget)
        except RbotError as error:
            raise RbotError(f"it could not be run. {error.problem}") from None
        finally:
            self._done += bool(edits)
            project.workspace.progress("Trying fixes", self._done, self._expected)
