"""Abbreviations that a corpus defines, found by the method of Schwartz and Hearst (2003)."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rbot_analyzers.forge.english import FUNCTION_WORDS

_BRACKETS = re.compile(r"""\(\s*(?:the )?["“']?([^()"“”]{2,80}?)["”']?\s*\)""")
_SHORT = re.compile(r"[^\W\d_][\w&]{1,7}")
_LINKS = frozenset({"of", "and", "for", "the", "in", "on", "to", "as", "a", "off"})
_CLASHING_SHARE = 0.1
_SETTLING_DEFINITIONS = 3


class Abbreviation(NamedTuple):
    short: str
    """As the corpus writes it, which in a lower-case corpus is in lower case."""
    long: str
    is_settled: bool = True
    """Whether the abbreviation keeps its meaning in documents that do not define it."""

    @property
    def typed(self) -> str:
        return self.short.upper() if self.short.islower() else self.short

    def find_short(self, text: str) -> re.Match[str] | None:
        if self.short not in text and self.typed not in text:
            return None
        forms = f"{re.escape(self.short)}|{re.escape(self.typed)}"
        return re.search(rf"(?<![\w&/.-])(?:{forms})(?![\w&/-])", text)

    def find_long(self, text: str) -> re.Match[str] | None:
        words, lower = self.long.replace(",", " ").replace("-", " ").split(), text.lower()
        if not all(word.lower() in lower for word in words):
            return None
        pattern = r"[\s,-]+".join(map(re.escape, words))
        return re.search(rf"(?<![\w-]){pattern}(?![\w-])", text, re.I)


def glossary(sentences: Iterable[str]) -> tuple[Abbreviation, ...]:
    """The abbreviations that have one meaning. One that is defined in two ways is left out.

    Where many clash, as across research papers, a single definition says little of other
    documents, and two letters could stand for anything.
    """
    defined: dict[str, list[Abbreviation]] = defaultdict(list)
    for sentence in sentences:
        for found in definitions(sentence) if "(" in sentence else ():
            defined[found.typed].append(found)
    plain = [
        ways
        for ways in defined.values()
        if len({re.sub(r"\W|s\b", "", way.long.lower()) for way in ways}) == 1
    ]
    if len(defined) - len(plain) <= max(_CLASHING_SHARE * len(defined), 2):
        return tuple(ways[0] for ways in plain)
    return tuple(
        ways[0]._replace(is_settled=len(ways) >= _SETTLING_DEFINITIONS)
        for ways in plain
        if len(ways[0].short) > 2
    )


def definitions(sentence: str) -> Iterator[Abbreviation]:
    """Each `long form (SHORT)` and `SHORT (long form)` whose letters match."""
    for brackets in _BRACKETS.finditer(sentence):
        before, inside = sentence[: brackets.start()].split(), brackets[1].strip()
        if _SHORT.fullmatch(inside):
            short, words = inside, before[-min(len(inside) + 5, 2 * len(inside)) :]
        elif before and _SHORT.fullmatch(before[-1]) and before[-1].isupper():
            short, words = before[-1], inside.split()
        else:
            continue
        long = _long_form(short, " ".join(words))
        if long and _is_plausible(short, long, is_cased=not sentence.islower()):
            yield Abbreviation(short, long)


def _long_form(short: str, text: str) -> str | None:
    """The shortest end of the text that holds the letters in order, the first opening a word."""
    letters, at = [letter for letter in short if letter.isalnum()], len(text)
    for index in reversed(range(len(letters))):
        at -= 1
        while at >= 0 and (
            text[at].lower() != letters[index].lower()
            or (index == 0 and at > 0 and text[at - 1].isalnum())
        ):
            at -= 1
        if at < 0:
            return None
    return text[at:]


def _is_plausible(short: str, long: str, *, is_cased: bool) -> bool:
    """Letters match by chance in any aside, so most of them must also be initials."""
    words = re.split(r"[\s,-]+", long.lower())
    if len(words) < 2 or short.lower() in words or not re.fullmatch(r"[\w\s,&'’-]+", long):
        return False
    if words[0] in FUNCTION_WORDS - {"just"} or (FUNCTION_WORDS - _LINKS) & set(words[1:-1]):
        return False
    letters = iter(short.lower())
    if not all(word[:1] in letters for word in words if word not in _LINKS):
        return False
    if is_cased:
        return sum(letter.isupper() for letter in short) >= 2
    return 3 <= len(short) <= len(words) + 1 and short not in FUNCTION_WORDS
