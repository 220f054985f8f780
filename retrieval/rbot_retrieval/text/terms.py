"""Cutting text into the terms that BM25 counts."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import chain, count, groupby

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
_IDEOGRAPH = re.compile(f"[{_HAN}]")


class Analyzer:
    """Lowers, splits, drops stop words and stems.

    For spaced scripts the terms are those of `bm25s.tokenize`: words of two or more characters.
    Combining marks stay in their word, and unspaced scripts give overlapping pairs.
    """

    def __init__(self, stopwords: Collection[str], stem: Callable[[str], str] | None) -> None:
        self._stopwords = frozenset(stopwords)
        self._stem = stem or str

    def terms(self, text: str) -> list[str]:
        return [term for piece in _pieces(text) for term in self._terms_of(piece)]

    def number(self, texts: Iterable[str]) -> tuple[list[list[int]], dict[str, int]]:
        """Each text's terms as numbers, and the number of each term."""
        vocabulary: dict[str, int] = defaultdict(count().__next__)
        terms_of = self._terms_of

        # Each distinct piece is analysed once, which leaves the loop over all words to C.
        class Numbers(dict[bytes, list[int]]):
            def __missing__(self, piece: bytes) -> list[int]:
                numbers = self[piece] = [vocabulary[term] for term in terms_of(piece)]
                return numbers

        numbers_of = Numbers().__getitem__
        numbered = [list(chain.from_iterable(map(numbers_of, _pieces(text)))) for text in texts]
        return numbered, dict(vocabulary)

    def _terms_of(self, piece: bytes) -> list[str]:
        text = piece.decode("utf-8", "surrogatepass")
        words = ([text] if len(text) > 1 else []) if piece.isascii() else _words(text)
        return [self._stem(word) for word in words if word not in self._stopwords]


def _pieces(text: str) -> list[bytes]:
    return text.encode("utf-8", "surrogatepass").translate(_ASCII_WORDS).split()


def _words(text: str) -> list[str]:
    words: list[str] = []
    for is_word, characters in groupby(unicodedata.normalize("NFC", text.lower()), _in_word):
        runs = _UNSPACED.split("".join(characters)) if is_word else []
        words += (run for run in runs[::2] if len(run) > 1)
        for run in runs[1::2]:
            words += (run[at : at + 2] for at in range(max(len(run) - 1, 1)))
            words += _IDEOGRAPH.findall(run) if len(run) > 1 else ()
    return words


def _in_word(character: str) -> bool:
    if character.isalnum() or character == "_":
        return True
    return unicodedata.category(character) in ("Mn", "Mc") and character != "\ufe0f"
