"""A review as a comment of limited size, or for a terminal. A pass that lost nothing is brief."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rbot_analyzers.report import Report
from rbot_reporter.render.blocks import Block, Heading, Link, Paragraph, Section, View
from rbot_reporter.render.markdown import ICONS, to_markdown
from rbot_reporter.views.brief import brief_view, is_brief, unchanged
from rbot_reporter.views.facts import lead_figure
from rbot_reporter.views.headline import headline
from rbot_reporter.views.links import NO_LINKS, Links
from rbot_reporter.views.review import review_view

_ON_TOP = ("Figures", "Questions", "Answers")
"""The folds that a comment always lists. Others are inside one more fold, unless urgent."""


def render_comment(
    report: Report, links: Links = NO_LINKS, limit: int | None = None, *, verbose: bool = False
) -> str:
    """Markdown of at most `limit` bytes. To fit, whole sections are dropped from the end."""
    if is_brief(report) and not verbose:
        view = brief_view(report, links)
        top: list[Block] = [Paragraph([f"{ICONS['pass']} ", view.headline])]
        sections = [*_figures(view, report), *view.sections]
        closing = view.closing if report.changed or sections else ()
    else:
        view = review_view(report, links)
        top = [Heading(view.headline, view.tone), *view.opening]
        sections = sorted([*_figures(view, report), *view.sections], key=_is_method)
        closing = view.closing
    for kept in range(len(sections), -1, -1):
        rest = _left_out(sections[kept:], links)
        text = to_markdown([*top, *_folds(sections[:kept]), *rest, *closing])
        if limit is None or len(text.encode("utf-8", "replace")) <= limit:
            return text
    return to_markdown([Heading(headline(report), report.verdict), *_left_out(sections, links)])


def _figures(view: View, report: Report) -> list[Section]:
    blocks = [*filter(None, [view.figures]), *view.remarks]
    return [Section("Figures", lead_figure(report), blocks)] if blocks else []


def _is_method(section: Section) -> bool:
    return not section.urgent and section.title not in _ON_TOP


def _folds(sections: Sequence[Section]) -> list[Section]:
    method = list(filter(_is_method, sections))
    folds = [section for section in sections if not _is_method(section)]
    return [*folds, Section("How this was measured", "", method)] if method else folds


def review_blocks(report: Report, links: Links = NO_LINKS, *, verbose: bool = False) -> list[Block]:
    """The review for a terminal."""
    if verbose or not is_brief(report):
        return list(review_view(report, links))
    return list(replace(brief_view(report, links), remarks=()))


def quiet_line(report: Report) -> str | None:
    """The review as one line, or None if anything changed or needs a note or an action."""
    is_quiet = is_brief(report) and not (report.changed or report.project.option)
    is_alone = is_quiet and len(review_blocks(report)) == 1
    return f"{headline(report)}. {unchanged(report)}" if is_alone else None


def _left_out(sections: Sequence[Section], links: Links) -> list[Block]:
    if not sections:
        return []
    names = ", ".join(section.title for section in sections)
    rest = Link("the full report", links.page or links.summary)
    return [Paragraph([f"Left out for length: {names}. See ", rest, "."])]
