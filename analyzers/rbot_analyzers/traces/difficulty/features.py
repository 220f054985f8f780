"""What can be known of a query before it is run, and so of any production query."""

from __future__ import annotations

import math
from array import array
from collections.abc import Collection, Iterable

import numpy as np

from rbot_analyzers.traces.terms import terms_of, words_of

_NEGATIONS = frozenset({"no", "not", "never", "without", "except", "cannot", "don", "doesn", "isn"})
_JOINS = frozenset({"and", "or", "versus", "vs", "between", "compare", "than"})
_QUESTIONS = frozenset({"what", "who", "when", "where", "which", "why", "how"})

_PART = 2_000
"""Characters."""
_RIVAL = 10

TERM = "term:"
RARITY = "rarity:"


class Lexicon:
    """Which parts of the corpus hold each term. A long document is many parts."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._parts = 0
        self._holders: dict[str, array[int]] = {}
        for text in texts:
            for start in range(0, len(text), _PART):
                for term in terms_of(text[start : start + _PART]):
                    self._holders.setdefault(term, array("i")).append(self._parts)
                self._parts += 1

    def features(self, terms: Collection[str]) -> dict[str, float]:
        counts = [len(self._holders.get(term, ())) for term in terms]
        known = [math.log(self._parts / count) for count in counts if count] or [0.0]
        best, rival = self._cover(terms)
        return {
            f"{RARITY}mean": sum(known) / len(known),
            f"{RARITY}greatest": max(known),
            f"{RARITY}total": math.log1p(sum(known)),
            f"{RARITY}unknown": counts.count(0) / max(1, len(counts)),
            f"{RARITY}best cover": best,
            f"{RARITY}lead": 1 - rival / best if best else 0.0,
        }

    def _cover(self, terms: Iterable[str]) -> tuple[float, float]:
        """The share of the terms, weighted by rarity, in the best part and in the tenth best.

        A query is hard where no part has its words together, or where many parts do.
        """
        covered, total = np.zeros(self._parts), 0.0
        for term in terms:
            holders = np.asarray(self._holders.get(term, ()), np.intp)
            weight = math.log1p(self._parts / max(1, len(holders)))
            covered[holders] += weight
            total += weight
        if not total:
            return 0.0, 0.0
        top = np.sort(covered[covered > 0])[-_RIVAL:].tolist() or [0.0]
        return top[-1] / total, top[0] / total if len(top) == _RIVAL else 0.0


def features_of(text: str, lexicon: Lexicon | None) -> dict[str, float]:
    """Named numbers: the query's shape, each of its terms, and how the corpus holds them."""
    words, terms = words_of(text), terms_of(text)
    count = max(1, len(words))
    return {
        "length": math.log1p(len(words)),
        "word length": sum(map(len, words)) / count,
        "content words": len(terms) / count,
        "numbers": sum(not word.isalpha() for word in words) / count,
        "capitals": sum(not word.islower() for word in text.split()[1:]) / count,
        "negation": float(not _NEGATIONS.isdisjoint(words)),
        "several parts": float(not _JOINS.isdisjoint(words)),
        "question": float(not _QUESTIONS.isdisjoint(words[:3])),
        **{TERM + term: 1.0 for term in terms},
        **({} if lexicon is None else lexicon.features(terms)),
    }
