"""A lock, and the difference between two, for a reader."""

from __future__ import annotations

from collections.abc import Iterator

from rbot_analyzers.report.queries import HitView
from rbot_analyzers.summaries.locks import LockDiff, LockedQueryView, LockView, QueryDiff
from rbot_analyzers.wording import count, some
from rbot_reporter.render.blocks import (
    Block,
    Bullets,
    Code,
    Heading,
    Item,
    Line,
    Paragraph,
    Table,
    prose,
)
from rbot_reporter.views.inputs import movement_text
from rbot_reporter.views.metrics import metrics_table


def lock_blocks(view: LockView, *, hits: bool) -> Iterator[Block]:
    """The totals, then a line for each query or, with `hits`, a table for each."""
    documents = "" if view.documents is None else f" over {count(view.documents, 'document')}"
    yield Heading(f"The top {view.k} of {count(len(view.queries), 'query')}{documents}")
    yield Paragraph(prose(f"Inputs: {some([*view.parts, *view.files], 10)}."))
    if not hits and (table := metrics_table(view.metrics)):
        yield table
    if not hits:
        rows: list[list[Line]] = [
            [Code(query.id), _found(query), _name(query.hits[0]) if query.hits else "no hits"]
            for query in view.queries
        ]
        yield Table(["query", "labels found", "first hit"], rows, "lll")
        return
    for query in view.queries:
        yield Paragraph([Code(query.id), f": {_found(query)}"])
        listed: list[list[Line]] = [
            [str(rank), _name(hit), _score(hit), "labelled" if hit.relevant else ""]
            for rank, hit in enumerate(query.hits, 1)
        ]
        yield Table(["rank", "hit", "score", ""], listed, "rlrl")


def _found(query: LockedQueryView) -> str:
    if query.failed or not query.labels:
        return "failed" if query.failed else "no labels"
    ranks = f", at {', '.join(map(str, query.found[:10]))}" if query.found else ""
    return f"{len(query.found)} of {query.labels}{ranks}"


def _name(hit: HitView) -> Line:
    return [Code(hit.name), "" if hit.start is None else f" {hit.start}–{hit.end}"]


def _score(hit: HitView) -> str:
    return "" if hit.score is None else f"{hit.score:.6g}"


def diff_blocks(diff: LockDiff, limit: int) -> Iterator[Block]:
    summary = diff.diff
    if summary is None:
        yield Heading("The locks have no query in common")
    elif not diff.queries:
        yield Heading(f"The same results for {count(summary.queries, 'query')}")
    else:
        yield Heading(f"{len(diff.queries):,} of {count(summary.queries, 'query')} differ")
        yield Paragraph(movement_text(summary, scores=True))
        if table := metrics_table(diff.metrics, sides=("old", "new")):
            yield table
    named = {
        "Inputs that differ": diff.inputs,
        "Queries added": diff.added,
        "Queries removed": diff.removed,
        "Queries rewritten": diff.rewritten,
    }
    if lines := [prose(f"{what}: {some(names, 10)}") for what, names in named.items() if names]:
        yield Bullets(lines)
    if diff.queries and limit:
        yield Bullets([_query(query) for query in diff.queries[:limit]])
    if len(diff.queries) > limit:
        yield Paragraph(prose(f"{len(diff.queries) - limit:,} more differ; raise `--limit`."))


def _query(query: QueryDiff) -> Item:
    lines: list[Line] = [
        [f"removed from {rank}: ", _name(hit)]
        for rank, hit in enumerate(query.base, 1)
        if hit.other_rank is None
    ]
    for rank, hit in enumerate(query.head, 1):
        before = None if hit.other_rank is None else query.base[hit.other_rank - 1]
        if before is None:
            lines.append([f"added at {rank}: ", _name(hit)])
        elif hit.other_rank != rank:
            lines.append([f"moved {hit.other_rank} → {rank}: ", _name(hit)])
        elif None not in (before.score, hit.score) and _score(before) != _score(hit):
            lines.append([f"rescored {_score(before)} → {_score(hit)}: ", _name(hit)])
    moved = query.movement
    figures = f" churn {moved.churn:.2f}, Jaccard {moved.jaccard:.2f}, "
    return Item([Code(query.id), f"{figures}{moved.text_kept:.0%} of the text stayed"], lines)
