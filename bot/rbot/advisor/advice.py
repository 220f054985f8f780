"""From a report, the history, Forge and production to advice, as `rbot advise` gives it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from rbot.advisor.knobs import Tuner
from rbot.advisor.trials import misses_of, try_fixes
from rbot.check.report import build_report
from rbot.forge.scores import run_forge
from rbot.history import DATA_BRANCH
from rbot.history.past import find_run, latest, past_of, remember, saved_run
from rbot.project.measurement import Budget, measure
from rbot.project.runner import Answers
from rbot.project.versions import Given, Project, open_project
from rbot.review.privacy import shown_only, text_policy
from rbot.review.reviews import ReviewOptions, open_review
from rbot.traces.analysis import analyse_traces
from rbot.traces.scores import report_scores
from rbot_analyzers.advisor import upkeep
from rbot_analyzers.advisor.reliability import reliability
from rbot_analyzers.advisor.rules import Setup, propose
from rbot_analyzers.advisor.runs import compare_runs
from rbot_analyzers.advisor.series import Observation
from rbot_analyzers.advisor.trends import Trends, find_trends
from rbot_analyzers.gates.synthetic import is_biased
from rbot_analyzers.history.runs import ProjectHistory, Summary
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Advice, Recommendation, RunComparison, RunRef
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import TrafficReport

_RANKS = {"holds": 0, "gated": 1, "untested": 2, "more_context": 3, "no_gain": 4}


@dataclass(frozen=True, slots=True)
class AdviceSources:
    """What advice is drawn from."""

    report: Report
    trends: Trends
    forge: ForgeReport | None = None
    traffic: TrafficReport | None = None
    broken: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    offers: tuple[Recommendation | None, ...] = ()
    """New queries for the suite."""
    earlier: Advice | None = None
    """The last scheduled run's advice."""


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


def advice_of(project: Project, evidence: AdviceSources, *, trials: bool = True) -> Advice:
    """The advice holds only text that may be published."""
    report, trends, muted = evidence.report, evidence.trends, project.config.advisor.mute
    budget = Budget(project.config.advisor.budget)
    tuner = Tuner(project, report, budget, wanted=trials)
    found = list(tuner.recommend(trends, evidence.earlier.held_out if evidence.earlier else None))
    found += _recommendations(project, evidence, budget, trials)
    found.sort(key=_order)
    if 2 * sum(map(is_biased, project.suite)) > report.suite.compared:
        found = [_with_doubt(each) if each.status == "holds" else each for each in found]
    notes = [*trends.notes, *evidence.notes, *tuner.notes]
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
        held_out=tuner.record,
    )
    return shown_only(advice, text_policy(project))


def _with_doubt(advice: Recommendation) -> Recommendation:
    doubt = (
        "Most of these questions are synthetic, and so favour a search by words and large chunks. "
        "Confirm the gain on real ones."
    )
    return advice.model_copy(update={"result": f"{advice.result} {doubt}"})


def _order(advice: Recommendation) -> tuple[float, ...]:
    """Among changes that hold, the best is that with the largest gain at equal context."""
    trial = advice.trial if advice.status == "holds" else None
    gains = [each.delta or 0 for each in (trial.gain, trial.fair_gain) if each] if trial else []
    return _RANKS[advice.status], -min(gains, default=0), not advice.standing, -advice.affected


def _recommendations(
    project: Project, evidence: AdviceSources, budget: Budget, trials: bool
) -> list[Recommendation]:
    config, report = project.config, evidence.report
    setup = Setup(project.spec, bool(config.corpus), config.advisor.model or config.bench.model)
    proposed = propose(misses_of(project, report, probe=trials), setup)
    proposals = [each for each in proposed if each.recommendation.id not in config.advisor.mute]
    proposals.sort(key=lambda proposal: -proposal.recommendation.affected)
    return [
        *try_fixes(project, report, proposals, budget, wanted=trials),
        *upkeep.from_answers(report),
        *upkeep.from_labels(report),
        *filter(None, evidence.offers),
        *upkeep.from_exposure(report),
        *(upkeep.from_forge(evidence.forge) if evidence.forge else ()),
        *(upkeep.from_traffic(evidence.traffic) if evidence.traffic else ()),
    ]


def advise_project(
    project: Project, history: str | None = None, *, forge: bool = False, trials: bool = True
) -> Advice:
    """The working tree may be on any branch, so it is no point in the trends."""
    past, notes = past_of(project, history), []
    if past is None and history is not None:
        notes.append("The history has no runs of this project, so there are no trends.")
    elif past is None:
        notes.append(
            f"There is no history, so there are no trends. The Action keeps one on the branch "
            f"`{DATA_BRANCH}`: fetch it, or name a folder with `--history`."
        )
    trends, report = project_trends(project, past), fresh_report(project)
    stress = latest(past, "forge.json", ForgeReport)
    if forge:
        stress = run_forge(project, stress)
    elif stress is not None:
        notes.append("Forge's results are the last scheduled run's. `--forge` runs it now.")
    traffic = analyse_traces(project, report_scores(report))
    earlier = latest(past, "advice.json", Advice)
    evidence = AdviceSources(report, trends, stress, traffic, notes=tuple(notes), earlier=earlier)
    advice = advice_of(project, evidence, trials=trials)
    remember(project, advice)
    return advice


def compare(names: tuple[str, str], config: Path | None, history: str | None) -> RunComparison:
    """Each name is a saved report, or a run of the history. Two files need no config."""
    runs = {name: saved_run(Path(name)) for name in names if Path(name).is_file()}
    if stored := [name for name in names if name not in runs]:
        with open_project(config, cache=False) as project:
            past = past_of(project, history)
            runs |= {name: find_run(project, past, name) for name in stored}
    return compare_runs(runs[names[0]], runs[names[1]])
