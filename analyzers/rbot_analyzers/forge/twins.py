"""Queries about facts: table cells, and facts that a near-identical passage states otherwise."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.english import is_foreign
from rbot_analyzers.forge.facts import Fact, punctuated, stated
from rbot_analyzers.forge.tables import cell_facts

_LIKENESS = 0.6
_MAX_DISTRACTORS = 3
_MAX_TWINS = 50
_OPENING = 5_000
"""The characters that tell a document's language."""


class Facts:
    """The facts of a corpus, and the drafts that ask for them."""

    def __init__(self, library: PassageIndex) -> None:
        self._library = library
        self._sentences = list(filter(None, map(stated, library.passages)))
        rows = [passage for passage in library.passages if passage.table]
        foreign = {
            doc: is_foreign(library.corpus[doc].text[:_OPENING]) for doc in {r.doc for r in rows}
        }
        self._cells = [fact for row in rows for fact in cell_facts(row, foreign=foreign[row.doc])]

    def plain(self) -> Iterator[Draft]:
        return map(_draft, self._sentences)

    def cells(self) -> Iterator[Draft]:
        """The cells that have no twin."""
        twinned = {draft.text for draft in self.temporal()}
        return (draft for draft in map(_draft, self._cells) if draft.text not in twinned)

    def temporal(self) -> Iterator[Draft]:
        """A fact of one year or version, with its twins from others as distractors."""
        for group in self._groups:
            for fact in group:
                own = {other.passage for other in group if other.period == fact.period}
                twins = {
                    other.passage: None
                    for other in sorted(group, key=partial(_years_apart, fact))
                    if fact.period and other.period and other.passage not in own
                    if self._are_twins(fact, other)
                }
                if twins:
                    yield _draft(fact)._replace(distractors=tuple(twins)[:_MAX_DISTRACTORS])

    def comparisons(self) -> Iterator[Draft]:
        """Two twins at once, named by what tells them apart."""
        for group in self._groups:
            for one, other in pairwise(sorted(group, key=lambda fact: fact.period)):
                sides = _sides(one, other) if self._are_twins(one, other) else None
                if sides and all(self._is_alone(fact, group) for fact in (one, other)):
                    ask = one.ask[:1].lower() + one.ask[1:]
                    text = f"{one.ask}, {sides}" if one.passage.table else f"{sides}: {ask}"
                    yield Draft(punctuated(text), (one.passage, other.passage))

    @cached_property
    def _groups(self) -> list[list[Fact]]:
        """Facts that are asked for in the same words, whatever the tense."""
        groups: dict[frozenset[str], list[Fact]] = defaultdict(list)
        seen = set()
        for fact in (*self._sentences, *self._cells):
            if (said := (fact.passage.doc, fact.passage.text, fact.text)) not in seen:
                seen.add(said)
                groups[self._library.terms(fact.ask)].append(fact)
        return [group for group in groups.values() if 1 < len(group) <= _MAX_TWINS]

    def _are_twins(self, one: Fact, other: Fact) -> bool:
        if one.value == other.value or one.passage.paragraph == other.passage.paragraph:
            return False
        first, second = (
            self._library.terms(re.sub(r"\d", "", fact.passage.text)) for fact in (one, other)
        )
        # Rows of bare figures have no words to be alike in. A search that misses one has lost
        # the table's caption, and has not confused two years.
        return bool(first) and len(first & second) >= _LIKENESS * len(first | second)

    @staticmethod
    def _is_alone(fact: Fact, group: list[Fact]) -> bool:
        scope = fact.period, fact.passage.title
        return sum((other.period, other.passage.title) == scope for other in group) == 1


def _draft(fact: Fact) -> Draft:
    return Draft(fact.text, (fact.passage,), about=f"{fact.about} {fact.period}", value=fact.value)


def _years_apart(one: Fact, other: Fact) -> int:
    are_years = one.period.isdecimal() and other.period.isdecimal()
    return abs(int(one.period) - int(other.period)) if are_years else 0


def _sides(one: Fact, other: Fact) -> str | None:
    """`2024 vs 2025`, or the words in which two titles differ: `Canada vs Europe`."""
    if one.period != other.period:
        return f"{one.period} vs {other.period}" if one.period and other.period else None
    first, second = one.passage.title.split(), other.passage.title.split()
    only = [[word for word in a if word not in b] for a, b in ((first, second), (second, first))]
    if one.period or not all(0 < len(words) <= 3 for words in only):
        return None
    return " vs ".join(" ".join(words) for words in only)
