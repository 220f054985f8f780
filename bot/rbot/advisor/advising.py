"""From a report, the history, Forge and production to advice."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from rbot.advisor.trying import misses_of, try_fixes
from rbot.check.privacy import shown_only, text_policy
from rbot.check.report import build_report
from rbot.check.review import ReviewOptions, open_review
from rbot.measurement import measure
from rbot.project import Given, Project
from rbot.runners import Answers
from rbot_analyzers.advisor import upkeep
from rbot_analyzers.advisor.findings import Advice, Recommendation, RunRef
from rbot_analyzers.advisor.reliability import reliability
from rbot_analyzers.advisor.rules import Setup, propose
from rbot_analyzers.advisor.series import Observation
from rbot_analyzers.advisor.trends import Trends, find_trends
from rbot_analyzers.forge.findings import ForgeReport
from rbot_analyzers.history import ProjectHistory, Summary
from rbot_analyzers.report import Report
from rbot_analyzers.traffic.findings import TrafficReport

_RANKS = {"holds": 0, "untested": 1, "more_context": 2, "no_gain": 3}


@dataclass(frozen=True, slots=True)
class Evidence:
    """What advice is drawn from."""

    report: Report
    trends: Trends
    forge: ForgeReport | None = None
    traffic: TrafficReport | None = None
    broken: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def fresh_report(project: Project, *, page: bool = False) -> Report:
    """The working tree against its last commit. The pipeline runs even if no input changed."""
    # A reply from the cache has no time of its own.
    run = measure(project, reuse=False).run
    given = Given(answers=Answers.of(project.suite, run.results, project.runner.reads))
    ref = "HEAD" if project.git is not None and project.git.commit("HEAD") else None
    options = ReviewOptions(ref, reuse=False, page=page, details=None if page else 1)
    with project.derive(given=given) as answered, open_review(answered, options) as review:
        return build_report(review)


def this_run(report: Report, forge: ForgeReport | None) -> Observation | None:
    """A scheduled run as the history will hold it."""
    if report.head is None or report.head.commit is None:
        return None
    ref = RunRef(commit=report.head.commit, time=datetime.now(UTC), scheduled=True)
    return Observation(ref, Summary.of(report), forge)


def project_trends(
    project: Project, past: ProjectHistory | None, current: Observation | None = None
) -> Trends:
    settings = project.config.advisor
    return find_trends(
        past or ProjectHistory(project.info.name),
        current,
        window=settings.window,
        min_change=settings.min_change,
        muted=settings.mute,
    )


def advice_of(project: Project, evidence: Evidence, *, trials: bool = True) -> Advice:
    """It holds only text that may be published."""
    report, trends, muted = evidence.report, evidence.trends, project.config.advisor.mute
    found = sorted(
        _recommendations(project, evidence, trials),
        key=lambda each: (_RANKS[each.status], not each.standing, -each.affected),
    )
    notes = [*trends.notes, *evidence.notes]
    if reason := report.not_measured.get("pipeline"):
        notes.append(reason)
    if not report.suite.compared:
        notes.append("No query has a positive label, so there are no misses to learn from.")
    advice = Advice(
        project=report.project.name,
        commit=report.head.commit if report.head else None,
        metric=report.metric,
        reliability=reliability(report, trends, evidence.forge, evidence.traffic),
        recommendations=tuple(each for each in found if each.id not in muted),
        runs=trends.runs,
        trends=trends.trends,
        shifts=trends.shifts,
        broken=dict(evidence.broken),
        notes=tuple(notes),
    )
    return shown_only(advice, text_policy(project))


def _recommendations(project: Project, evidence: Evidence, trials: bool) -> list[Recommendation]:
    config, report = project.config, evidence.report
    setup = Setup(project.spec, bool(config.corpus), config.advisor.model or config.bench.model)
    proposed = propose(misses_of(project, report, probe=trials), setup)
    proposals = [each for each in proposed if each.recommendation.id not in config.advisor.mute]
    proposals.sort(key=lambda proposal: -proposal.recommendation.affected)
    return [
        *try_fixes(project, report, proposals, wanted=trials),
        *upkeep.from_labels(report),
        *upkeep.from_exposure(report),
        *(upkeep.from_forge(evidence.forge) if evidence.forge else ()),
        *(upkeep.from_traffic(evidence.traffic) if evidence.traffic else ()),
    ]
