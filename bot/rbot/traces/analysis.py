"""A project's traffic, analysed."""

from __future__ import annotations

from rbot.project.versions import Project
from rbot.traces.difficulty import stored_predictor
from rbot.traces.scores import grader_of
from rbot.traces.store import traces_of
from rbot_analyzers.report.traces import TrafficReport
from rbot_analyzers.traces.analysis import TrafficOptions, analyse
from rbot_analyzers.traces.signals import Thresholds
from rbot_analyzers.traces.workload import Scores
from rbot_retrieval.traces.files import SkippedLines


def analyse_traces(
    project: Project,
    scores: Scores | None = None,
    *,
    since: float | None = None,
    split: float | None = None,
    show_text: bool | None = None,
) -> TrafficReport:
    """Read the traces once, and run nothing. With none, the report's `traces` is 0.

    Given the suite's `scores`, it weights them by traffic. Unless `show_text` or the config
    opts in, the report holds no production text and can be published.
    """
    settings, skipped = project.config.traces, SkippedLines()
    thresholds = Thresholds(
        project.config.k, settings.latency_budget, settings.min_score, settings.max_churn
    )
    shown = settings.show_text if show_text is None else show_text
    predictor = stored_predictor(project)
    report = analyse(
        traces_of(project, since, skipped),
        TrafficOptions(thresholds, settings.window_days, split, shown),
        project.suite,
        scores,
        None if predictor is None else predictor.level,
        grader_of(project),
    )
    return report.model_copy(update={"skipped_lines": skipped.lines})
