"""The pages for the Advisor, Forge, traces and the bench: each a view, with charts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from rbot_analyzers.report.advisor import Advice
from rbot_analyzers.report.forge import ForgeReport
from rbot_analyzers.report.traces import Day
from rbot_analyzers.wording import duration
from rbot_reporter.render.blocks import Line, View
from rbot_reporter.views.advisor import advisor_view
from rbot_reporter.views.bench import bench_view
from rbot_reporter.views.forge import forge_view
from rbot_reporter.views.history import decline_headline
from rbot_reporter.views.links import THIS_PAGE, Links
from rbot_reporter.views.metrics import share
from rbot_reporter.views.traces import traces_view
from rbot_reporter.views.trends import NOTHING_KNOWN, Known
from rbot_site.charts.pareto import pareto_plots
from rbot_site.charts.plot import Chart
from rbot_site.charts.rows import Whisker, intervals
from rbot_site.charts.trends import TrendPoint, shift_charts, trend
from rbot_site.pages.frame import render
from rbot_site.pages.project import CONTRADICTIONS, HOME, ProjectFindings, ProjectSite

_MOST_TRENDS = 40


def pages(project: ProjectSite) -> Iterator[tuple[str, str]]:
    for title, found in project.findings.items():
        path = project.path(f"{title.lower()}.html")
        yield path, project.drawn(path, partial(_page, project, path, title, found))


def digests(project: ProjectSite) -> Iterator[tuple[str, Line]]:
    """Each page's title, with its one sentence."""
    for title, found in project.findings.items():
        try:
            view = _PAGES[title].view(found.findings, NOTHING_KNOWN)
        except CONTRADICTIONS:
            view = View("The page could not be drawn")
        yield title, view.conclusion or view.headline


def _page(project: ProjectSite, path: str, title: str, found: ProjectFindings[Any]) -> str:
    page, frame = _PAGES[title], project.frame(path)
    return render(
        page.template,
        frame=frame,
        current=title,
        entry=found.entry,
        report=found.findings,
        report_url=found.entry and frame.url(project.listed(found.entry).path),
        view=page.view(found.findings, project.known(frame)),
        **page.charts(project, found.findings),
    )


def _advisor(project: ProjectSite, report: Advice) -> dict[str, object]:
    pages = project.known(project.frame(project.path(HOME))).pages
    decline = project.decline
    is_told = decline and any(s.standing and s.trend == decline.metric for s in report.shifts)
    return {
        "untold": decline and decline.is_real and not is_told and decline_headline(decline),
        "shifted": list(shift_charts(report, pages, shifted=True)),
        "steady": list(islice(shift_charts(report, pages, shifted=False), _MOST_TRENDS)),
    }


def _forge(project: ProjectSite, report: ForgeReport) -> dict[str, object]:
    compared = any(shape.delta is not None for shape in report.shapes)
    estimates = [
        Whisker(shape.delta, shape.delta_ci, doubtful=not shape.weak)
        if compared
        else Whisker(shape.score, shape.ci)
        for shape in report.shapes
    ]
    samples = [
        TrendPoint(each.entry.time, earlier.score, earlier.ci, each.entry.commit[:7])
        for each in reversed(list(project.stored("forge.json", ForgeReport)))
        if each.entry and (earlier := each.findings).metric == report.metric
        if earlier.score is not None
    ]
    label = "difference from yours" if compared else report.metric
    return {
        "column": intervals(label, estimates, changes=compared),
        "trend": trend(f"{report.metric} on all kinds", samples) if len(samples) > 1 else None,
    }


def _by_day(days: Iterable[Day]) -> Iterator[Chart]:
    dated = {}
    for each in sorted(days, key=lambda each: each.date):
        with suppress(ValueError):
            dated[datetime.fromisoformat(each.date).replace(tzinfo=UTC)] = each
    if len(dated) < 2:
        return
    counts = [TrendPoint(at, each.traces) for at, each in dated.items()]
    yield trend("traces a day", counts, text="{:,.0f}".format, from_zero=True)
    if rates := [TrendPoint(at, d.suspected / d.traces) for at, d in dated.items() if d.traces]:
        yield trend("suspected failures", rates, text=share, from_zero=True)
    if slow := [TrendPoint(at, each.latency.p95) for at, each in dated.items() if each.latency]:
        yield trend("time of the slowest 5%", slow, text=duration, span=1e-3, from_zero=True)


class _Page(NamedTuple):
    template: str
    view: Callable[[Any, Known], View]
    charts: Callable[[ProjectSite, Any], Mapping[str, object]]
    """What the template adds to the view."""


_PAGES = {
    "Advisor": _Page("advisor.html", advisor_view, _advisor),
    "Forge": _Page("forge.html", lambda found, _: forge_view(found, Links(page=THIS_PAGE)), _forge),
    "Traffic": _Page(
        "traces.html",
        lambda found, _: traces_view(found),
        lambda _, found: {"charts": list(_by_day(found.days))},
    ),
    "Bench": _Page(
        "bench.html",
        lambda found, _: bench_view(found),
        lambda _, found: {"charts": pareto_plots(found)},
    ),
}
