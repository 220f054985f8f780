"""Whether a question that a model wrote is worth keeping, and what else answers it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import islice

from rbot_analyzers.forge.drafts import AMBIGUOUS, GIVEAWAY, Draft, PassageIndex, also_answered_by
from rbot_analyzers.forge.passages import Passage, is_prose, plain
from rbot_analyzers.forge.statements import topic_of

Scorer = Callable[[Sequence[tuple[str, str]]], Sequence[float]]
"""For each question and passage, the log odds that the passage answers the question."""

LEANS = "does not stand alone"
GARBLED = "is not one plain question"
INVENTS = "names what its passage does not"
UNANSWERED = "its passage does not answer it"
STRAYS = "asks for something else than it was meant to"

_LEANS = re.compile(
    r"(?i)\b(?:this|these|those|we|our|us|you|your|he|she|his|her|mentioned|described)\b|"
    r"\bthe (?:text|passage|excerpt|section|study|authors?|researchers|speaker|example|topic|"
    r"following|above|two)\b"
)
_GARBLED = re.compile(
    r"(?i)[\n:]|\band (?:how|what|why|when|where|which)\b|\bbest (?:way|practice)|\bwhat are some\b"
    r"|\b(\w{4,})\b,? (?:and |or |of )?\1\b"
)
_NAME = re.compile(r"(?<=\s)[A-Z][\w-]*[A-Za-z]|\d+|\w+_\w+")
# How a question asks, and what a passage must have to answer that.
_NEEDS = {
    r"^why\b": r"\b(?:because|since|so that|due to|in order to|to (?:avoid|prevent|ensure)|reason)",
    r"^(?:how (?:do|can|should)|what (?:do|should|can)) I\b": (
        r"\b(?:use|using|set(?:ting)?|pass(?:ing)?|call(?:ing)?|run(?:ning)?|add(?:ing)?|by \w+ing|"
        r"with|via|through|should|must|can|specify|click|select|ask|send|open)\b"
    ),
    r"^what happens\b": r"\b(?:if|when|whenever|after|once|unless|will)\b",
    r"^how (?:long|many|much|often)\b": r"\d|\b(?:one|two|three|four|five|six|ten|every|once)\b",
    r"\bdifferen(?:ce|t)\b": r"\b(?:whereas|while|unlike|but|than|instead|differ\w*|contrast)\b",
}
_MIN_TERMS = 3
_MAX_RUN = 6
"""The most words in a row that a question may copy."""
_KEPT_TERMS, _NEW_TERMS = 0.7, 2
"""A rewording keeps this share of a question's terms, and brings at most so many others."""
_ANSWERS = 5.0
_RIVALS = 4
_BETTER = 2.0
_RESTATES = 0.4


def flaw(draft: Draft, library: PassageIndex, meant: str | None = None) -> str | None:
    """What its words alone show to be wrong with an English question, or a rewording of `meant`."""
    question, answer = draft.text, draft.answers[0]
    text = plain(answer.text)
    if not question.endswith("?") or _GARBLED.search(question):
        return GARBLED
    if _LEANS.search(question) or len(library.terms(question)) < _MIN_TERMS:
        return LEANS
    if not library.terms(" ".join(_NAME.findall(question))) <= library.terms(
        f"{answer.setting} {answer.paragraph}"
    ):
        return INVENTS
    if meant is not None:
        return STRAYS if _strays(library.terms(question), library.terms(meant)) else None
    if not can_answer(question, text):
        return UNANSWERED
    return GIVEAWAY if _runs(question) & _runs(text) else None


def _strays(terms: frozenset[str], meant: frozenset[str]) -> bool:
    return len(terms & meant) < _KEPT_TERMS * len(meant) or len(terms - meant) > _NEW_TERMS


def can_answer(question: str, text: str) -> bool:
    """Whether the text has the kind of thing that is asked for, such as a reason for a `why`."""
    needs = (need for asks, need in _NEEDS.items() if re.search(asks, question, re.I))
    return all(re.search(need, text, re.I) for need in needs)


def answered(drafts: Sequence[Draft], library: PassageIndex, score: Scorer) -> list[Draft | str]:
    """Each draft with the other passages that answer it, or the reason to drop it."""
    own = score([(draft.text, plain(draft.answers[0].text)) for draft in drafts])
    rivals = [
        _rivals(draft, library) if odds >= _ANSWERS else []
        for draft, odds in zip(drafts, own, strict=True)
    ]
    pairs = zip(drafts, rivals, strict=True)
    theirs = iter(score([(draft.text, plain(p.text)) for draft, others in pairs for p in others]))
    return [
        _judged(draft, odds, dict(zip(others, theirs, strict=False)), library)
        for draft, odds, others in zip(drafts, own, rivals, strict=True)
    ]


def _judged(
    draft: Draft, odds: float, rivals: dict[Passage, float], library: PassageIndex
) -> Draft | str:
    if odds < _ANSWERS:
        return UNANSWERED
    own = library.terms(plain(draft.answers[0].text)) - library.terms(draft.text)
    others = []
    for rival, theirs in rivals.items():
        # A high score can mean no more than the same topic, so a label must also say the same.
        is_alike = len(own & library.terms(plain(rival.text))) >= _RESTATES * len(own)
        if is_alike and theirs >= max(_ANSWERS, odds - _BETTER):
            others.append(rival)
        elif theirs > odds and _place(rival) != _place(draft.answers[0]):
            return AMBIGUOUS
    return also_answered_by(draft, others)


def _place(passage: Passage) -> str:
    return topic_of(passage) + passage.paragraph


def _rivals(draft: Draft, library: PassageIndex) -> list[Passage]:
    """The passages most like the question, and those most like its answer."""

    def is_rival(passage: Passage) -> bool:
        overlaps = (
            own.doc == passage.doc and own.start < passage.end and passage.start < own.end
            for own in draft.answers
        )
        return not any(overlaps) and (passage.table is not None or is_prose(passage))

    wanted = (draft.text, _RIVALS), (f"{draft.text} {plain(draft.answers[0].text)}", _RIVALS // 2)
    found = (p for text, most in wanted for p in islice(filter(is_rival, library.like(text)), most))
    return list(dict.fromkeys(found))


def _runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.lower())
    return {tuple(words[at : at + _MAX_RUN + 1]) for at in range(len(words) - _MAX_RUN)}
