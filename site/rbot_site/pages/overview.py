"""A project at a glance: its badge, the default branch's trends, and recent changes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rbot_analyzers.history.runs import Measured, Summary
from rbot_analyzers.report.base import Verdict, worst
from rbot_analyzers.wording import clip, duration, figure
from rbot_reporter.views.headline import headline
from rbot_reporter.views.history import decline_headline, decline_text
from rbot_reporter.views.terms import meaning
from rbot_site.charts.plot import Chart
from rbot_site.charts.trends import TrendPoint, trend
from rbot_site.pages.findings import digests
from rbot_site.pages.frame import Frame, render
from rbot_site.pages.project import Listed, ProjectSite

_MOST_METRICS = 8
_MOST_LOST = 200

_COLOURS = {"pass": "#1a7f43", "inconclusive": "#946200", "fail": "#c22f37"}
_CHARACTER, _PADDING = 6.6, 12


@dataclass(frozen=True)
class Overview:
    project: ProjectSite
    frame: Frame

    def html(self, template: str) -> str:
        project, findings = self.project, digests(self.project)
        return render(template, frame=self.frame, overview=self, project=project, digests=findings)

    @property
    def verdict(self) -> Verdict:
        return _verdict(self.project)

    @property
    def headline(self) -> str:
        health, decline = self.project.health, self.project.decline
        if decline and decline.is_real and not (health and health.verdict == "fail"):
            return decline_headline(decline)
        return (health and health.headline) or "The default branch passes its checks"

    @property
    def decline(self) -> tuple[str, str, list[Listed]] | None:
        """Its headline, its figures and its merges."""
        if (decline := self.project.decline) is None:
            return None
        merges = list(map(self.project.listed, decline.costly))
        return decline_headline(decline), decline_text(decline), merges

    @property
    def lost(self) -> list[tuple[str, str | None]]:
        """The text and the address of each question that the decline lost."""
        decline, known = self.project.decline, self.project.known(self.frame)
        ids = decline.lost[:_MOST_LOST] if decline else []
        return [(known.texts.get(each, each), known.links.query(each)) for each in ids]

    @cached_property
    def metrics(self) -> list[str]:
        """The latest run's metrics, the main one first."""
        latest = self.project.latest
        return list(latest.summary.metrics)[:_MOST_METRICS] if latest else []

    @property
    def metric_trends(self) -> list[Chart]:
        return [chart for name in self.metrics if (chart := self._metric_trend(name))]

    @property
    def lead_trend(self) -> Chart | None:
        return self._metric_trend(self.metrics[0]) if self.metrics else None

    @cached_property
    def other_trends(self) -> list[Chart]:
        charts = (
            self._trend(
                "Share of the text that questions reach: higher is better",
                lambda s: s.exposure.get("coverage"),
            ),
            self._trend(
                "Concentration of results (Gini): lower is better", lambda s: s.exposure.get("gini")
            ),
            self._trend(
                "Characters returned for a question",
                lambda s: s.context,
                lambda v: figure(v, 0),
                10,
            ),
            self._trend("Time of the slowest 5%", lambda s: s.latency.get("p95"), duration, 1e-4),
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
        title = f"{name}: {meaning(name)}" if meaning(name) else name
        return self._trend(title, lambda summary: summary.metrics.get(name))

    def _trend(
        self,
        title: str,
        read: Callable[[Summary], Measured | float | None],
        text: Callable[[float], str] | None = None,
        span: float = 0.05,
    ) -> Chart | None:
        urls = {id(each.entry): self.frame.url(each.path) for each in self.project.timeline}
        samples = [
            TrendPoint(
                entry.time,
                found.value if isinstance(found, Measured) else found,
                found.ci if isinstance(found, Measured) else None,
                entry.title or "Scheduled run",
                urls.get(id(entry)),
            )
            for entry in self.project.history.with_origin
            if (found := read(entry.summary)) is not None
        ]
        if len(samples) < 2:
            return None
        return replace(trend("", samples, text=text, span=span, numbers=False), title=title)


def _verdict(project: ProjectSite) -> Verdict:
    """Merges that each passed may add up to a fall, and that is no pass."""
    own = project.health.verdict if project.health else "pass"
    return worst([own, "inconclusive" if project.decline and project.decline.is_real else "pass"])


def badge(projects: Sequence[ProjectSite]) -> str:
    """The worst verdict of the projects' default branches; for one project, its main metric too."""
    latest = [project for project in projects if project.health]
    verdict = worst(map(_verdict, latest))
    is_own = any(each.health and each.health.verdict == verdict for each in latest)
    word = str(verdict) if is_own else "has fallen"
    name, value = "retrieval", word if latest else "no runs"
    health = latest[0].health if len(latest) == 1 else None
    if health and (lead := health.metrics.get(latest[0].metric)):
        name = clip(latest[0].metric, 30)
        value = figure(lead.value, 2) + ("" if verdict == "pass" else f" · {word}")
    left, right = (round(len(text) * _CHARACTER) + _PADDING for text in (name, value))
    colour = _COLOURS[verdict] if latest else "#68717d"
    return render("badge.svg", name=name, value=value, left=left, right=right, colour=colour)
