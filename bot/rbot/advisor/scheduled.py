"""The scheduled job: a fresh report, Forge, traffic, the bench and advice, written to a folder."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rbot.advisor.advice import AdviceSources, advice_of, fresh_report, project_trends, this_run
from rbot.advisor.replacements import Offers
from rbot.config.action import ADVICE_FILE
from rbot.diagnosis.bench import run_bench
from rbot.forge.scores import run_forge
from rbot.history.past import latest, past_of
from rbot.project.versions import Project
from rbot.review.privacy import shown_only, text_policy
from rbot.traces.analysis import analyse_traces
from rbot.traces.scores import report_scores
from rbot_analyzers.advisor.trends import Trends
from rbot_analyzers.history.runs import FINDINGS, REPORT
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Advice
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import TrafficReport
from rbot_reporter.views.advisor import issue_body
from rbot_retrieval.system.atomic import write_atomically
from rbot_retrieval.system.errors import RbotError
from rbot_retrieval.system.redaction import redact

T = TypeVar("T")


def run_scheduled(project: Project, folder: Path, history: str | None = None) -> Advice:
    """Each file is written as soon as it is known. Only the report's failure raises."""
    job = _Job(project, folder)
    report = fresh_report(project, page=True)
    # An earlier run's file must not pass for this one's.
    for stale in (*FINDINGS, ADVICE_FILE):
        (folder / stale).unlink(missing_ok=True)
    job.write(REPORT, report)
    past = job.attempt("history", lambda: past_of(project, history))
    previous = job.attempt("history", lambda: latest(past, "forge.json", ForgeReport))
    forge = None
    if project.spec.traits.saved:
        job.notes.append("Forge was left out: a saved run cannot answer new queries.")
    else:
        forge = job.attempt("forge", lambda: run_forge(project, previous))
    offers, before = Offers(project, folder), previous.known_sections if previous else None
    known = job.attempt("additions", lambda: offers.known_sections(before))
    job.write("forge.json", forge and forge.model_copy(update={"known_sections": known}))
    traffic = job.attempt("traffic", lambda: _traffic(project, report))
    job.write("traffic.json", traffic)
    if "bench" in project.file.values:
        job.write("bench.json", job.attempt("bench", lambda: run_bench(project)))
    trends = job.attempt("trends", lambda: project_trends(project, past, this_run(report, forge)))
    offered = (
        job.attempt("replacements", offers.replacements),
        job.attempt("additions", lambda: offers.additions(known)),
    )
    earlier = job.attempt("history", lambda: latest(past, "advice.json", Advice))
    evidence = AdviceSources(
        report, trends or Trends(), forge, traffic, job.broken, tuple(job.notes), offered, earlier
    )
    advice = job.attempt("trials", lambda: advice_of(project, evidence))
    advice = advice or advice_of(project, evidence, trials=False)
    job.write("advice.json", advice)
    write_atomically(folder / ADVICE_FILE, issue_body(advice))
    return advice


def _traffic(project: Project, report: Report) -> TrafficReport | None:
    traffic = analyse_traces(project, report_scores(report))
    if traffic.traces:
        return shown_only(traffic, text_policy(project))
    if "path" in project.config.traces.model_fields_set:
        raise RbotError(
            "holds no traces.",
            path=project.config.traces.path,
            fix="Fetch them into that folder in a step before rbot's.",
        )
    return None


class _Job:
    def __init__(self, project: Project, folder: Path) -> None:
        self._project, self._folder = project, folder
        self.broken: dict[str, str] = {}
        self.notes: list[str] = []
        folder.mkdir(parents=True, exist_ok=True)

    def attempt(self, part: str, work: Callable[[], T]) -> T | None:
        """None if the part broke down, which the advice then says."""
        try:
            return work()
        except Exception as error:
            if not isinstance(error, RbotError | OSError):
                traceback.print_exc()
            message = (
                str(error) if isinstance(error, RbotError) else f"{type(error).__name__}: {error}"
            )
            message = redact(message, self._project.workspace)
            self._project.warnings.add(f"The {part} part broke down: {message}")
            # An error may quote a query, a passage or a trace.
            hidden = text_policy(self._project) != "show" or not isinstance(error, RbotError)
            self.broken[part] = "The job's log has the error." if hidden else message
            return None

    def write(self, name: str, findings: Model | None) -> None:
        if findings is not None:
            write_atomically(self._folder / name, findings.model_dump_json() + "\n")
