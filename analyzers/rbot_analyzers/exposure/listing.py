"""The chunks and documents behind the figures, by name."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rbot_analyzers.exposure.counterparts import GONE
from rbot_analyzers.exposure.spread import Ints, highest
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.exposure import (
    DarkDocument,
    DuplicateGroup,
    Duplicates,
    Exposed,
    Unit,
)
from rbot_analyzers.wording import clip
from rbot_retrieval.model.chunks import UNLOCATED, Chunks

_EXCERPT = 160
_LISTED_COPIES = 5
_PROBE = 48


def excerpt(text: str) -> str:
    return clip(text[: 4 * _EXCERPT], _EXCERPT)


@dataclass(frozen=True, eq=False)
class Listing:
    """The head's units, with their counts on both sides."""

    chunks: Chunks
    unit: Unit
    counts: Ints
    base_counts: Ints | None = None

    def entry(self, at: int, *, text: bool = True) -> Exposed:
        before = None if self.base_counts is None else int(self.base_counts[at])
        chunks, by_chunk = self.chunks, self.unit == "chunk"
        document = chunks.document(at) if by_chunk else chunks.corpus.documents[at]
        located = by_chunk and chunks.starts[at] != UNLOCATED
        start = int(chunks.starts[at]) if located else None
        return Exposed(
            id=chunks.id(at) if by_chunk else document.id,
            doc=document.id,
            start=start,
            end=int(chunks.ends[at]) if located else None,
            count=int(self.counts[at]),
            base_count=None if before == GONE else before,
            new=before == GONE,
            location=Location.of(document.source if start is None else document.place_of(start)),
            text=excerpt(chunks.text(at) if by_chunk else document.text) if text else None,
        )

    def hubs(self, most: int) -> tuple[Exposed, ...]:
        return tuple(map(self.entry, highest(self.counts, most).tolist()))


def dark_documents(chunks: Chunks, counts: Ints, most: int | None) -> tuple[DarkDocument, ...]:
    sizes = np.bincount(chunks.docs, minlength=len(chunks.corpus))
    dark = sizes - np.bincount(chunks.docs[counts > 0], minlength=len(sizes))
    documents = chunks.corpus.documents
    return tuple(
        DarkDocument(
            doc=documents[at].id,
            chunks=int(sizes[at]),
            dark=int(dark[at]),
            location=Location.of(documents[at].source),
        )
        for at in highest(dark, most).tolist()
    )


def duplicates(chunks: Chunks, counts: Ints, most: int | None) -> Duplicates:
    by_text: dict[str, list[int]] = defaultdict(list)
    for at in _suspects(chunks).tolist():
        by_text[chunks.text(at)].append(at)
    groups = [group for text, group in by_text.items() if len(group) > 1 and text.strip()]
    taken = [int(counts[group].sum()) for group in groups]
    order = sorted(range(len(groups)), key=lambda at: (-taken[at], -len(groups[at])))
    listing = Listing(chunks, "chunk", counts)
    return Duplicates(
        groups=len(groups),
        redundant=sum(map(len, groups)) - len(groups),
        largest=tuple(
            DuplicateGroup(
                copies=len(groups[at]),
                appearances=taken[at],
                chunks=tuple(
                    listing.entry(index, text=index == groups[at][0])
                    for index in groups[at][: None if most is None else _LISTED_COPIES]
                ),
            )
            for at in order[:most]
        ),
    )


def _suspects(chunks: Chunks) -> Ints:
    """The chunks that share their length and beginning with another."""
    texts = [document.text for document in chunks.corpus]
    stops = np.minimum(chunks.ends, chunks.starts + _PROBE)
    spans = zip(chunks.docs.data, chunks.starts.data, stops.data, strict=True)
    marks = np.fromiter((hash(texts[doc][a:b]) for doc, a, b in spans), np.int64, len(chunks))
    marks ^= chunks.ends - chunks.starts
    for at, text in chunks.rewritten.items():
        marks[at] = hash(text[:_PROBE]) ^ len(text)
    ordered = np.sort(marks)
    return np.flatnonzero(np.isin(marks, ordered[1:][ordered[1:] == ordered[:-1]]))
