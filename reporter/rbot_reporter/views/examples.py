"""The few questions that the first screen names, by their text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from rbot_analyzers.report import Report
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.report.queries import AnswerChange, QueryReport
from rbot_analyzers.wording import clip, count
from rbot_reporter.render.blocks import Block, Bullets, Code, Line, Link, Paragraph
from rbot_reporter.views.gates import is_about_answers, nothing_ran
from rbot_reporter.views.headline import concerned
from rbot_reporter.views.links import Links

_SHOWN = 3
_QUERY = 160
_FAILED = "These test questions got an error in place of search results"
_PINNED = "The project has pinned these test questions: their answers must stay near the top"


def question(query: QueryReport, report: Report, links: Links) -> Line:
    """A question's text, linked to its page or else to its line. Its id, if text is hidden."""
    url = links.query(query.id) or (links.file(report, query.location) if query.location else None)
    name = f"“{clip(query.text, _QUERY)}”" if query.text else Code(clip(query.id, 60))
    return Link(name, url)


def example(query: QueryReport, report: Report, links: Links) -> Line:
    """What happened to one question, as a sentence."""
    name, change = question(query, report, links), query.change
    if change is None or change.fate == "failed":
        return name
    place = _place(change, report, links)
    before, after = change.base_rank, change.head_rank
    if change.fate == "removed":
        return [name, " was answered by ", place, "."]
    if change.fate == "lost":
        was = f", which was result {before}" if before else ""
        others = f" It still finds {count(change.others_found, 'other answer')}."
        return [name, " no longer finds ", place, was, ".", others * bool(change.others_found)]
    if change.fate == "gained":
        return [name, " now finds ", place, f", as result {after}" if after else "", "."]
    if before and after and before != after:
        return [name, " finds ", place, f" as result {after}, where it was result {before}."]
    return [name, " still finds ", place, f", but scores {change.fate}."]


def _place(change: AnswerChange, report: Report, links: Links) -> Line:
    location, doc = change.location, Code(clip(change.doc, 80)) if change.doc else None
    if location is None:
        return doc or "its answer"
    if doc is None or location.path.endswith(change.doc or ""):
        return links.to(report, location)
    # One file holds many documents.
    return Link(doc, links.file(report, location))


def examples(gate: Gate | None, report: Report, links: Links) -> Iterator[Block]:
    """The questions behind the leading gate or, in a pass, those that lost their answer."""
    if gate is None:
        lead, queries = _asked(report), _with(report.queries, "lost")
        if not queries:
            lead, queries = _FAILED, _with(report.queries, "failed")
        elif gained := _with(report.queries, "gained"):
            queries.insert(_SHOWN - 1, gained[0])
    elif is_about_answers(gate, report):
        lead = _PINNED if gate.rule == "pins" else _asked(report)
        queries = _with(concerned(gate, report), "lost", "lower")
    elif gate.rule in ("labels", "scored"):
        lead = "The documents no longer hold the text that these test questions expect to find"
        queries = _with(report.queries, "removed")
    elif gate.rule == "errors" and not nothing_ran(report):
        lead, queries = _FAILED, _with(report.queries, "failed")
    elif gate.rule == "suite":
        yield from _edited(report, links)
        return
    else:
        return
    if queries:
        yield from _listed(lead, [example(q, report, links) for q in queries[:_SHOWN]], queries)


def _listed(lead: str, lines: Sequence[Line], every: Sequence[object]) -> Iterator[Block]:
    yield Paragraph(f"{lead}. For example:" if len(every) > len(lines) else f"{lead}:")
    yield Bullets(lines)


def _with(queries: Sequence[QueryReport], *fates: str) -> list[QueryReport]:
    return [query for fate in fates for query in queries if query.fate == fate]


def _asked(report: Report) -> str:
    top = count(report.head.k, "search result") if report.head else "search results"
    return f"rbot compared the top {top} for each test question, before and after this change"


def _edited(report: Report, links: Links) -> Iterator[Block]:
    suite, known = report.suite, {query.id: query for query in report.queries}
    edits = [
        (known[query], what)
        for ids, what in (
            (suite.removed, " is deleted."),
            (suite.rewritten, " is reworded."),
            (suite.labels_changed, " has an expected answer taken out or changed."),
        )
        for query in ids
        if query in known
    ]
    if edits:
        lead = "Test questions guard the search, so an edit that may weaken them needs a reason"
        lines: list[Line] = [[question(q, report, links), what] for q, what in edits[:_SHOWN]]
        yield from _listed(lead, lines, edits)
