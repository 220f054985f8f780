"""Draft queries, the passages that they come from, and whether a draft is fair."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.forge.abbreviations import Abbreviation, glossary
from rbot_analyzers.forge.english import FUNCTION_WORDS, MONTH, YEAR
from rbot_analyzers.forge.passages import Passage, passages_of
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.system.digests import digest_of
from rbot_retrieval.text.counts import count_terms
from rbot_retrieval.text.quotes import squeeze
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

    def like(self, text: str, most: int = 30) -> list[Passage]:
        """The passages that share the most with the text, where rare terms count for more."""
        numbers, bounds, owners = self._index
        weights = np.zeros(len(self.passages))
        for number in sorted(numbers[term] for term in self.terms(text) if term in numbers):
            holders = np.unique(owners[bounds[number] : bounds[number + 1]])
            weights[holders] += np.log1p(len(weights) / len(holders))
        found = np.flatnonzero(weights)
        return [self.passages[at] for at in found[np.argsort(-weights[found], stable=True)[:most]]]

    @cached_property
    def _index(self) -> tuple[dict[str, int], NDArray[np.intp], NDArray[np.int32]]:
        """Each term's number, where its passages begin in the last array, and the passages."""
        counts = count_terms(self._analyzer, (f"{p.text} {p.setting}" for p in self.passages))
        firsts = np.concatenate([[0], counts.holders.cumsum()])
        return counts.vocabulary, firsts, counts.rows[counts.terms.argsort(kind="stable")]


GIVEAWAY = "gives its answer away"
AMBIGUOUS = "other passages may answer it differently"
COMMON = "too many passages answer it"

_FIGURE = re.compile(r"\d[\d,]*(?:\.\d+)?")
_DATES = re.compile(rf"(?i){YEAR}|\b(?:{MONTH}) \d\d?\b|\bv\d+")
_MAX_ANSWERS = 3


def giveaway(text: str, answers: Iterable[str], library: PassageIndex) -> float:
    """The largest share of an answer's distinct words that the query holds."""
    asked = library.terms(text)
    shares = (len(asked & terms) / len(terms) for terms in map(library.terms, answers) if terms)
    return max(shares, default=0.0)


def vetted(draft: Draft, library: PassageIndex, max_giveaway: float) -> Draft | str:
    """The draft with every passage that answers it, or the reason to drop it."""
    if giveaway(draft.text, (answer.text for answer in draft.answers), library) > max_giveaway:
        return GIVEAWAY
    if draft.value and _states(draft.text, draft.value):
        return GIVEAWAY
    if not draft.about:
        return draft
    known = {*draft.answers, *draft.distractors}
    others = [passage for passage in library.holding(draft.about) if passage not in known]
    agreeing = [passage for passage in others if _agrees(passage, draft)]
    rivals = {*library.holding(draft.text), *(() if draft.value else others)} - known
    if any(_may_answer(rival, draft, library) for rival in rivals.difference(agreeing)):
        return AMBIGUOUS
    return also_answered_by(draft, agreeing)


def also_answered_by(draft: Draft, others: Iterable[Passage]) -> Draft | str:
    answers = distinct((*draft.answers, *others))
    return COMMON if len(answers) > _MAX_ANSWERS else draft._replace(answers=answers)


def distinct(passages: Iterable[Passage]) -> tuple[Passage, ...]:
    """One of each text in each document, since a quote counts wherever its document has it."""
    kept: dict[tuple[str, str], Passage] = {}
    for passage in passages:
        kept.setdefault((passage.doc, squeeze(passage.text)), passage)
    return tuple(kept.values())


def _figures(text: str) -> set[float]:
    return {float(figure.replace(",", "")) for figure in _FIGURE.findall(_DATES.sub("", text))}


def _states(text: str, value: str) -> bool:
    if figures := _figures(value):
        return figures <= _figures(text)
    return bool(re.search(rf"(?i)(?<!\w){re.escape(value)}(?!\w)", text))


def _agrees(passage: Passage, draft: Draft) -> bool:
    own = draft.answers[0]
    if not draft.value or (own.table and not _is_amount(draft.value)):
        # A cell's words, or a figure among them, turn up in passages about other things.
        return squeeze(passage.text) == squeeze(own.text)
    is_other_row = own.table is not None and passage.table is own.table
    return not is_other_row and _states(passage.text, draft.value)


def _is_amount(value: str) -> bool:
    return bool(_figures(value)) and len(re.findall(r"[^\W\d_]+", value)) <= 2


def _may_answer(rival: Passage, draft: Draft, library: PassageIndex) -> bool:
    """Whether a passage with all of the query's words could give another value."""
    own = draft.answers[0]
    if rival.table is not None and rival.table is own.table:
        return library.terms(own.text.strip("| ").partition("|")[0]) == library.terms(
            rival.text.strip("| ").partition("|")[0]
        )
    if library.terms(draft.about).isdisjoint(library.terms(rival.text)):
        return False
    return bool(_figures(rival.text)) or not _figures(draft.value)
