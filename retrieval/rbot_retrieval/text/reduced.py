"""A text in one form, with a map back to the offsets of its source."""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING

from rbot_retrieval.system.digests import utf8
from rbot_retrieval.text.forms import STRETCH, Form
from rbot_retrieval.text.markup import PAD

if TYPE_CHECKING:
    from rbot_retrieval.text.block_index import BlockIndex

_PAGE = 64 * STRETCH
_MARGIN = 4 * STRETCH
"""More than any piece of markup reaches, so that a page is blanked as within its whole text."""
_BLOCK = 6
_HUGE = 10_000_000
"""From this size a text keeps only one blanked page, and its index has longer blocks."""
_INDEXED_FROM = 30_000
_SCANS_BEFORE_INDEXING = 8


class Reduced:
    """The map to the source is worked out only for the parts in use.

    The text is kept as UTF-8, since one dash doubles the size of a `str`.
    """

    def __init__(self, source: str, form: Form) -> None:
        self._source, self._form = source, form
        self._pages: dict[int, str] = {}
        self._maps: dict[int, array[int]] = {}
        self._searches = 0
        self._bytes = bytearray()
        # How many characters, and how many bytes, come before each stretch of the source.
        self._marks, self._byte_marks = array("q", [0]), array("q", [0])
        for start in range(0, len(source), _PAGE):
            for part in form.stretches(self._blanked(start, _PAGE)):
                self._bytes += utf8(part)
                self._marks.append(self._marks[-1] + len(part))
                self._byte_marks.append(len(self._bytes))

    @cached_property
    def text(self) -> str:
        return self._bytes.decode("utf-8", "surrogatepass")

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The offsets in the source of a non-empty stretch of `text`."""
        first, last = self._offset(start), self._offset(end - 1) + 1
        while self._blanked(last, 1) == PAD:
            last += 1
        return first, last

    def position(self, offset: int) -> int:
        """How much of `text` comes from before an offset in the source."""
        if offset >= len(self._source):
            return self._marks[-1]
        stretch, within = divmod(max(offset, 0), STRETCH)
        return self._marks[stretch] + self._map(stretch)[within]

    def occurrences(self, needle: str) -> Iterator[int]:
        """Each position in `text` at which a non-empty string of the same form starts."""
        for at in self._starts(utf8(needle)):
            stretch = bisect_right(self._byte_marks, at) - 1
            before = self._bytes[self._byte_marks[stretch] : at].decode("utf-8", "surrogatepass")
            yield self._marks[stretch] + len(before)

    def _starts(self, needle: bytes) -> Iterator[int]:
        text = self._bytes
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

    def _blanked(self, start: int, size: int) -> str:
        """Part of one page of the source, blanked."""
        page, within = divmod(start, _PAGE)
        if page not in self._pages:
            if len(self._source) >= _HUGE:
                self._pages.clear()
            before = _MARGIN if page else 0
            around = self._source[page * _PAGE - before : (page + 1) * _PAGE + _MARGIN]
            self._pages[page] = self._form.blanked(around)[before : before + _PAGE]
        return self._pages[page][within : within + size]

    def _offset(self, position: int) -> int:
        stretch = bisect_right(self._marks, position) - 1
        within = bisect_right(self._map(stretch), position - self._marks[stretch]) - 1
        return stretch * STRETCH + within

    def _map(self, stretch: int) -> array[int]:
        """For each character of a stretch, how much of `text` the stretch gave before it."""
        if stretch not in self._maps:
            codes = map(ord, self._blanked(stretch * STRETCH, STRETCH))
            sizes = map(len, map(self._form.characters.__getitem__, codes))
            self._maps[stretch] = array("H", accumulate(sizes, initial=0))
        return self._maps[stretch]

    @cached_property
    def _index(self) -> BlockIndex:
        from rbot_retrieval.text.block_index import BlockIndex

        return BlockIndex([self._bytes], _BLOCK if len(self._bytes) < _HUGE else 4 * _BLOCK)
