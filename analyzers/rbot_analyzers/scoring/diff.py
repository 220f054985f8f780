"""How one query's hits differ between two runs."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from statistics import fmean

from rbot_analyzers.report.queries import DiffSummary, Movement
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.ties import is_near
from rbot_retrieval.model.runs import Hit, Result
from rbot_retrieval.text.quotes import squeeze

_RBO_PERSISTENCE = 0.9
_SHINGLE = 16


class Differ:
    """Compares hits of two sides, at the smaller of their depths.

    A hit is its document and its text, so new chunk ids or shifted offsets are no difference.
    """

    def __init__(self, base: Side, head: Side) -> None:
        self.base, self.head = base, head
        self.k = min(base.run.k, head.run.k)
        self._unmoved = Movement()

    def between(self, old: Result, new: Result) -> Movement:
        """The movement of the hits, and whether what was returned beyond them changed in size."""
        movement = self.movement(old.hits, new.hits)
        if self.base.run.k == self.head.run.k and old.surplus_differs(new):
            return movement.model_copy(update={"beyond_k": 1})
        return movement

    def movement(self, old: Sequence[Hit], new: Sequence[Hit]) -> Movement:
        if old is new and all(hit.digest and hit.score is None for hit in old):
            return self._unmoved
        old, new = old[: self.k], new[: self.k]
        before, after = self.ranks(old, self.base), self.ranks(new, self.head)
        common = [(rank, after[key]) for key, rank in before.items() if key in after]
        scores = [(old[a - 1].score, new[b - 1].score) for a, b in common]
        known = [(a, b) for a, b in scores if a is not None and b is not None]
        rescored = sum(not is_near(a, b) for a, b in known)
        if before == after:
            return Movement(rescored=rescored) if known else self._unmoved
        return Movement(
            added=len(after) - len(common),
            removed=len(before) - len(common),
            moved=sum(a != b for a, b in common),
            rescored=rescored if known else None,
            churn=rank_churn(common, self.k),
            jaccard=len(common) / (len(before) + len(after) - len(common)),
            rbo=rank_biased_overlap(common, max(len(before), len(after))),
            text_kept=self._text_kept(old, new),
        )

    @staticmethod
    def ranks(hits: Sequence[Hit], side: Side) -> dict[Hashable, int]:
        """Each hit's rank, by what identifies it. A repeat counts as another hit."""
        ranks: dict[Hashable, int] = {}
        repeats: Counter[Hashable] = Counter()
        for rank, hit in enumerate(hits, 1):
            key: Hashable = side.identity(hit)
            if key in ranks:
                repeats[key] += 1
                key = (key, repeats[key])
            ranks[key] = rank
        return ranks

    def _text_kept(self, old: Sequence[Hit], new: Sequence[Hit]) -> float:
        if not old:
            return 1.0
        digests = {self.head.digest(hit) for hit in new} - {None}
        shares = [1.0 if self.base.digest(hit) in digests else self.share(hit, new) for hit in old]
        sizes = [hit.size or 0 for hit in old]
        return fmean(shares, sizes if all(sizes) else None)

    def share(self, hit: Hit, new: Sequence[Hit]) -> float:
        """How much of one old hit's text the new hits hold."""
        same_document = [other for other in new if other.name == hit.name]
        located = hit.start is not None and all(other.start is not None for other in same_document)
        if located and self._unchanged(hit.doc):
            return _covered(hit, same_document)
        text = hit.text_in(self.base.corpus)
        texts = [other.text_in(self.head.corpus) for other in new]
        if text is None or None in texts:
            return float(bool(same_document) and bool(hit.doc or hit.id))
        own, others = squeeze(text), "\0".join(squeeze(other or "") for other in texts)
        pieces = [own[at : at + _SHINGLE] for at in range(0, len(own), _SHINGLE)]
        return fmean(piece in others for piece in pieces) if pieces else 1.0

    def _unchanged(self, doc: str | None) -> bool:
        base, head = self.base, self.head
        if base.corpus is not None and head.corpus is not None:
            old, new = base.corpus.get(doc), head.corpus.get(doc)
            return old is not None and new is not None and old.text == new.text
        if doc is None or base.corpus_print is None or head.corpus_print is None:
            return False
        return base.corpus_print.agrees_on(doc, head.corpus_print)


def _covered(hit: Hit, others: Sequence[Hit]) -> float:
    start, end = hit.start or 0, hit.end or 0
    spans = sorted((other.start or 0, other.end or 0) for other in others)
    return covered_length(start, end, spans) / (end - start) if end > start else 1.0


def covered_length(start: int, end: int, spans: Sequence[tuple[int, int]]) -> int:
    """How many characters from `start` to `end` lie in any of the sorted spans."""
    covered, reached = 0, start
    for low, high in spans:
        covered += max(0, min(high, end) - max(low, reached))
        reached = max(reached, high)
    return covered


def rank_churn(common: Collection[tuple[int, int]], k: int) -> float:
    """`min(1, Σ|Δrank| / (|common|·(k−1)))` of two lists that differ; 1 with nothing in common."""
    if not common:
        return 1.0
    return min(1.0, sum(abs(a - b) for a, b in common) / (len(common) * max(k - 1, 1)))


def rank_biased_overlap(common: Collection[tuple[int, int]], depth: int) -> float:
    """The extrapolated form of Webber, Moffat and Zobel (2010), so equal lists give 1."""
    joins = Counter(max(ranks) for ranks in common)
    p, shared, total = _RBO_PERSISTENCE, 0, 0.0
    for rank in range(1, depth + 1):
        shared += joins[rank]
        total += (1 - p) * p ** (rank - 1) * shared / rank
    return min(1.0, total + p**depth * shared / depth)


def summarize(movements: Collection[Movement], k: int) -> DiffSummary | None:
    """The totals of the counts and the means of the rest. None if there are no queries."""
    if not movements:
        return None
    rescored = [movement.rescored for movement in movements if movement.rescored is not None]
    return DiffSummary(
        k=k,
        queries=len(movements),
        changed=sum(movement.changed for movement in movements),
        movement=Movement(
            added=sum(movement.added for movement in movements),
            removed=sum(movement.removed for movement in movements),
            moved=sum(movement.moved for movement in movements),
            beyond_k=sum(movement.beyond_k for movement in movements),
            rescored=sum(rescored) if rescored else None,
            churn=fmean(movement.churn for movement in movements),
            jaccard=fmean(movement.jaccard for movement in movements),
            rbo=fmean(movement.rbo for movement in movements),
            text_kept=fmean(movement.text_kept for movement in movements),
        ),
    )
