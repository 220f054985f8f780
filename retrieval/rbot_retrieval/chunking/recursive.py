"""Chunks that end at the largest break that fits: a paragraph, a line, a word, a character."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Literal

from rbot_retrieval.chunking.sized import SizedChunker


class Recursive(SizedChunker):
    """Cuts where LangChain's `RecursiveCharacterTextSplitter` does."""

    type: Literal["recursive"] = "recursive"
    separators: tuple[str, ...] = ("\n\n", "\n", " ")
    """Where to cut, the preferred first. Text with none of them is cut between characters."""

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        return self.spans_within(text, 0, len(text))

    def spans_within(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The chunks of one stretch of a text, without white space at their ends."""
        last = None
        for first, stop in self._cut(text, start, end, self.separators):
            piece = text[first:stop].lstrip()
            span = (stop - len(piece), stop - len(piece) + len(piece.rstrip()))
            if piece and span != last:
                yield span
                last = span

    def _cut(
        self, text: str, start: int, end: int, separators: Sequence[str]
    ) -> Iterator[tuple[int, int]]:
        if end - start <= self.size:
            yield start, end
            return
        level = next((i for i, s in enumerate(separators) if text.find(s, start, end) >= 0), None)
        if level is None or not separators[level]:
            yield from self._packed(range(start, end + 1))
            return
        # A separator begins the piece that follows it.
        found = re.compile(re.escape(separators[level])).finditer(text, start, end)
        bounds = [start]
        for bound in [*map(re.Match.start, found), end]:
            if bound - bounds[-1] >= self.size:
                yield from self._packed(bounds)
                yield from self._cut(text, bounds[-1], bound, separators[level + 1 :])
                bounds = [bound]
            elif bound > bounds[-1]:
                bounds.append(bound)
        yield from self._packed(bounds)

    def _packed(self, bounds: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Fill chunks with the pieces between neighbouring bounds, none longer than `size`."""
        first, final = 0, len(bounds) - 1
        while first < final:
            last = bisect_right(bounds, bounds[first] + self.size, first) - 1
            yield bounds[first], bounds[last]
            if last == final:
                return
            earliest = max(bounds[last] - self.overlap, bounds[last + 1] - self.size)
            first = bisect_left(bounds, earliest, first)
