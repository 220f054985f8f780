"""Which sections of a corpus a suite asks about."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.forge.passages import Passage
from rbot_retrieval.model.suite import Suite
from rbot_retrieval.system.digests import digest_of


def section_of(passage: Passage) -> str:
    """A hash of the passage's headings, which an edit to its text or a move of its page keeps."""
    return digest_of([passage.title or passage.doc, passage.heading], 10)


def covered(
    passages: Iterable[Passage], suite: Suite, anchors: Anchors, min_grade: float
) -> set[str]:
    """The sections that hold an answer. A label on a whole document covers all of it."""
    spans: dict[str | None, list[tuple[float, float]]] = defaultdict(list)
    for label in (label for query in suite for label in query.labels if label.grade >= min_grade):
        anchor = anchors.of(label)
        spans[anchor.doc] += [(0, float("inf"))] if label.kind == "document" else anchor.spans
    return {
        section_of(passage)
        for passage in passages
        if any(start < passage.end and passage.start < end for start, end in spans[passage.doc])
    }
