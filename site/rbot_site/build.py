"""A whole site, file by file. The same data gives the same bytes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from rbot_analyzers.history.runs import History, ProjectHistory
from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Model
from rbot_site.pages import findings
from rbot_site.pages.frame import Frame, assets, render
from rbot_site.pages.lineage import lineage_parts
from rbot_site.pages.overview import Overview, badge
from rbot_site.pages.parts import Parts
from rbot_site.pages.project import HOME, Listed, ProjectSite
from rbot_site.pages.report import ReportPage

File = tuple[str, str]
"""A POSIX path below the site's top, and the text that goes there."""


def site_files(
    history: History,
    reports: Sequence[Report],
    given: Sequence[Model],
    warn: Callable[[str], None],
) -> Iterator[File]:
    """Each file of the site, some twice with equal text. `given` are findings of its project."""
    names = project_names(history, reports)
    projects = [
        ProjectSite(
            history.project(name) or ProjectHistory(name),
            warn,
            [report for report in reports if report.project.name == name],
            given,
            alone=len(names) == 1,
        )
        for name in names
    ]
    yield from ((asset.path, asset.text) for asset in assets())
    yield "404.html", render("404.html", frame=Frame(), repository=history.repository_url)
    yield "badge.svg", badge(projects)
    if len(projects) != 1:
        overviews = [Overview(project, Frame(HOME)) for project in projects]
        yield HOME, render("projects.html", frame=Frame(HOME), overviews=overviews)
    for project in projects:
        yield from _project_files(project)


def project_names(history: History, reports: Sequence[Report]) -> list[str]:
    names = {project.name for project in history.projects}
    return sorted(names | {report.project.name for report in reports})


def _project_files(project: ProjectSite) -> Iterator[File]:
    if not project.is_one_report:
        for path in [project.path(HOME), *[HOME] * project.alone]:
            yield path, Overview(project, project.frame(path)).html("overview.html")
    if project.history.entries:
        path = project.path("history.html")
        yield path, Overview(project, project.frame(path)).html("history.html")
    yield project.path("badge.svg"), badge([project])
    yield from findings.pages(project)
    shared = Parts()
    lineages = lineage_parts(project, shared)
    yield from shared.files()
    for listed in (*project.files, *project.timeline, *project.pulls):
        yield from _report_files(project, listed, lineages)


def _report_files(
    project: ProjectSite, listed: Listed, lineages: Mapping[str, str]
) -> Iterator[File]:
    frame, parts = project.frame(listed.path), Parts()
    if (report := project.read(listed)) is None:
        yield listed.path, render("thinned.html", frame=frame, entry=listed.entry)
    else:
        page = ReportPage(report, frame, parts, listed.entry, lineages)
        yield listed.path, project.drawn(listed.path, page.html, listed.entry)
        yield from parts.files()
