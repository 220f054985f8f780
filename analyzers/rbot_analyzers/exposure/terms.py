"""Term weights: how distinctive each word of a corpus is."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from itertools import chain
from math import log

from rbot_analyzers.exposure.spread import evenly
from rbot_analyzers.traces.terms import terms_of
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.text.terms import Analyzer

_SAMPLED_CHUNKS = 5000
_READ_CHARACTERS = 8000
_QUERY_WORDS = 8


def stemming() -> Analyzer:
    import Stemmer

    return Analyzer((), Stemmer.Stemmer("english").stemWord)


def numbered(texts: Iterable[str]) -> tuple[list[list[int]], dict[str, int]]:
    """The stems of the beginning of each text as numbers, and the number of each stem."""
    return stemming().number(text[:_READ_CHARACTERS] for text in texts)


class Vocabulary:
    """In how many chunks each stem occurs, from a sample of a large corpus."""

    def __init__(self, chunks: Chunks) -> None:
        rows, numbers = numbered(map(chunks.text, evenly(len(chunks), _SAMPLED_CHUNKS).tolist()))
        holders = Counter(chain.from_iterable(map(set, rows)))
        self._holders = {stem: holders[number] for stem, number in numbers.items()}
        self._size = len(rows)
        self._analyzer = stemming()

    def keywords(self, text: str) -> str:
        """The words that best tell a text from the rest, by tf-idf, in the text's order."""
        words, uses = terms_of(text), Counter(self._analyzer.terms(text))

        def weight(stem: str) -> float:
            rarity = log(1 + self._size / self._holders.get(stem, 1))
            return (1 + log(max(uses[stem], 1))) * rarity

        best = set(sorted(words, key=weight, reverse=True)[:_QUERY_WORDS])
        return " ".join(word for stem, word in words.items() if stem in best)
