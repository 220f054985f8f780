"""Finding quoted text, ignoring differences in white space and Unicode composition."""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from rbot_retrieval.text.block_index import BlockIndex

# The fewest characters that the end of one text must share with the start of another before
# that counts as the same passage running on, and not as a common phrase.
_MIN_SHARED_EDGE = 20
_BLOCK = 6
_INDEXED_FROM = 30_000
_SCANS_BEFORE_INDEXING = 8
_ASCII_SPACES = bytes(code for code in range(128) if chr(code).isspace())
_WORD = re.compile(r"\S+")


def normalize(text: str) -> str:
    """The text in composed form, with each run of white space as one space."""
    text = unicodedata.normalize("NFC", text)
    # The space is the only white space that is printable.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def squeeze(text: str) -> str:
    """The text in composed form with no white space: the form in which quotes are compared.

    Dropping spaces, rather than folding them, keeps a quote whole when lines are wrapped anew
    in a script that puts none between words.
    """
    # Deleting bytes is several times as fast as making a string of each word.
    data = unicodedata.normalize("NFC", text).encode("utf-8", "surrogatepass")
    text = data.translate(None, _ASCII_SPACES).decode("utf-8", "surrogatepass")
    return text if text.isascii() else "".join(text.split())


class Searchable:
    """A text prepared for finding many quotes in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._searches = 0

    @cached_property
    def squeezed(self) -> str:
        return squeeze(self.text)

    def find(
        self, quote: str, prefix: str | None = None, suffix: str | None = None
    ) -> list[tuple[int, int]]:
        """The start and end of each occurrence that has the given text before and after it."""
        needle, before = squeeze(quote), squeeze(prefix) if prefix else ""
        if not needle:
            return []
        if not (prefix or suffix) and (span := self._as_written(quote.strip(), needle)):
            return [span]
        whole = before + needle + squeeze(suffix or "")
        spans, free = [], 0
        for at in self._occurrences(whole):
            if at >= free:
                free = at + len(needle)
                spans.append(self.span(at + len(before), free + len(before)))
        return spans

    def _as_written(self, quote: str, needle: str) -> tuple[int, int] | None:
        """The usual case, which needs no map of offsets: one verbatim occurrence, a short text."""
        text = self.text
        if len(text) > _INDEXED_FROM or (at := text.find(quote)) < 0:
            return None
        only = self.squeezed.count(needle) == 1 and unicodedata.is_normalized("NFC", text)
        return (at, at + len(quote)) if only else None

    def _occurrences(self, needle: str) -> Iterator[int]:
        squeezed = self.squeezed
        self._searches += 1
        worth_an_index = len(squeezed) > _INDEXED_FROM and self._searches > _SCANS_BEFORE_INDEXING
        if worth_an_index and len(needle) >= self._index.shortest:
            starts = sorted(start for _, start in self._index.candidates(needle))
            yield from (at for at in starts if squeezed.startswith(needle, at))
        else:
            yield from occurrences(squeezed, needle)

    @cached_property
    def _index(self) -> BlockIndex:
        from rbot_retrieval.text.block_index import BlockIndex

        return BlockIndex([self.squeezed], _BLOCK)

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the text of a non-empty stretch of `squeezed`."""
        if (places := self._places) is not None:
            return places.item(start), places.item(end - 1) + 1
        marks, starts, ends = self._pieces
        first, last = bisect_right(marks, start) - 1, bisect_right(marks, end - 1) - 1
        ends_piece = end == marks[last + 1]
        return (
            starts[first] + start - marks[first],
            ends[last] if ends_piece else starts[last] + end - marks[last],
        )

    @cached_property
    def _places(self) -> NDArray[np.int32] | None:
        """Where each character of `squeezed` is in the text, unless composing changed some."""
        if not unicodedata.is_normalized("NFC", self.text):
            return None
        import numpy as np

        from rbot_retrieval.text.block_index import code_points, stretches

        parts = [
            _is_visible().take(code_points(part), mode="clip").nonzero()[0].astype(np.int32) + at
            for at, part in stretches(self.text)
        ]
        return np.concatenate([np.empty(0, np.int32), *parts])

    @cached_property
    def _pieces(self) -> tuple[list[int], list[int], list[int]]:
        """Where each piece starts in `squeezed`, and where it starts and ends in the text."""
        marks, starts, ends = [0], [], []
        for word in _WORD.finditer(self.text):
            start, end = word.span()
            composed = unicodedata.is_normalized("NFC", word.group())
            pieces = [(start, end, end - start)] if composed else _clusters(word.group(), start)
            for piece_start, piece_end, size in pieces:
                starts.append(piece_start)
                ends.append(piece_end)
                marks.append(marks[-1] + size)
        return marks, starts, ends


@cache
def _is_visible() -> NDArray[np.bool_]:
    """For each code point up to one past the last space, U+3000, whether it is not a space."""
    import numpy as np

    return np.array([not chr(code).isspace() for code in range(0x3002)])


def _clusters(word: str, offset: int) -> Iterator[tuple[int, int, int]]:
    """Cut a word wherever composing the parts alone gives the same as composing the whole."""

    def composed(text: str) -> str:
        return unicodedata.normalize("NFC", text)

    start = 0
    for at in range(1, len(word) + 1):
        head, following = word[start:at], word[at : at + 1]
        if not following or (
            not unicodedata.combining(unicodedata.normalize("NFD", following)[0])
            and composed(head + following) == composed(head) + composed(following)
        ):
            yield offset + start, offset + at, len(composed(head))
            start = at


class Shared(NamedTuple):
    """The part of a quote that a text holds, in the squeezed forms of both."""

    start: int
    end: int
    at: int
    """Where that part begins in the text."""


def shared_part(quote: str, text: str) -> Shared | None:
    """What a passage of unknown position holds of a quote. Both must be squeezed.

    The passage may hold the quote, lie inside it, or run into either end of it. A passage with
    a heading put in front of it still counts from where it joins the quote.
    """
    if (at := text.find(quote)) >= 0:
        return Shared(0, len(quote), at)
    if min(len(quote), len(text)) < _MIN_SHARED_EDGE:
        return None
    edges = partial(occurrences, step=_MIN_SHARED_EDGE)
    found = [_around(quote, text, edge, 0) for edge in edges(quote, text[:_MIN_SHARED_EDGE])]
    tail = len(text) - _MIN_SHARED_EDGE
    found += [_around(quote, text, edge, tail) for edge in edges(quote, text[tail:])]
    tail = len(quote) - _MIN_SHARED_EDGE
    found += [_around(quote, text, tail, edge) for edge in edges(text, quote[tail:])]
    # A part that stops while both go on is other text that merely begins alike. The same holds
    # for its start, unless so little comes before it that this may be a heading.
    running_on = [
        part
        for part in found
        if (part.end == len(quote) or part.at + part.end - part.start == len(text))
        and (part.start == 0 or part.at == 0 or part.at <= min(part.end - part.start, 200))
    ]
    return max(running_on, key=lambda part: part.end - part.start, default=None)


def occurrences(text: str, needle: str, step: int = 1) -> Iterator[int]:
    """Each offset of `needle` in the text that is at least `step` after the previous offset."""
    at = text.find(needle)
    while at >= 0:
        yield at
        at = text.find(needle, at + step)


def _around(quote: str, text: str, in_quote: int, in_text: int) -> Shared:
    """The longest common stretch through one position in each."""
    back = ahead = 0
    while back < min(in_quote, in_text) and quote[in_quote - back - 1] == text[in_text - back - 1]:
        back += 1
    room = min(len(quote) - in_quote, len(text) - in_text)
    while ahead < room and quote[in_quote + ahead] == text[in_text + ahead]:
        ahead += 1
    return Shared(in_quote - back, in_quote + ahead, in_text - back)
