"""A comparison's two sides, over the queries that both answered, and what to compare them by."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from rbot_analyzers.exposure.blast import recut
from rbot_analyzers.exposure.contrast import Contrast
from rbot_analyzers.exposure.counterparts import GONE, Documents, match_chunks, match_documents
from rbot_analyzers.exposure.gold import GoldSearch
from rbot_analyzers.exposure.listing import Listing
from rbot_analyzers.exposure.reach import Reach
from rbot_analyzers.exposure.spread import Ints
from rbot_analyzers.report.exposure import Unit
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import Pair
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.lock import CorpusPrint, locked_hits
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Hit, Run

Rankings = list[Sequence[Hit]]


class Workload(NamedTuple):
    """Unlabelled queries, run on the head and, where there is one, on the base."""

    head: Run
    base: Run | None = None


class AuditSides:
    """What the audit and its gates read. Queries that failed on either side are left out."""

    def __init__(
        self, comparison: Comparison, workload: Workload | None = None, base: Side | None = None
    ) -> None:
        """`base` stands in for the comparison's, where its chunks come from elsewhere."""
        self.comparison, self.workload = comparison, workload
        self._base = (base or comparison.base) if comparison.pairs else None
        pairs = list(comparison.pairs.values()) or [
            Pair(own, own) for own in comparison.head.assessments.values()
        ]
        self._pairs = [p for p in pairs if p.base.result.error is p.head.result.error is None]
        results = [(pair.base.result, pair.head.result) for pair in pairs]
        if workload is not None:
            before = workload.base or workload.head
            results += [(before[query], new) for query, new in workload.head.results.items()]
        answered = [(old.hits, new.hits) for old, new in results if old.error is new.error is None]
        self.failed = len(results) - len(answered)
        self.workload_queries = len(answered) - len(self._pairs)
        self.k = min(side.run.k for side in (self._base, comparison.head) if side is not None)
        self.base, self.head = self._reaches([a for a, _ in answered], [b for _, b in answered])

    @property
    def has_corpus(self) -> bool:
        """Without a corpus, only the shares of the hubs mean anything."""
        return self.comparison.head.corpus is not None

    @property
    def base_is_known(self) -> bool:
        """Whether all of the base's chunks are known, and not only those that it retrieved."""
        base = self._base
        if base is None or (base.corpus is None and base.corpus_print is None):
            return False
        if base.corpus is None and base.corpus_print and base.corpus_print.bucketed:
            return False
        if base.corpus is not None:
            return base.chunks is not None
        return self.head.whole

    @property
    def unit(self) -> Unit:
        by_chunk = not self.head.whole and (self.base is None or self._chunks_onto is not None)
        return "chunk" if by_chunk else "document"

    @cached_property
    def contrast(self) -> Contrast | None:
        base, head, unit = self.base, self.head, self.unit
        if base is None or not head.queries:
            return None
        onto = self._documents.onto
        deleted = onto == GONE
        if unit == "chunk" and self._chunks_onto is not None:
            onto, deleted = self._chunks_onto, deleted[base.chunks.docs]
        # A retriever may return fewer than it is asked for: that too is a change of k.
        depth = min(base.longest, head.longest) or self.k
        # How many documents fit into k hits depends on the size of the chunks.
        level = unit == "document" and not all(side.whole and side.fits for side in (base, head))
        sides, right = (base.by(unit), head.by(unit)), head.only(self._right_ranks()).by(unit)
        return Contrast(*sides, onto, deleted, right, depth=depth, level=level)

    def _right_ranks(self) -> dict[int, set[int]]:
        """For each query whose hits changed, the head's ranks that hold some of an answer."""
        least = self.comparison.min_grade
        return {
            at: {t.rank for each in new.evidence if each.grade >= least for t in each.touches}
            for at, (old, new) in enumerate(self._pairs)
            if old.result.hits != new.result.hits
        }

    @cached_property
    def listing(self) -> Listing:
        before = None if self.contrast is None else self.contrast.base_counts
        return Listing(self.head.chunks, self.unit, self.head.by(self.unit).counts, before)

    @cached_property
    def deleted(self) -> Listing | None:
        """The base's units, with counts for those that went with a deleted document."""
        if self.base is None or not self.has_corpus:
            return None
        gone = self._documents.onto == GONE
        if self.unit == "chunk" and self._chunks_onto is not None:
            gone = gone[self.base.chunks.docs] & (self._chunks_onto == GONE)
        return Listing(self.base.chunks, self.unit, self.base.by(self.unit).counts * gone)

    @cached_property
    def recut(self) -> Listing | None:
        """The head's chunks against the base's text, where the two sides are cut otherwise."""
        base, head = self.base, self.head
        if base is None or self.unit == "chunk" or head.whole:
            return None
        if not (self.base_is_known and base.fits and head.fits):
            return None
        old, new = (Listing(side.chunks, "chunk", side.by("chunk").counts) for side in (base, head))
        return recut(old, new, self._documents)

    def gold(self) -> tuple[GoldSearch | None, GoldSearch]:
        """The search for the labels on each side, without those that the change orphans."""
        min_grade = self.comparison.min_grade
        head = GoldSearch([pair.head for pair in self._pairs], self.head, min_grade)
        if self.base is None:
            return None, head
        before = [
            old._replace(
                evidence=tuple(
                    now if now.orphaned else then
                    for then, now in zip(old.evidence, new.evidence, strict=True)
                )
            )
            for old, new in self._pairs
        ]
        return GoldSearch(before, self.base, min_grade), head

    @cached_property
    def _documents(self) -> Documents:
        return match_documents((self.base or self.head).chunks.corpus, self.head.chunks.corpus)

    @cached_property
    def _chunks_onto(self) -> Ints | None:
        base, head = self.base, self.head
        if base is None or not (self.base_is_known and base.fits and head.fits):
            return None
        return match_chunks(base.chunks, head.chunks, self._documents)

    def _reaches(self, old: Rankings, new: Rankings) -> tuple[Reach | None, Reach]:
        base, head = self._base, self.comparison.head
        if head.corpus is None:
            old, new = _by_name(old), _by_name(new)
            before = after = _named({hit.name for hits in old + new for hit in hits})
        else:
            after = _chunks(head, head.corpus)
            before = after if base is None else _base_chunks(base, head.corpus, old)
        reach = Reach(after, new, self.k)
        if base is None:
            return None, reach
        return reach if before is after and old == new else Reach(before, old, self.k), reach


def _chunks(side: Side, corpus: Corpus) -> Chunks:
    return Chunks.whole(corpus) if side.chunks is None else side.chunks()


def _base_chunks(base: Side, corpus: Corpus, rankings: Rankings) -> Chunks:
    """The base's chunks or, where git does not hold its corpus, the documents known to be in it."""
    if base.corpus is not None:
        return _chunks(base, base.corpus)
    known = {hit.doc for hits in rankings for hit in hits if hit.doc is not None}
    before = base.corpus_print
    if before is None:
        return _named(known | set(corpus.positions))
    if not before.bucketed:
        return _named(set(before.hashes))
    after = CorpusPrint.of(corpus)
    return _named(known | {doc for doc in corpus.positions if before.agrees_on(doc, after)})


def _named(names: set[str]) -> Chunks:
    return Chunks.whole(Corpus(Document(name, "") for name in names))


def _by_name(rankings: Rankings) -> Rankings:
    """Hits known only by what the lock keeps of them, so that both sides name them alike."""
    return [
        [
            Hit(hit.doc or hit.id or hit.digest or "")
            for hit in locked_hits(hits, None, scores=False)
        ]
        for hits in rankings
    ]
