"""Each query's history, built once for a project and loaded by all of its reports."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from markupsafe import Markup

from rbot_analyzers.history.lineage import Lineage, Lineages, Move, Point
from rbot_analyzers.history.runs import ProjectHistory, pull_page, run_page
from rbot_retrieval.system.errors import RbotError
from rbot_site.charts.plot import Chart
from rbot_site.charts.trends import TrendPoint, trend
from rbot_site.pages.frame import render
from rbot_site.pages.parts import Parts
from rbot_site.pages.project import ProjectSite

_MOST_MOVES = 12
_EVERY_POINT = 20


def lineage_parts(project: ProjectSite, parts: Parts) -> dict[str, str]:
    """By query id, the part that holds its history, for the queries of the project's latest run."""
    latest = project.latest
    metric = project.metric
    ids = set(project.questions)
    ids.update(latest.summary.queries.ids if latest and latest.summary.queries else ())
    try:
        views = _views(project, Lineages(project.history, metric), sorted(ids))
    except RbotError:
        views = _views(project, Lineages(_readable(project), metric), sorted(ids))
    return dict(zip(views, parts.add_fragments(views.values()), strict=True))


def _views(project: ProjectSite, lineages: Lineages, ids: list[str]) -> dict[str, Markup]:
    traffic = project.traces and project.traces.findings
    advice = project.advisor and project.advisor.findings
    views = {}
    for query_id in ids:
        lineage = lineages.of(query_id)
        concerns = advice.concerning(query_id) if advice else ()
        if lineage.points or lineage.moves or concerns or (traffic and traffic.traces):
            views[query_id] = render(
                "report/lineage.html",
                lineage=lineage,
                merged=[move for move in reversed(lineage.moves) if move.landed],
                proposed=[move for move in reversed(lineage.moves) if not move.landed],
                most=_MOST_MOVES,
                page_of=partial(_page_of, project.name),
                chart=_chart(lineage),
                traffic=traffic,
                concerns=concerns,
                id=query_id,
            )
    return views


def _page_of(project: str, move: Move) -> str:
    is_pull = move.number and not move.landed
    return pull_page(project, move.number or 0) if is_pull else run_page(project, move.commit)


def _readable(project: ProjectSite) -> ProjectHistory:
    pulls = [each.entry for each in reversed(project.pulls) if each.entry and project.read(each)]
    return replace(project.history, pulls=tuple(pulls))


def _chart(lineage: Lineage) -> Chart | None:
    """A flat history needs no chart. A long stretch of equal values is drawn from its two ends."""
    points = lineage.points
    if len({point.value for point in points}) < 2:
        return None
    shown = [
        point
        for at, point in enumerate(points)
        if len(points) <= _EVERY_POINT
        or at in (0, len(points) - 1)
        or not points[at - 1].value == point.value == points[at + 1].value
    ]
    return trend(lineage.metric, list(map(_sample, shown)), span=1)


def _sample(point: Point) -> TrendPoint:
    edited = " (its text or labels changed)" if point.edited else ""
    return TrendPoint(point.time, point.value, title=point.commit[:7] + edited)
