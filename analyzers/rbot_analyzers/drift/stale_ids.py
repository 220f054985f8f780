"""Without a corpus, only the hits can show that a labelled chunk id now names other text."""

from __future__ import annotations

from collections import defaultdict

from rbot_analyzers.drift.live import kind_of_id
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.queries import Label, Query


def stale_ids(base: Side, head: Side) -> list[tuple[Query, Label]]:
    """The base's labels, kept by the head, whose id came with different text on the two sides."""
    labelled = [
        (query, label, name)
        for query in base.suite
        if query.id in head.suite
        for label in query.labels
        if (name := _bare_id(label)) is not None and label in head.suite[query.id].labels
    ]
    if not labelled:
        return []
    before, after = _digests(base), _digests(head)
    return [
        (query, label)
        for query, label, name in labelled
        if name in before and name in after and before[name].isdisjoint(after[name])
    ]


def _bare_id(label: Label) -> str | None:
    """A document may be edited and stay relevant, so its id counts only if it is a position."""
    if label.quote is not None:
        return None
    if label.kind == "chunk":
        return label.chunk_id
    return label.doc if kind_of_id(label.doc or "") == "positional" else None


def _digests(side: Side) -> dict[str, set[str]]:
    found = defaultdict(set)
    for result in side.run.results.values():
        for hit in result.hits:
            if hit.id is not None and (digest := side.digest(hit)) is not None:
                found[hit.id].add(digest)
    return found
