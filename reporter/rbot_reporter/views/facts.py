"""The short facts that go with a review: on its questions, its answers and its figures."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.base import Location
from rbot_analyzers.wording import count, figure
from rbot_reporter.render.blocks import Code, Line
from rbot_reporter.views.headline import lead_change
from rbot_reporter.views.labels import news
from rbot_reporter.views.links import Links
from rbot_reporter.views.terms import tally


def lead_figure(report: Report) -> str:
    """Such as "recall@10 0.948 → 0.714"."""
    lead = lead_change(report)
    values = [figure(value) for value in (lead.base, lead.head) if value is not None]
    return f"{report.metric} {' → '.join(dict.fromkeys(values))}" if values else ""


def facts(report: Report) -> Iterator[str]:
    """What to know when reading the figures."""
    lead, suite, diff = lead_change(report), report.suite, report.diff
    if told := tally(report.fates):
        yield f"Of the questions, {told}."
    elif diff is not None and diff.changed:
        yield f"{diff.changed:,} of {count(diff.queries, 'question')} got other results."
    if report.noise and report.noise.explains_change:
        yield "That is within the retriever's own noise."
    if report.fates["removed"] and suite.compared:
        yield "A removed answer is left out of the figures, both before and after."
    yield from suite_news(report)
    if suite.added and lead.suite is not None:
        yield f"With the new, {report.metric} is {figure(lead.suite)}."
    if report.base and report.head and report.base.k != report.head.k:
        yield f"The base returns {count(report.base.k, 'hit')} and this change {report.head.k}."
    unlabelled = suite.unlabelled - (report.labels.unscored if report.labels else 0)
    if unlabelled > 0 and suite.compared:
        yield f"{count(unlabelled, 'question')} without an expected answer went unscored."
    if lead.detectable is not None:
        least = figure(max(lead.detectable, 0.01), 2)
        yield f"These questions can show a drop in {report.metric} of about {least} or more."


def suite_news(report: Report) -> Iterator[str]:
    """What became of the test questions and of their expected answers."""
    suite = report.suite
    if report.labels is not None:
        yield from news(report.labels)
    if suite.added:
        yield f"{count(len(suite.added), 'new question')} will count from the next change on."
    if suite.unlabelled > (report.labels.unscored if report.labels else 0) and not suite.compared:
        yield "No question has an expected answer, so rbot cannot tell better from worse."


def new_text_news(report: Report, links: Links) -> Iterator[Line]:
    """Whether the text that the change wrote can be found, and whether anything tests it."""

    def place(location: Location | None, name: str, more: int) -> Line:
        first = links.to(report, location) if location else Code(name[:120])
        return [first, f" (and {more:,} more)" if more else ""]

    section = report.exposure
    if section is not None and (asked := section.self_query) and asked.unsurfaced:
        first, more = asked.unsurfaced[0], asked.asked - asked.surfaced - 1
        where = place(first.location, first.id, more)
        yield ["The changed text at ", where, " is not found even by its own words."]
    elif section is not None and (text := section.changed_text) and text.uncovered_list:
        head = text.uncovered_list[0]
        where = place(head.location, head.doc, text.uncovered - 1)
        yield ["No test question covers the changed text at ", where, " yet."]
