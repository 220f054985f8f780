"""Deciding whether a draft is a fair query, and finding all that answers it."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.english import MONTH, YEAR
from rbot_analyzers.forge.passages import Passage
from rbot_retrieval.text.quotes import squeeze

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
    answers = distinct((*draft.answers, *agreeing))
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
