"""The queries that suffered most: what each lost, and what took its place."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report import Report
from rbot_analyzers.report.misses import CAUSES
from rbot_analyzers.report.queries import HitView, LabelView, QueryDetail, QueryReport
from rbot_analyzers.wording import clip, count, figure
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
from rbot_reporter.views.links import Links

MAX_QUERIES = 8
_MAX_LABELS = 2
_QUERY, _PASSAGE, _REASON = 160, 200, 400


def queries_section(report: Report, links: Links) -> Section | None:
    worst = [query for query in report.queries if query.outcome == "worse"]
    title = "Worst queries"
    if not worst and not report.suite.compared:
        worst = [query for query in report.queries if query.outcome == "changed"]
        title = "Most changed queries"
    if not worst:
        return None
    items = [_item(query, report, links) for query in worst[:MAX_QUERIES]]
    blocks: list[Block] = [Bullets(items)]
    if len(worst) > MAX_QUERIES:
        blocks.append(Paragraph(Link("The full report has the others.", links.page)))
    which = "moved" if not report.suite.compared else "fell on any metric"
    summary = f"{len(items)} of the {len(worst):,} that {which}" if len(worst) > len(items) else ""
    return Section(title, summary, blocks, urgent=report.verdict != "pass")


def _item(query: QueryReport, report: Report, links: Links) -> Item:
    line: list[Line] = [Link(Code(clip(query.id, 60)), links.query(query.id))]
    if query.text:
        line += [" ", Strong(clip(query.text, _QUERY))]
    moved = (name for name in (report.metric or "", *query.head) if query.delta(name))
    if query.base and (metric := next(moved, None)):
        line.append(f" {metric} {figure(query.base[metric], 2)} → {figure(query.head[metric], 2)}")
    elif query.movement:
        line.append(f" {count(query.movement.removed, 'hit')} gone, {query.movement.added} new")
    changes = [] if query.detail is None else list(_changes(query.detail, report, links))
    return Item(line, [*changes, *filter(None, [query_cause(query.id, report, links)])])


def _changes(detail: QueryDetail, report: Report, links: Links) -> Iterator[Line]:
    fallen = [label for label in detail.labels if _fall(label) > 0]
    fallen.sort(key=lambda label: (not label.lost, label.base_rank))
    for label in fallen[:_MAX_LABELS]:
        yield _loss(label, report, links)
        if (miss := label.miss) and miss.cause not in ("stale_label", "not_returned"):
            yield [f"{CAUSES[miss.cause]}. ", prose(clip(miss.reason, _REASON))]
    gone = [hit for hit in detail.base or () if hit.other_rank is None]
    if gone and not detail.labels:
        yield ["Gone: ", _hit(gone[0], report, links)]
    rank = (fallen[0].base_rank or 1) if fallen else 1
    # From the rank that the answer held, the first hit that is new and answers nothing.
    ordered = [*detail.head[rank - 1 :], *detail.head[: rank - 1]]
    unlabelled = [hit for hit in ordered if not hit.relevant]
    if usurper := next((hit for hit in unlabelled if hit.other_rank is None), None):
        yield ["In its place: ", _hit(usurper, report, links)]


def _fall(label: LabelView) -> float:
    return 0 if label.base_rank is None else (label.head_rank or float("inf")) - label.base_rank


def _loss(label: LabelView, report: Report, links: Links) -> Line:
    if label.status == "orphaned":
        what = "Removed from the corpus: "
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
