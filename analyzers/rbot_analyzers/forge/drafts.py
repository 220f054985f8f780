"""What the generators read, and the queries that they propose."""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.forge.abbreviations import Abbreviation, glossary
from rbot_analyzers.forge.english import FUNCTION_WORDS
from rbot_analyzers.forge.passages import Passage, passages_of
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.text.terms import Analyzer


class Draft(NamedTuple):
    text: str
    answers: tuple[Passage, ...]
    distractors: tuple[Passage, ...] = ()
    """Passages that look like the answer and are known to be wrong."""
    about: str = ""
    """Words that any passage which answers must hold. Empty if `answers` is known to be all."""
    value: str = ""
    """The figure or name that is asked for, where one is."""


def dice(seed: int, *names: str) -> Random:
    """Choices that depend on nothing but the seed and the names, so that an edit moves no other."""
    return Random(int(digest_of([seed, *names], 16), 16))


class PassageIndex:
    def __init__(self, corpus: Corpus) -> None:
        import Stemmer

        self.corpus = corpus
        self.passages = [passage for document in corpus for passage in passages_of(document)]
        self._analyzer = Analyzer(FUNCTION_WORDS, Stemmer.Stemmer("english").stemWord)

    @cached_property
    def glossary(self) -> tuple[Abbreviation, ...]:
        return glossary(passage.text for passage in self.passages)

    def terms(self, text: str) -> frozenset[str]:
        """The stems of the words that carry meaning."""
        return frozenset(self._analyzer.terms(text))

    def uses(self, word: str) -> int:
        """How often the corpus has this word, in any form."""
        numbers, bounds, _ = self._index
        known = (numbers[term] for term in self.terms(word) if term in numbers)
        return sum(int(bounds[number + 1] - bounds[number]) for number in known)

    def holding(self, text: str) -> list[Passage]:
        """The passages that have every term of the text, in themselves or in their setting."""
        numbers, bounds, owners = self._index
        terms = self.terms(text)
        if not terms or not terms <= numbers.keys():
            return []
        lists = (owners[bounds[numbers[term]] : bounds[numbers[term] + 1]] for term in terms)
        shared, *longer = sorted(lists, key=len)
        for other in longer:
            shared = shared[other.take(other.searchsorted(shared), mode="clip") == shared]
        return [self.passages[index] for index in np.unique(shared)]

    @cached_property
    def _index(self) -> tuple[dict[str, int], NDArray[np.intp], NDArray[np.intp]]:
        """Each term's number, where its passages begin in the last array, and the passages."""
        numbered, numbers = self._analyzer.number(f"{p.text} {p.setting}" for p in self.passages)
        terms = np.fromiter(chain.from_iterable(numbered), np.int32)
        owners = np.repeat(np.arange(len(numbered)), [len(each) for each in numbered])
        order = terms.argsort(kind="stable")
        return numbers, np.searchsorted(terms[order], np.arange(len(numbers) + 1)), owners[order]
