"""A report's queries: the list that the script filters, and a view of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup, escape

from rbot_analyzers.report import Report
from rbot_analyzers.report.attribution import QueryCause
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.report.queries import Fate, HitView, LabelView, Mark, Outcome, QueryReport
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import Line
from rbot_reporter.render.escaping import legible
from rbot_reporter.views.attribution import AttributionView
from rbot_reporter.views.links import Links
from rbot_reporter.views.queries import MAX_QUERIES
from rbot_reporter.views.terms import FATES, ranks_text
from rbot_site.pages.blocks import line_html
from rbot_site.pages.frame import render
from rbot_site.pages.parts import Parts

PAGE_SIZE = 50
_LISTED_TEXT = 300
_BRIEF_PASSAGE = 160
_IN_A_GROUP = 5
_OUTCOMES: Mapping[str, str] = {
    **dict(FATES.items()),
    "changed": "other results",
    "new": "new question",
    "same": "same results",
}
"""What happened to a question, the worst first."""

_BOUNDARY = Markup('<span class="cut">chunk boundary</span>')
_OUTSIDE = Markup('<span class="outside" title="Labelled text that this hit lacks">{}</span>')


class Row(NamedTuple):
    """A line of the list. The script reads its fields in this order."""

    id: str
    text: str
    stratum: str
    outcome: Fate | Outcome
    cause: str
    ranks: str
    head: float | None
    change: float | None
    kept: float | None
    """The share of the base's retrieved text that stayed."""


class Choice(NamedTuple):
    value: str
    title: str
    queries: int


class Group(NamedTuple):
    """The first few questions with one outcome."""

    choice: Choice
    rows: Sequence[Row]


@dataclass(frozen=True)
class Queries:
    report: Report
    links: Links
    parts: Parts
    lineages: Mapping[str, str]
    """By query id, the part that holds its history."""
    outcomes = _OUTCOMES

    @cached_property
    def rows(self) -> list[Row]:
        metric = self.report.metric or ""
        return [
            Row(
                query.id,
                legible(clip(query.text or "", _LISTED_TEXT)),
                _stratum(query),
                query.fate or query.outcome,
                query.cause or "",
                ranks_text(query.change) if query.change else "",
                _shown(query.head.get(metric)),
                _shown(query.delta(metric)),
                _shown(query.movement.text_kept if query.movement else None),
            )
            for query in self.report.queries
        ]

    @property
    def first_page(self) -> list[Row]:
        return self.rows[:PAGE_SIZE]

    @cached_property
    def filters(self) -> dict[str, list[Choice]]:
        outcomes = Counter[str](row.outcome for row in self.rows)
        strata = Counter(row.stratum for row in self.rows if row.stratum)
        causes = Counter(query.cause for query in self.report.queries if query.cause)
        return {
            "outcome": [
                Choice(o, name, outcomes[o]) for o, name in _OUTCOMES.items() if outcomes[o]
            ],
            "stratum": [Choice(name, clip(name, 60), n) for name, n in sorted(strata.items())],
            "cause": [Choice(cause, CAUSES[cause], n) for cause, n in causes.most_common()],
        }

    @cached_property
    def index(self) -> str:
        """The part that lists every query, each with the part that holds its view."""
        views = self.parts.add_fragments(self.view(query) for query in self.report.queries)
        return self.parts.add([[*row, view] for row, view in zip(self.rows, views, strict=True)])

    @cached_property
    def worst(self) -> list[QueryReport]:
        """The queries that a comment may link to. The page holds them, to work with no script."""
        moved = (query for query in self.report.queries if query.fate or query.outcome == "changed")
        order = list(_OUTCOMES)
        return sorted(moved, key=lambda q: order.index(q.fate or q.outcome))[:MAX_QUERIES]

    @cached_property
    def groups(self) -> list[Group]:
        """For the summary, the questions whose answers moved or, without labels, whose hits did."""
        wanted = FATES if self.report.suite.compared else ("failed", "changed")
        return [
            Group(choice, [row for row in self.rows if row.outcome == choice.value][:_IN_A_GROUP])
            for choice in self.filters["outcome"]
            if choice.value in wanted
        ]

    @cached_property
    def weakest(self) -> list[Row]:
        """The lowest-scoring queries, which the summary lists when no answer moved."""
        missing = (row for row in self.rows if row.head is not None and row.head < 1)
        return sorted(missing, key=lambda row: row.head or 0)[:MAX_QUERIES]

    def view(self, query: QueryReport, *, brief: bool = False) -> Markup:
        return render("report/query.html", query=query, queries=self, brief=brief)

    def place(self, location: Location) -> Markup:
        return line_html(self.links.to(self.report, location))

    @cached_property
    def attribution(self) -> AttributionView | None:
        section = self.report.attribution
        return AttributionView(section, partial(self.links.file, self.report)) if section else None

    def cause(self, query: QueryReport) -> Line | None:
        """The part of the change that reproduces the query's loss."""
        cause = self._blamed.get(query.id)
        return self.attribution.query(cause) if self.attribution and cause and cause.axes else None

    @staticmethod
    def is_on_both_sides(hit: HitView, labels: Sequence[LabelView]) -> bool:
        """Whether the hit holds an answer that both sides return, in whatever chunk."""
        marked = {mark.label for mark in hit.marks}
        return any(
            label.base_rank and label.head_rank
            for number, label in enumerate(labels)
            if number in marked or (label.kind == "document" and label.doc == hit.name)
        )

    def passage(self, hit: HitView, labels: Sequence[LabelView], brief: bool) -> Markup:
        """A hit's text. Without marks it is stored once, however many queries return it."""
        text = self.report.passages.get(hit.passage or "")
        if text is None:
            return Markup()
        ends = {"head": hit.skipped > 0, "tail": (hit.size or 0) > hit.skipped + len(text)}
        opening = Markup('<p class="passage{}" dir="auto"').format(
            "".join(f" no-{end}" for end, missing in ends.items() if missing)
        )
        if hit.marks:
            return opening + Markup(">{}</p>").format(marked_passage(text, hit, labels))
        if brief:
            return opening + Markup(">{}</p>").format(clip(text, _BRIEF_PASSAGE))
        return opening + Markup(' data-part="{}"></p>').format(self._passages[hit.passage or ""])

    @cached_property
    def _passages(self) -> dict[str, str]:
        passages = self.report.passages
        texts = (escape(legible(text.replace("\r", ""))) for text in passages.values())
        return dict(zip(passages, self.parts.add_fragments(texts), strict=True))

    @cached_property
    def _blamed(self) -> dict[str, QueryCause]:
        attribution = self.report.attribution
        return {cause.id: cause for cause in attribution.queries} if attribution else {}


def _shown(value: float | None) -> float | None:
    """Rounded here, because JavaScript rounds a half otherwise than the rest of the report."""
    return None if value is None else round(value, 2)


def _stratum(query: QueryReport) -> str:
    return legible(" ".join((query.stratum or "").split()))


def marked_passage(text: str, hit: HitView, labels: Sequence[LabelView]) -> Markup:
    marks = [
        mark
        for mark in hit.marks
        if 0 <= mark.start < mark.end <= len(text) and 0 <= mark.label < len(labels)
    ]
    before = next((mark for mark in marks if mark.cut_before), None)
    after = next((mark for mark in marks if mark.cut_after), None)
    pieces = list(_pieces(text, marks))
    if before is not None:
        quote, inside = labels[before.label].quote or "", text[before.start : before.end]
        rest = quote.removesuffix(inside) if quote.endswith(inside) else ""
        pieces[:0] = [_OUTSIDE.format(rest), _BOUNDARY] if rest else [_BOUNDARY]
    if after is not None:
        quote, inside = labels[after.label].quote or "", text[after.start : after.end]
        rest = quote.removeprefix(inside) if quote.startswith(inside) else ""
        pieces += [_BOUNDARY, _OUTSIDE.format(rest)] if rest else [_BOUNDARY]
    return Markup().join(pieces)


def _pieces(text: str, marks: Sequence[Mark]) -> Iterator[Markup]:
    """Labels may overlap, so the text is cut at each end of each."""
    ends = sorted({0, len(text), *(end for mark in marks for end in (mark.start, mark.end))})
    for start, end in pairwise(ends):
        numbers = sorted({mark.label + 1 for mark in marks if mark.start <= start < mark.end})
        if numbers:
            named = ", ".join(map(str, numbers))
            yield Markup('<mark data-label="{}">{}</mark>').format(named, text[start:end])
        else:
            yield escape(text[start:end])
