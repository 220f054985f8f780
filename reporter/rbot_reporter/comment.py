"""A review as a comment of limited size, or for a terminal. A pass with no change is brief."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.render.blocks import Block, Link, Paragraph, Section, View
from rbot_reporter.render.markdown import ICONS, to_markdown
from rbot_reporter.views.headline import headline, was_not_run
from rbot_reporter.views.links import NO_LINKS, Links
from rbot_reporter.views.review import footer, review_view


def render_comment(report: Report, links: Links = NO_LINKS, limit: int | None = None) -> str:
    """Markdown of at most `limit` bytes. To fit, whole sections are dropped from the end."""
    view = review_view(report, links)
    sections = view.sections
    if _is_quiet(report) and not any(section.urgent for section in sections):
        return to_markdown([Paragraph([f"{ICONS['pass']} ", view.headline, ". ", _same(report)])])
    for kept in range(len(sections), -1, -1):
        closing = [*_left_out(sections[kept:], links), *view.closing]
        text = to_markdown(replace(view, sections=sections[:kept], closing=closing))
        if limit is None or len(text.encode("utf-8", "replace")) <= limit:
            return text
    return to_markdown(View(view.headline, view.tone, closing=_left_out(sections, links)))


def review_blocks(report: Report, links: Links = NO_LINKS, *, verbose: bool = False) -> list[Block]:
    """The review for a terminal."""
    view = review_view(report, links)
    if _is_quiet(report) and not verbose:
        view = View(
            [view.headline, ". ", _same(report)],
            "pass",
            sections=[section for section in view.sections if section.urgent],
            closing=footer(report, links, brief=True),
        )
    return list(view)


def quiet_line(report: Report) -> str | None:
    """The review as one line, or None if anything changed or needs a note or an action."""
    blocks = review_blocks(report) if _is_quiet(report) and not report.project.option else []
    return f"{headline(report)}. {_same(report)}" if len(blocks) == 1 else None


def _is_quiet(report: Report) -> bool:
    return report.verdict == "pass" and not report.changed


def _same(report: Report) -> str:
    if was_not_run(report):
        return "Nothing that it reads changed."
    return f"The same results for {count(report.suite.queries, 'query')}."


def _left_out(sections: Sequence[Section], links: Links) -> list[Block]:
    if not sections:
        return []
    names = ", ".join(section.title for section in sections)
    rest = Link("the full report", links.page or links.summary)
    return [Paragraph([f"Left out for length: {names}. See ", rest, "."])]
