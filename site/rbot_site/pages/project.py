"""What the site knows of one project, and where its pages go."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from rbot_analyzers.advisor.decline import Decline, find_decline
from rbot_analyzers.history.runs import Entry, ProjectHistory, Summary, pull_page, run_page
from rbot_analyzers.report import Report
from rbot_analyzers.report.advisor import Advice
from rbot_analyzers.report.base import Model
from rbot_analyzers.report.diagnosis import BenchReport
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import TrafficReport
from rbot_reporter.views.links import Links
from rbot_reporter.views.trends import Known
from rbot_retrieval.system.errors import RbotError
from rbot_site.pages.frame import Frame, MenuItem, render

M = TypeVar("M", bound=Model)
HOME = "index.html"
CONTRADICTIONS = (LookupError, ArithmeticError, ValueError, TypeError, AttributeError)
"""What drawing raises when a valid file contradicts itself."""


@dataclass(frozen=True, slots=True)
class ProjectFindings(Generic[M]):
    findings: M
    entry: Entry | None = None
    """The scheduled run that made the findings, or None if they come from a file."""


@dataclass(frozen=True, slots=True)
class Listed:
    """A report as an overview lists it."""

    path: str
    summary: Summary
    entry: Entry | None = None
    report: Report | None = None
    """Set only for a report that was given as a file; the others are read on demand."""


@dataclass(frozen=True)
class ProjectSite:
    history: ProjectHistory
    warn: Callable[[str], None]
    reports: Sequence[Report] = ()
    given: Sequence[Model] = ()
    """Findings from files, which replace those in the history."""
    alone: bool = True
    """Whether the site has no other project."""

    @property
    def name(self) -> str:
        return self.history.name

    def path(self, name: str) -> str:
        return f"p/{self.history.slug}/{name}"

    @property
    def is_one_report(self) -> bool:
        """Whether the site holds a single report, which is then its front page."""
        return self.alone and len(self.reports) == 1 and not self.history.entries

    @cached_property
    def timeline(self) -> list[Listed]:
        """The default branch, oldest first. A commit's own page goes to its review, if any."""
        runs, scheduled = self.history.runs, self.history.scheduled
        owners = {entry.commit: entry for entry in (*scheduled, *runs)}
        return [
            Listed(
                run_page(self.name, entry.commit)
                if owners[entry.commit] is entry
                else self.path(f"scheduled/{entry.run}-{entry.commit[:7]}/{HOME}"),
                entry.summary,
                entry,
            )
            for entry in self.history.timeline
        ]

    @cached_property
    def pulls(self) -> list[Listed]:
        """The pull requests, the newest first."""
        return [
            Listed(pull_page(self.name, entry.number), entry.summary, entry)
            for entry in reversed(self.history.pulls)
            if entry.number
        ]

    @cached_property
    def files(self) -> list[Listed]:
        return [
            Listed(
                HOME if self.is_one_report else self.path(f"report/{number}/{HOME}"),
                Summary.of(report),
                report=report,
            )
            for number, report in enumerate(self.reports, 1)
        ]

    @property
    def latest(self) -> Listed | None:
        """The newest report of the project's own state, which is never a pull request's."""
        return next(reversed([*self.files, *self.timeline]), None)

    @cached_property
    def health(self) -> Summary | None:
        """The latest figures. A scheduled run that passes does not undo its commit's review."""
        if (latest := self.latest) is None:
            return None
        review = self.history.runs[-1] if self.history.runs else None
        commit = latest.entry and latest.entry.commit
        if review is None or review.commit != commit or latest.summary.verdict != "pass":
            return latest.summary
        update = {"verdict": review.summary.verdict, "headline": review.summary.headline}
        return latest.summary.model_copy(update=update)

    @property
    def metric(self) -> str:
        """The one metric of the badge, the lists of runs and the lineages."""
        newest = self.latest or next(iter(self.pulls), None)
        return (newest and newest.summary.main_metric) or ""

    @cached_property
    def decline(self) -> Decline | None:
        """The site reads no config, so it knows what is muted from the latest advice."""
        shifts = self.advisor.findings.shifts if self.advisor else ()
        muted = {shift.id for shift in shifts if shift.worse}
        muted -= {shift.id for shift in shifts if shift.standing}
        try:
            return find_decline(self.history, muted)
        except RbotError as error:
            self.warn(str(error))
            bare = tuple(entry.with_files({}) for entry in self.history.scheduled)
            return find_decline(replace(self.history, scheduled=bare), muted)

    def known(self, frame: Frame) -> Known:
        """The questions' texts and the runs' pages, with addresses from the page in `frame`."""
        commits = (entry.commit for entry in self.history.timeline)
        return Known(
            Links(page=frame.url(self.current.path) if self.current else None),
            {query_id: text for query_id, text in self.questions.items() if text},
            {commit: frame.url(run_page(self.name, commit)) for commit in commits},
        )

    @cached_property
    def questions(self) -> dict[str, str | None]:
        """By id, the text of each question in the current report."""
        report = self.current and self.read(self.current)
        return {query.id: query.text for query in report.queries} if report else {}

    @cached_property
    def current(self) -> Listed | None:
        """The latest report that was not thinned, for links to a query."""
        whole = [each for each in self.timeline if each.entry and not each.entry.thinned]
        return next(reversed([*self.files, *whole]), None)

    def listed(self, entry: Entry) -> Listed:
        key = entry.run, entry.commit, entry.time
        return next(
            each for each in self.timeline if (e := each.entry) and (e.run, e.commit, e.time) == key
        )

    def read(self, listed: Listed) -> Report | None:
        """The report, or None with a warning if it is damaged, so that other pages get built."""
        try:
            return listed.entry.report() if listed.entry else listed.report
        except RbotError as error:
            self.warn(str(error))
            return None

    def drawn(self, path: str, draw: Callable[[], str], entry: Entry | None = None) -> str:
        """The page that `draw` gives, or a stand-in if its data contradicts itself.

        The stand-in shows the figures of `entry`, if there is one.
        """
        try:
            return draw()
        except CONTRADICTIONS as error:
            self.warn(f"{path} could not be drawn from its data: {error!r}.")
        return render(
            "thinned.html" if entry else "undrawn.html", frame=self.frame(path), entry=entry
        )

    @cached_property
    def advisor(self) -> ProjectFindings[Advice] | None:
        return self._latest("advice.json", Advice)

    @cached_property
    def forge(self) -> ProjectFindings[ForgeReport] | None:
        return self._latest("forge.json", ForgeReport)

    @cached_property
    def traces(self) -> ProjectFindings[TrafficReport] | None:
        return self._latest("traffic.json", TrafficReport)

    @cached_property
    def bench(self) -> ProjectFindings[BenchReport] | None:
        return self._latest("bench.json", BenchReport)

    @property
    def findings(self) -> dict[str, ProjectFindings[Any]]:
        """The latest findings of each kind that the project has, by the title of their page."""
        kinds: dict[str, ProjectFindings[Any] | None] = {
            "Advisor": self.advisor,
            "Forge": self.forge,
            "Traffic": self.traces,
            "Bench": self.bench,
        }
        return {title: found for title, found in kinds.items() if found}

    def stored(self, name: str, model: type[M]) -> Iterator[ProjectFindings[M]]:
        """The findings of each scheduled run that has them, the newest first."""
        for entry in reversed(self.history.scheduled):
            try:
                if findings := entry.findings(name, model):
                    yield ProjectFindings(findings, entry)
            except RbotError as error:
                self.warn(str(error))

    def frame(self, path: str) -> Frame:
        home = HOME if self.alone else self.path(HOME)
        menu = [MenuItem("Report" if self.is_one_report else "Overview", home)]
        menu += [MenuItem("History", self.path("history.html"))] * bool(self.history.entries)
        menu += [MenuItem(t, self.path(f"{t.lower()}.html")) for t in self.findings]
        return Frame(path, MenuItem(self.name, home), tuple(menu) if len(menu) > 1 else ())

    def _latest(self, name: str, model: type[M]) -> ProjectFindings[M] | None:
        given = (ProjectFindings(each) for each in self.given if isinstance(each, model))
        return next(given, None) or next(self.stored(name, model), None)
