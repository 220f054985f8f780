"""What can be known of a query before it is run, and so of any production query."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable

from rbot_analyzers.traffic.terms import terms_of, words_of

_NEGATIONS = frozenset({"no", "not", "never", "without", "except", "cannot", "don", "doesn", "isn"})
_JOINS = frozenset({"and", "or", "versus", "vs", "between", "compare", "than"})
_QUESTIONS = frozenset({"what", "who", "when", "where", "which", "why", "how"})

TERM = "term:"
RARITY = "rarity:"


class Lexicon:
    """How rare each term is in the corpus."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._documents = 0
        self._counts: Counter[str] = Counter()
        for text in texts:
            self._documents += 1
            self._counts.update(terms_of(text).keys())

    def features(self, terms: Iterable[str]) -> dict[str, float]:
        counts = [self._counts[term] for term in terms]
        known = [math.log(self._documents / count) for count in counts if count] or [0.0]
        return {
            f"{RARITY}mean": sum(known) / len(known),
            f"{RARITY}greatest": max(known),
            f"{RARITY}total": math.log1p(sum(known)),
            f"{RARITY}unknown": counts.count(0) / max(1, len(counts)),
        }


def features_of(text: str, lexicon: Lexicon | None) -> dict[str, float]:
    """Named numbers: the query's shape, each of its terms, and their rarity in the corpus."""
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
