"""The forms in which texts are compared, each with a map back to the offsets of its source."""

from __future__ import annotations

import re
import unicodedata
from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import TYPE_CHECKING

from rbot_retrieval.text.markup import PAD, without_marks, without_markup, without_tags

if TYPE_CHECKING:
    from rbot_retrieval.text.block_index import BlockIndex

EDITION = 2
"""Rises when a change to these forms can move BM25's results, or where a hit is placed."""

_STRETCH = 1024
_BLOCK = 6
_INDEXED_FROM = 30_000
_SCANS_BEFORE_INDEXING = 8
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
        return Reduced(text, self).text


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


class Reduced:
    """A text in one form. The map to its source is worked out only for the parts in use."""

    def __init__(self, source: str, form: Form) -> None:
        self._blanked, self._characters = form.blanked(source), form.characters
        parts = [
            self._blanked[at : at + _STRETCH].translate(self._characters)
            for at in range(0, len(source), _STRETCH)
        ]
        self.text = "".join(parts)
        self._marks = array("q", accumulate(map(len, parts), initial=0))
        self._maps: dict[int, array[int]] = {}
        self._searches = 0

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the source of a non-empty stretch of `text`."""
        last = self._offset(end - 1) + 1
        while self._blanked.startswith(PAD, last):
            last += 1
        return self._offset(start), last

    def position(self, offset: int) -> int:
        """How much of `text` comes from before an offset in the source."""
        if offset >= len(self._blanked):
            return len(self.text)
        stretch, within = divmod(max(offset, 0), _STRETCH)
        return self._marks[stretch] + self._map(stretch)[within]

    def occurrences(self, needle: str) -> Iterator[int]:
        """Each position in `text` at which a non-empty string of the same form starts."""
        text = self.text
        self._searches += 1
        worth_an_index = len(text) > _INDEXED_FROM and self._searches > _SCANS_BEFORE_INDEXING
        if worth_an_index and len(needle) >= self._index.shortest:
            starts = sorted(start for _, start in self._index.candidates(needle))
            yield from (at for at in starts if text.startswith(needle, at))
            return
        at = text.find(needle)
        while at >= 0:
            yield at
            at = text.find(needle, at + 1)

    def _offset(self, position: int) -> int:
        stretch = bisect_right(self._marks, position) - 1
        within = bisect_right(self._map(stretch), position - self._marks[stretch]) - 1
        return stretch * _STRETCH + within

    def _map(self, stretch: int) -> array[int]:
        """For each character of a stretch, how much of `text` the stretch gave before it."""
        if stretch not in self._maps:
            codes = map(ord, self._blanked[stretch * _STRETCH : (stretch + 1) * _STRETCH])
            sizes = map(len, map(self._characters.__getitem__, codes))
            self._maps[stretch] = array("H", accumulate(sizes, initial=0))
        return self._maps[stretch]

    @cached_property
    def _index(self) -> BlockIndex:
        from rbot_retrieval.text.block_index import BlockIndex

        return BlockIndex([self.text], _BLOCK)
