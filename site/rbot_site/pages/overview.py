"""A project at a glance: its badge, the default branch's trends, and recent changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rbot_analyzers.history.runs import Measured, Summary
from rbot_analyzers.report.base import worst
from rbot_analyzers.wording import clip, duration, figure
from rbot_reporter.views.headline import headline
from rbot_site.charts.plot import Chart
from rbot_site.charts.trends import TrendPoint, trend
from rbot_site.pages.findings import digests
from rbot_site.pages.frame import Frame, render
from rbot_site.pages.project import Listed, ProjectSite

_MOST_METRICS = 8

_COLOURS = {"pass": "#1a7f43", "inconclusive": "#946200", "fail": "#c22f37"}
_CHARACTER, _PADDING = 6.6, 12


@dataclass(frozen=True)
class Overview:
    project: ProjectSite
    frame: Frame

    def html(self, template: str) -> str:
        project, findings = self.project, digests(self.project)
        return render(template, frame=self.frame, overview=self, project=project, digests=findings)

    @cached_property
    def metrics(self) -> list[str]:
        """The latest run's metrics, the leading one first."""
        if (latest := self.project.latest) is None:
            return []
        summary = latest.summary
        return sorted(summary.metrics, key=lambda name: name != summary.metric)[:_MOST_METRICS]

    @property
    def metric_trends(self) -> list[Chart]:
        return [chart for name in self.metrics if (chart := self._metric_trend(name))]

    @property
    def lead_trend(self) -> Chart | None:
        return self._metric_trend(self.metrics[0]) if self.metrics else None

    @cached_property
    def other_trends(self) -> list[Chart]:
        charts = (
            self._trend("coverage", lambda s: s.exposure.get("coverage")),
            self._trend("Gini", lambda s: s.exposure.get("gini")),
            self._trend("characters returned", lambda s: s.context, lambda v: figure(v, 0), 10),
            self._trend("p95 latency", lambda s: s.latency.get("p95"), duration, 1e-4),
        )
        return [chart for chart in charts if chart]

    def title(self, listed: Listed) -> str:
        if listed.report is not None:
            return headline(listed.report).replace("`", "")
        entry = listed.entry
        if entry is None or id(entry) in self._scheduled:
            return "Scheduled run"
        return entry.title or entry.commit[:7]

    @cached_property
    def _scheduled(self) -> set[int]:
        return set(map(id, self.project.history.scheduled))

    def _metric_trend(self, name: str) -> Chart | None:
        return self._trend(name, lambda summary: summary.metrics.get(name))

    def _trend(
        self,
        label: str,
        read: Callable[[Summary], Measured | float | None],
        text: Callable[[float], str] | None = None,
        span: float = 0.05,
    ) -> Chart | None:
        samples = [
            TrendPoint(
                entry.time,
                found.value if isinstance(found, Measured) else found,
                found.ci if isinstance(found, Measured) else None,
                f"{entry.commit[:7]} {self.title(each)}",
                entry.commit_url or self.frame.url(each.path),
            )
            for each in self.project.timeline
            if (entry := each.entry) and (found := read(each.summary)) is not None
        ]
        if len(samples) < 2:
            return None
        return trend(label, samples, text=text, span=span, numbers=False)


def badge(latest: Sequence[Summary]) -> str:
    """The worst verdict of the projects' latest runs; for one project, its leading metric too."""
    verdict = worst(summary.verdict for summary in latest)
    name, value = "retrieval", str(verdict) if latest else "no runs"
    if len(latest) == 1 and (lead := latest[0].metrics.get(latest[0].metric or "")):
        name = clip(latest[0].metric or "", 30)
        value = figure(lead.value, 2) + ("" if verdict == "pass" else f" · {verdict}")
    left, right = (round(len(text) * _CHARACTER) + _PADDING for text in (name, value))
    colour = _COLOURS[verdict] if latest else "#68717d"
    return render("badge.svg", name=name, value=value, left=left, right=right, colour=colour)
