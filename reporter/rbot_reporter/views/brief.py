"""A pass in which no answer was lost, told in a line or two."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from rbot_analyzers.report import Report
from rbot_analyzers.wording import count
from rbot_reporter.render.blocks import Line, Paragraph, Section, View, joined
from rbot_reporter.views.cause import cause_line
from rbot_reporter.views.examples import example
from rbot_reporter.views.facts import new_text_news, suite_news
from rbot_reporter.views.headline import was_not_run
from rbot_reporter.views.inputs import warnings_section
from rbot_reporter.views.labels import first_edit, labels_section
from rbot_reporter.views.links import Links
from rbot_reporter.views.queries import queries_section
from rbot_reporter.views.review import footer, review_view, title
from rbot_reporter.views.stability import noise_section, store_section


def is_brief(report: Report) -> bool:
    if report.verdict != "pass" or report.acceptances:
        return False
    if not report.changed:
        return True
    fates = report.fates
    # Without a base or without labels, the figures and the moved results are all there is.
    judged = report.base is not None and not report.base.error and report.suite.compared > 0
    return judged and not (fates["lost"] or fates["failed"])


def brief_view(report: Report, links: Links) -> View:
    """Only a gain comes with its figures."""
    closing = footer(report, links, brief=True)
    view = View(
        joined([[title(report), "."], *_sentences(report, links)]),
        "pass",
        sections=_sections(report, links),
        closing=[Paragraph(closing)] if closing else [],
    )
    if not report.fates["gained"]:
        return view
    whole = review_view(report, links, ())
    return replace(view, figures=whole.figures, remarks=whole.remarks)


def unchanged(report: Report) -> str:
    if was_not_run(report):
        return "Nothing that it reads changed."
    return f"The same results for {count(report.suite.queries, 'question')}."


def _sentences(report: Report, links: Links) -> Iterator[Line]:
    if not report.changed or was_not_run(report):
        yield unchanged(report)
    if not report.changed:
        return
    if gainer := next((query for query in report.queries if query.fate == "gained"), None):
        yield ["For example, ", example(gainer, report, links)]
        yield cause_line(report, links) or ""
    elif lower := report.fates["lower"]:
        yield f"For {lower:,} of {count(report.suite.compared, 'question')} it ranks lower."
    yield from suite_news(report)
    if report.labels is not None:
        yield first_edit(report.labels, partial(links.to, report))
    yield from new_text_news(report, links)


def _sections(report: Report, links: Links) -> list[Section]:
    """Only what asks for a look: answers that this change touches, warnings, and instability."""
    builders = [warnings_section, noise_section, store_section]
    if report.labels and any(label.new or label.fleeting for label in report.labels.findings):
        builders.insert(0, labels_section)
    if report.fates["gained"]:
        builders.insert(0, queries_section)
    return [section for build in builders if (section := build(report, links))]
