"""Cutting text into the terms that BM25 counts."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import lru_cache
from itertools import groupby

from rbot_retrieval.system.digests import utf8
from rbot_retrieval.text.forms import PLAIN
from rbot_retrieval.text.markup import PAD, without_markup

# Lowers ASCII letters and blanks other ASCII, leaving the bytes of other characters alone.
_ASCII_WORDS = bytes(
    byte if byte > 127 else ord(chr(byte).lower()) if chr(byte).isalnum() or byte == 95 else 32
    for byte in range(256)
)
_HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
# Thai, Lao, Myanmar, Khmer, kana, Hangul and Han, where spaces do not mark the words.
_UNSPACED = re.compile(
    f"([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}]+)"
)
_LINE_END_HYPHEN = re.compile(r"([-\u2010\u00ad])(?<=[^\W\d_].) ?\n[ \t]*(?=([^\W\d_]+))")
_LAST_WORD = re.compile(r"[^\W\d_]+$")
_MAX_WORD = 40
_MOST_KEPT_PIECES = 1 << 18
_IDEOGRAPH = re.compile(f"[{_HAN}]")
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """a about after all also am an and any are as at be been before being between both but by
        can could d did do does doing during each for from get had has have he her here his how i if
        in into is it its ll m many may me might more most much must my no not of on one or our out
        over re s shall she should so some such t than that the their them then there these they
        this those through to under up us ve was we were what when where which while who whom whose
        why will with would you your""",
    )
)
"""English words that say nothing of a text's subject. BM25 has its own lists."""


class Analyzer:
    """Drops markup and typography, lowers, splits, drops stop words and stems.

    For plain words the terms are those of `bm25s.tokenize`: words of two or more characters.
    Combining marks stay in their word, and unspaced scripts give overlapping pairs.
    """

    def __init__(self, stopwords: Collection[str], stem: Callable[[str], str] | None) -> None:
        self._stopwords = frozenset(stopwords)
        self._stem = stem or str
        self.terms_of = lru_cache(_MOST_KEPT_PIECES)(self._terms_of)
        """The terms of one of a text's `pieces_of`."""

    def terms(self, text: str) -> list[str]:
        return [term for piece in pieces_of(text) for term in self.terms_of(piece)]

    def _terms_of(self, piece: bytes) -> list[str]:
        text = piece.decode("utf-8", "surrogatepass")
        words = ([text] if len(text) > 1 else []) if piece.isascii() else _words(text)
        return [self._stem(word) for word in words if word not in self._stopwords]


@lru_cache(4)
def analyzer_for(language: str | None, stopwords: frozenset[str] = frozenset()) -> Analyzer:
    """The analyzer that stems a language. It is shared, with the words that it has read."""
    import Stemmer

    # Each word is stemmed once, so the stemmer's own cache would only cost time.
    return Analyzer(stopwords, Stemmer.Stemmer(language, 0).stemWord if language else None)


def pieces_of(text: str) -> list[bytes]:
    """The text without markup, cut at ASCII spaces and punctuation, as UTF-8."""
    text = without_markup(text).replace(PAD, "")
    if "\n" in text:
        text = _LINE_END_HYPHEN.sub(_rejoined, text)
    return utf8(text).translate(_ASCII_WORDS).split()


def _rejoined(hyphen: re.Match[str]) -> str:
    """A hyphen at a line's end may divide one word or link two, so both readings give terms."""
    if hyphen[1] == "\u00ad":
        return ""
    head = _LAST_WORD.search(hyphen.string, max(0, hyphen.start() - _MAX_WORD), hyphen.start())
    return f" {head[0]}{hyphen[2]} " if head else " "


def _words(text: str) -> list[str]:
    words: list[str] = []
    plain = unicodedata.normalize("NFC", text.translate(PLAIN).lower())
    for is_word, characters in groupby(plain, _in_word):
        runs = _UNSPACED.split("".join(characters)) if is_word else []
        words += (run for run in runs[::2] if len(run) > 1)
        for run in runs[1::2]:
            words += (run[at : at + 2] for at in range(max(len(run) - 1, 1)))
            words += _IDEOGRAPH.findall(run) if len(run) > 1 else ()
    return words


def _in_word(character: str) -> bool:
    if character.isalnum() or character == "_":
        return True
    return unicodedata.category(character) in ("Mn", "Mc")
