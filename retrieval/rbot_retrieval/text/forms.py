"""The forms in which texts are compared."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from rbot_retrieval.text.markup import PAD, without_marks, without_markup, without_tags

EDITION = 2
"""Rises when a change to these forms can move BM25's results, or where a hit is placed."""

STRETCH = 1024
"""How much is translated at once. One character beyond ASCII slows all of its stretch."""
_BEYOND_ASCII = re.compile(r"[!-~]?[^\0-\x7f\s]+")
_VOICED_HALF_WIDTH = re.compile("[\uff66-\uff9d][\uff9e\uff9f]")
# These keep their meaning only as they are: 10² is not 102.
_NOT_TYPOGRAPHY = ("<super>", "<sub>", "<fraction>", "<circle>")
_TYPOGRAPHY = {
    **dict.fromkeys("\u2018\u2019\u201a\u201b\u2032\u2039\u203a\u02bc\u00b4", "'"),
    **dict.fromkeys("\u201c\u201d\u201e\u201f\u2033\u00ab\u00bb", '"'),
    **dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe58", "-"),
    **dict.fromkeys("\u200b\u2022\u25e6\u25aa\u2023\u2043\u25cf\uf0b7", " "),
    **dict.fromkeys(f"{PAD}\ufe0e\ufe0f", ""),
}
# Straight and curled quotation marks nest either way round, so all count as one.
_FOLDED_AWAY = str.maketrans('"', "'", "`[] ")


class Characters(dict[int, str]):
    """A table for `str.translate` that works out each character when it is first met."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        converted = self[code] = self._convert(chr(code))
        return converted


def _visible(character: str) -> str:
    hidden = character.isspace() or character == PAD
    return "" if hidden else unicodedata.normalize("NFC", character)


def _plain(character: str) -> str:
    if character in _TYPOGRAPHY:
        return _TYPOGRAPHY[character]
    if unicodedata.category(character) == "Cf":
        return ""
    if unicodedata.decomposition(character).startswith(_NOT_TYPOGRAPHY):
        return character
    return " " if character.isspace() else unicodedata.normalize("NFKC", character)


def _letters(character: str) -> str:
    decomposed = unicodedata.normalize("NFKD", character).casefold()
    return "".join(each for each in decomposed if each.isalnum() and each not in _TYPOGRAPHY)


PLAIN = Characters(_plain)
"""Undoes typography: curled quotes, dashes, ligatures, width and invisible characters."""


def _composed(text: str) -> str:
    """The text in composed form, padded to its length."""
    if unicodedata.is_normalized("NFC", text):
        return text
    return _BEYOND_ASCII.sub(lambda run: _composed_run(run[0]), text)


@lru_cache(maxsize=4096)
def _composed_run(run: str) -> str:
    """A run is cut wherever composing its parts alone gives the same as composing the whole."""

    def composed(text: str) -> str:
        return unicodedata.normalize("NFC", text)

    parts, start = [], 0
    for at in range(1, len(run) + 1):
        head, following = run[start:at], run[at : at + 1]
        if not following or (
            not unicodedata.combining(unicodedata.normalize("NFD", following)[0])
            and composed(head + following) == composed(head) + composed(following)
        ):
            # The few characters that composing makes longer are left to the table.
            parts.append(min(composed(head).ljust(len(head), PAD), head, key=len))
            start = at
    return "".join(parts)


def _unmarked(text: str) -> str:
    text = _composed(without_markup(text))
    if not text.isascii():
        text = _VOICED_HALF_WIDTH.sub(
            lambda pair: unicodedata.normalize("NFKC", pair[0]).ljust(2, PAD), text
        )
    return text


@dataclass(frozen=True, eq=False)
class Form:
    """One way to reduce a text to what counts in it. No form keeps white space.

    Dropping spaces, rather than folding them, keeps a quote whole when lines are wrapped anew
    in a script that puts none between words.
    """

    blanked: Callable[[str], str]
    """Rewrites what depends on its neighbours, and keeps the length."""
    characters: Characters

    def __call__(self, text: str) -> str:
        return "".join(self.stretches(self.blanked(text)))

    def stretches(self, blanked: str) -> list[str]:
        """What is left of each stretch of a blanked text."""
        starts = range(0, len(blanked), STRETCH)
        return [blanked[at : at + STRETCH].translate(self.characters) for at in starts]


VERBATIM = Form(_composed, Characters(_visible))
"""Ignores only white space and Unicode composition."""
FOLDED = Form(
    lambda text: without_marks(_unmarked(text)),
    Characters(lambda character: _plain(character).translate(_FOLDED_AWAY)),
)
"""Also ignores typography, markup and hyphens. Letter case, figures and punctuation count."""
LETTERS = Form(lambda text: without_tags(without_markup(text)), Characters(_letters))
"""Only the letters and digits outside markup, in lower case and without accents."""
ALL_LETTERS = Form(str, LETTERS.characters)
"""With the letters of markup too, since a tokenizer spaces that out until it is none."""
