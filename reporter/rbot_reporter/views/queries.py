"""The questions whose answers moved: what each lost, why, and what took its place."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.report.queries import Fate, HitView, LabelView, QueryDetail, QueryReport
from rbot_analyzers.wording import clip
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Item,
    Line,
    Link,
    Paragraph,
    Section,
    Strong,
    prose,
)
from rbot_reporter.views.attribution import query_cause
from rbot_reporter.views.examples import question
from rbot_reporter.views.gates import is_about_answers
from rbot_reporter.views.links import Links
from rbot_reporter.views.terms import FATES, ranks_text, tally

MAX_QUERIES = 8
_MAX_NAMED = 25
_MAX_LABELS = 2
_PASSAGE, _REASON = 200, 400
_LISTS: dict[Fate, tuple[str, int]] = {
    "lost": ("Lost an answer", _MAX_NAMED),
    "lower": ("Still find the answer, but lower in the results", MAX_QUERIES),
    "gained": ("Gained an answer", MAX_QUERIES),
}
"""Each list's title, and the most questions in it."""


def queries_section(report: Report, links: Links) -> Section | None:
    if not report.suite.compared:
        return _unlabelled(report, links)
    blocks: list[Block] = []
    explained = MAX_QUERIES
    for fate, (title, most) in _LISTS.items():
        if not (queries := [query for query in report.queries if query.fate == fate]):
            continue
        items = [_item(q, report, links, at < explained) for at, q in enumerate(queries[:most])]
        explained -= len(items)
        blocks += [Paragraph(Strong(f"{title} ({len(queries):,})")), Bullets(items)]
        if len(queries) > most:
            every = Link(f"See all {len(queries):,}", links.questions(fate))
            more = f"And {len(queries) - most:,} more."
            blocks.append(Paragraph(every if links.page else more))
    if not blocks:
        return None
    gates = (gate for gate in report.gates if gate.verdict != "pass")
    urgent = any(is_about_answers(gate, report) for gate in gates)
    return Section("Questions", tally(report.fates), blocks, urgent=urgent)


def _unlabelled(report: Report, links: Links) -> Section | None:
    moved = [query for query in report.queries if query.outcome == "changed" and not query.fate]
    if not moved:
        return None
    items = [_item(query, report, links, True) for query in moved[:MAX_QUERIES]]
    blocks: list[Block] = [Paragraph(Strong("Most changed")), Bullets(items)]
    return Section(
        "Questions", f"{len(moved):,} got other results", blocks, urgent=report.verdict != "pass"
    )


def _item(query: QueryReport, report: Report, links: Links, explained: bool) -> Item:
    line: list[Line] = [question(query, report, links)]
    if query.text:
        line += [" (", Code(clip(query.id, 60)), ")"]
    if (change := query.change) is not None:
        line.append(f": {ranks_text(change) or FATES[change.fate]}")
    elif query.movement:
        line.append(f": {query.movement.text_kept:.0%} of the returned text is the same")
    if not explained or query.fate == "gained":
        return Item(line)
    changes = [] if query.detail is None else list(_changes(query.detail, report, links))
    return Item(line, [*changes, *filter(None, [query_cause(query.id, report, links)])])


def _changes(detail: QueryDetail, report: Report, links: Links) -> Iterator[Line]:
    fallen = [label for label in detail.labels if _fall(label) > 0]
    fallen.sort(key=lambda label: (not label.lost, label.base_rank))
    for label in fallen[:_MAX_LABELS]:
        yield _loss(label, report, links)
        if (miss := label.miss) and miss.cause not in ("stale_label", "not_returned"):
            yield [f"{CAUSES[miss.cause]}. ", prose(clip(miss.reason, _REASON))]
    gone = next((hit for hit in detail.base or () if hit.is_unmatched), None)
    if gone and not detail.labels:
        yield ["Gone: ", _hit(gone, report, links)]
    if detail.labels and not fallen:
        return
    # From the rank that the answer held, the first hit above it that is new and answers nothing.
    rank = (fallen[0].base_rank or 1) if fallen else 1
    above = detail.head[: fallen[0].head_rank] if fallen else detail.head
    ordered = (*above[rank - 1 :], *above[: rank - 1])
    if usurper := next((hit for hit in ordered if not hit.relevant and hit.is_unmatched), None):
        yield ["In its place: ", _hit(usurper, report, links)]


def _fall(label: LabelView) -> float:
    return 0 if label.base_rank is None else (label.head_rank or float("inf")) - label.base_rank


def _loss(label: LabelView, report: Report, links: Links) -> Line:
    if label.status == "orphaned":
        what = "Removed from the documents: "
    elif label.lost:
        what = f"Lost from rank {label.base_rank}: "
    else:
        what = f"Fell from rank {label.base_rank} to {label.head_rank}: "
    place = links.to(report, label.location) if label.location else Code(clip(label.doc or "", 80))
    named: list[Line] = [place] if label.location or label.doc else []
    if label.kind == "document" and label.location and label.location.line:
        named = [Code(clip(label.doc or "", 80)), " in ", place]
    return [what, named, f" “{clip(label.quote, _PASSAGE)}”" if label.quote else ""]


def _hit(hit: HitView, report: Report, links: Links) -> Line:
    place = links.to(report, hit.location) if hit.location else Code(clip(hit.name, 80))
    text = report.passages.get(hit.passage or "")
    return [place, f" “{clip(text, _PASSAGE)}”" if text else ""]
