"""Term weights: how distinctive each word of a corpus is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from math import log

from rbot_analyzers.exposure.spread import evenly
from rbot_analyzers.traces.terms import terms_of
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.text.counts import Counts, count_terms
from rbot_retrieval.text.terms import analyzer_for

_SAMPLED_CHUNKS = 5000
_READ_CHARACTERS = 8000
_QUERY_WORDS = 8


def stem_counts(texts: Iterable[str]) -> Counts:
    """The stems in the beginning of each text."""
    return count_terms(analyzer_for("english"), (text[:_READ_CHARACTERS] for text in texts))


class Vocabulary:
    """In how many chunks each stem occurs, from a sample of a large corpus."""

    def __init__(self, chunks: Chunks) -> None:
        counts = stem_counts(map(chunks.text, evenly(len(chunks), _SAMPLED_CHUNKS).tolist()))
        self._holders = dict(zip(counts.vocabulary, counts.holders.tolist(), strict=True))
        self._size = counts.texts
        self._analyzer = analyzer_for("english")

    def keywords(self, text: str) -> str:
        """The words that best tell a text from the rest, by tf-idf, in the text's order."""
        words, uses = terms_of(text), Counter(self._analyzer.terms(text))

        def weight(stem: str) -> float:
            rarity = log(1 + self._size / self._holders.get(stem, 1))
            return (1 + log(max(uses[stem], 1))) * rarity

        best = set(sorted(words, key=weight, reverse=True)[:_QUERY_WORDS])
        return " ".join(word for stem, word in words.items() if stem in best)
