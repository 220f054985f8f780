"""The pages of a scheduled run's findings: the Advisor, Forge, traffic and the bench."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from typing import Any

from rbot_analyzers.advisor.findings import Advice
from rbot_analyzers.diagnosis.findings import BenchReport
from rbot_analyzers.forge.findings import ForgeReport
from rbot_analyzers.traffic.findings import Day, TrafficReport
from rbot_analyzers.wording import duration
from rbot_reporter import advice, forge
from rbot_reporter.bench import bench_blocks
from rbot_reporter.blocks import Block, Heading, Line, Paragraph, Section
from rbot_reporter.traffic import share, traffic_blocks
from rbot_site.charts.pareto import pareto_plots
from rbot_site.charts.plot import Chart
from rbot_site.charts.rows import Estimate, intervals
from rbot_site.charts.shifts import shift_charts
from rbot_site.charts.trends import Sample, trend
from rbot_site.project import HOME, Found, ProjectSite
from rbot_site.rendering import render

_MOST_TRENDS = 40


def pages(project: ProjectSite) -> Iterator[tuple[str, str]]:
    page = partial(_page, project)
    if advised := project.advice:
        yield page("Advisor", advised, partial(_advisor, project))
    if found := project.forge:
        yield page("Forge", found, partial(_forge, project))
    if traffic := project.traffic:
        yield page("Traffic", traffic, _traffic)
    if bench := project.bench:
        yield page("Bench", bench, _bench)


def traffic_headline(report: TrafficReport) -> Line:
    return _heading(traffic_blocks(report))


def _page(
    project: ProjectSite, title: str, found: Found[Any], values: Callable[[Any], dict[str, object]]
) -> tuple[str, str]:
    name = f"{title.lower()}.html"
    path = project.path(name)

    def draw() -> str:
        frame = project.frame(path)
        return render(
            name,
            frame=frame,
            current=title,
            entry=found.entry,
            report=found.findings,
            report_url=found.entry and frame.url(project.page_of(found.entry)),
            **values(found.findings),
        )

    return path, project.drawn(path, draw)


def advice_headline(report: Advice) -> str:
    sentence = advice.headline(report).removeprefix("Advisor: ")
    return sentence[:1].upper() + sentence[1:]


def _advisor(project: ProjectSite, report: Advice) -> dict[str, object]:
    current = project.current
    return {
        "headline": advice_headline(report),
        "words": advice,
        "standing": advice.shift_items(report, standing=True),
        "past": advice.shift_items(report, standing=False),
        "shifted": list(shift_charts(report, shifted=True)),
        "steady": list(islice(shift_charts(report, shifted=False), _MOST_TRENDS)),
        "queries_url": current and project.frame(project.path(HOME)).url(current.path),
    }


def _forge(project: ProjectSite, report: ForgeReport) -> dict[str, object]:
    compared = any(shape.delta is not None for shape in report.shapes)
    estimates = [
        Estimate(shape.delta, shape.delta_ci, doubtful=not shape.weak)
        if compared
        else Estimate(shape.score, shape.ci)
        for shape in report.shapes
    ]
    samples = [
        Sample(each.entry.time, earlier.score, earlier.ci, each.entry.commit[:7])
        for each in project.stored("forge.json", ForgeReport)
        if each.entry and (earlier := each.findings).metric == report.metric
        if earlier.score is not None
    ]
    label = "change from the baseline" if compared else report.metric
    return {
        "headline": forge.headline(report),
        "words": forge,
        "compared": compared,
        "column": intervals(label, estimates, changes=compared),
        "trend": trend(f"{report.metric} on all sets", samples) if len(samples) > 1 else None,
    }


def _traffic(report: TrafficReport) -> dict[str, object]:
    return _parts(traffic_blocks(report)) | {"charts": list(_by_day(report.days))}


def _by_day(days: Iterable[Day]) -> Iterator[Chart]:
    dated = {}
    for each in days:
        with suppress(ValueError):
            dated[datetime.fromisoformat(each.date).replace(tzinfo=UTC)] = each
    if len(dated) < 2:
        return
    counts = [Sample(at, each.traces) for at, each in dated.items()]
    yield trend("traces a day", counts, text="{:,.0f}".format, from_zero=True)
    if rates := [Sample(at, d.suspected / d.traces) for at, d in dated.items() if d.traces]:
        yield trend("suspected failures", rates, text=share, from_zero=True)
    if slow := [Sample(at, each.latency.p95) for at, each in dated.items() if each.latency]:
        yield trend("p95 latency", slow, text=duration, span=1e-3, from_zero=True)


def _bench(report: BenchReport) -> dict[str, object]:
    """The page opens with the conclusion, which ends the blocks."""
    blocks = list(bench_blocks(report)) if report.pipelines else []
    if blocks and isinstance(blocks[-1], Paragraph):
        blocks.pop()
    return _parts(blocks) | {"charts": pareto_plots(report)}


def _parts(blocks: Iterable[Block]) -> dict[str, object]:
    blocks = list(blocks)
    return {
        "headline": _heading(blocks),
        "opening": [block for block in blocks if not isinstance(block, Heading | Section)],
        "sections": [block for block in blocks if isinstance(block, Section)],
    }


def _heading(blocks: Iterable[Block]) -> Line:
    return next((block.line for block in blocks if isinstance(block, Heading)), "")
