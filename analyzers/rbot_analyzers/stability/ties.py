"""Near ties: neighbours so close in score that another machine may order them the other way.

Scores vouch for a tie only where they tell hits apart. Constant, coarse or unsorted scores say
nothing about the order, so there every swap is a change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import pairwise

from rbot_retrieval.runs import Hit

TOLERANCE = 1e-5
"""About a hundred times the precision of float32, and twice that of a score in the lock."""
MAX_TIED = 3
"""The most distinct texts in one tie. More are a plateau of the scoring function."""

_MAX_TIED_SHARE = 0.25
_COARSE_DIGITS = 4

Key = Callable[[Hit], tuple[Hashable, Hashable]]
"""A hit's document, and what identifies its text."""


def is_near(a: float, b: float, scale: float = 0.0) -> bool:
    return abs(a - b) <= TOLERANCE * max(abs(a), abs(b), scale)


def same_scores(old: Sequence[Hit], new: Sequence[Hit]) -> bool:
    """Whether two lists have a score for every hit, and only rounding sets those apart."""
    before, after = _scores(old), _scores(new)
    if before is None or after is None or len(before) != len(after):
        return False
    scale = _scale(after)
    return all(is_near(a, b, scale) for a, b in zip(before, after, strict=True))


class Ties:
    """The ties in one stage's lists, judged by what its scores are like over a whole run."""

    def __init__(self, lists: Iterable[Sequence[Hit]], key: Key) -> None:
        self._key = key
        self._lists_with: Counter[float] = Counter()
        neighbours = tied = 0
        for hits in lists:
            scores = _scores(hits) or []
            scale = _scale(scores)
            self._lists_with.update(set(scores))
            for at, (a, b) in enumerate(pairwise(scores)):
                neighbours += 1
                tied += is_near(a, b, scale) and key(hits[at])[1] != key(hits[at + 1])[1]
        self.telling = bool(self._lists_with) and tied <= _MAX_TIED_SHARE * neighbours
        """Whether the scores set most neighbours apart."""

    def groups(self, hits: Sequence[Hit]) -> list[range]:
        """The positions of each near tie in one list."""
        scores = _scores(hits)
        if not self.telling or not scores or not _is_sorted(scores):
            return []
        scale = _scale(scores)
        near = [is_near(a, b, scale) for a, b in pairwise(scores)]
        cuts = [at for at, tied in enumerate(near, 1) if not tied]
        spans = (range(*ends) for ends in pairwise([0, *cuts, len(scores)]))
        return [
            span
            for span in spans
            if len(span) > 1
            and len({self._key(hits[at])[1] for at in span}) <= MAX_TIED
            and not self._is_coarse({scores[at] for at in span})
        ]

    def arranged(self, hits: Sequence[Hit], wanted: Sequence[Hashable]) -> tuple[Hit, ...] | None:
        """The first of `hits` in the wanted order, if swaps within near ties can bring it about."""
        if len(hits) < len(wanted):
            return None
        order = list(hits)
        ends = {at: span.stop for span in self.groups(hits) for at in span}
        for at, key in enumerate(wanted):
            reach = range(at, ends.get(at, at + 1))
            found = next((other for other in reach if self._key(order[other]) == key), None)
            if found is None:
                return None
            order[at], order[found] = order[found], order[at]
        return tuple(order[: len(wanted)])

    def _is_coarse(self, scores: set[float]) -> bool:
        """An exact tie at a round value, or at one that other queries get too, is by design."""
        if len(scores) > 1:
            return False
        (score,) = scores
        rounded = float(f"{score:.{_COARSE_DIGITS}g}")
        # Within float32's precision, since 0.3 comes out of a model as 0.30000001192.
        return abs(score - rounded) <= 1e-7 * abs(score) or self._lists_with[score] > 1


def _scores(hits: Sequence[Hit]) -> list[float] | None:
    scores = [hit.score for hit in hits if hit.score is not None]
    return scores if len(scores) == len(hits) else None


def _scale(scores: Sequence[float]) -> float:
    """Scores of both signs are sums that cancel: those near 0 carry the error of the largest."""
    low, high = min(scores, default=0.0), max(scores, default=0.0)
    return max(-low, high) if low < 0 < high else 0.0


def _is_sorted(scores: Sequence[float]) -> bool:
    """In either direction, since distances rise."""
    scale = _scale(scores)
    return len({a < b for a, b in pairwise(scores) if not is_near(a, b, scale)}) <= 1
