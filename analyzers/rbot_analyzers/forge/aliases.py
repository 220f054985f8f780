"""Queries that name a thing in the form which its passage lacks: short for long, long for short."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import islice

from rbot_analyzers.forge import english
from rbot_analyzers.forge.abbreviations import Abbreviation
from rbot_analyzers.forge.drafts import Draft, PassageIndex
from rbot_analyzers.forge.passages import Passage, is_prose, plain

_LINK = r"(?:of|for|in|on|under|with|from)(?: (?:the|a|an|our|your))?"
_VERB_BEFORE = re.compile(r"\b(?:can|cannot|must|may|should) ([a-z]{4,}) (?:(?:the|an?|your) )?$")
_MAX_RUN = 3
_MAX_FOR_ONE = 12
_COMMON = 20


def aliases(library: PassageIndex) -> Iterator[Draft]:
    for entry in library.glossary:
        ways = [(entry.long, entry.typed), *[(entry.short, entry.long)] * entry.is_settled]
        for written, asked in ways:
            drafts = (_draft(each, entry, written, asked) for each in library.holding(written))
            specific = (each for each in drafts if each and _is_specific(each, written, library))
            yield from islice(specific, _MAX_FOR_ONE)


def _is_specific(draft: Draft, written: str, library: PassageIndex) -> bool:
    """A name and one common word, such as `goals`, are answered wherever the name is understood."""
    words = [word for word in draft.about.replace(written, " ").split() if library.terms(word)]
    return len(words) > 1 or all(library.uses(word) <= _COMMON for word in words)


def _draft(passage: Passage, entry: Abbreviation, written: str, asked: str) -> Draft | None:
    has, lacks = entry.find_short, entry.find_long
    if written == entry.long:
        has, lacks = lacks, has
    sentence = plain(passage.text)
    mention = has(sentence)
    if not mention or not is_prose(passage) or "?" in sentence:
        return None
    if lacks(f"{passage.paragraph} {passage.setting}"):
        return None
    before = _words_before(sentence[: mention.start()])
    after = _words_after(sentence[mention.end() :])
    if before is None or after is None or not (before or after):
        return None
    if after.split()[:1] == asked.split()[-1:]:
        return None
    text = english.joined(f"{before} ", asked) + f" {after}"
    return Draft(text.strip(), (passage,), about=f"{before} {written} {after}")


def _words_after(text: str) -> str | None:
    """The rest of the noun phrase, and one phrase that hangs on it. None if its end is unclear."""
    run, rest = _run(text)
    if run is None or (run.endswith("ing") and rest[:1] == " "):
        return None
    if link := re.match(rf" {_LINK}(?= )", rest):
        more, _ = _run(rest[link.end() :])
        if more:
            return f"{run}{link[0]} {more}".strip()
    return run


def _words_before(text: str) -> str | None:
    """The start of the noun phrase, or else the verb or the phrase that it hangs on."""
    verb = _VERB_BEFORE.search(text)
    if verb and verb[1] not in english.FUNCTION_WORDS:
        return verb[1]
    link = re.search(rf" {_LINK} $", text)
    words = (text[: link.start()] if link else text).split()
    run: list[str] = []
    while words and _is_nominal(words[-1]):
        run.insert(0, words.pop())
    # Only after an article or a preposition is a word of an open class sure to be no verb.
    opener = words[-1].lower() if words else ""
    if not run or opener not in (english.ARTICLES | english.PREPOSITIONS) - {"to"}:
        return ""
    return None if len(run) > _MAX_RUN else f"{' '.join(run)}{link[0] if link else ''}".strip()


def _run(text: str) -> tuple[str | None, str]:
    """The nouns and adjectives that a text opens with, and what follows them."""
    run: list[str] = []
    while (word := re.match(r" ([^\s,.;:]+)", text)) and _is_nominal(word[1]):
        run.append(word[1])
        text = text[word.end() :]
    # A word before an article or a figure is a verb with its object.
    takes_object = word is not None and (
        word[1] in english.ARTICLES | english.POINTERS - {"that"} or not word[1][0].isalpha()
    )
    return None if len(run) > _MAX_RUN or (run and takes_object) else " ".join(run), text


def _is_nominal(word: str) -> bool:
    lower = word.lower()
    return (
        bool(re.fullmatch(r"[^\W\d_]{2,}(?:-[^\W\d_]+)*", word))
        and lower not in english.FUNCTION_WORDS
        and lower not in english.VERBS
        and not lower.endswith(("ly", "first", "back"))
        and not english.is_participle(lower)
    )
