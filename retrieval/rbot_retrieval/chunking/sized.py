"""Chunkers that cut by length: at a fixed size, at the largest break, or at headings."""

from __future__ import annotations

import re
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.pipeline.parts import ChunkerSpec
from rbot_retrieval.system.registry import blaming, plugin_of
from rbot_retrieval.system.workspace import Workspace

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n.*?\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_HEADING = re.compile(r" {0,3}#{1,6}(?:\s|$)")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)\s*$")
_NOT_A_TITLE = re.compile(r"\s*(?:[-*+>|]|\d+[.)])\s|    ")


class SizedChunker(ChunkerSpec):
    size: int = Field(default=800, gt=0, strict=True)
    """The most characters in a chunk."""
    overlap: int = Field(default=0, ge=0, strict=True)
    """The most characters that a chunk repeats from the one before it."""

    @model_validator(mode="after")
    def _overlap_is_less_than_size(self) -> Self:
        if self.overlap >= self.size:
            raise ValueError(f"`overlap` ({self.overlap}) must be less than `size` ({self.size})")
        return self

    @abstractmethod
    def spans(self, text: str) -> Iterable[tuple[int, int]]:
        """The start and end of each chunk of one text, in order."""

    def cut(self, corpus: Corpus, workspace: Workspace) -> Chunks:
        offsets: list[int] = []
        counts = []
        with blaming(plugin_of(type(self))):
            for done, document in enumerate(corpus, 1):
                before, length = len(offsets), len(document.text)
                for start, end in self.spans(document.text):
                    if not 0 <= start <= end <= length:
                        raise ValueError(f"{start} to {end} is not a span of {document.id}.")
                    offsets += start, end
                counts.append((len(offsets) - before) // 2)
                if done % 1000 == 0 or done == len(corpus):
                    workspace.progress("Chunking", done, len(corpus))
        starts, ends = np.array(offsets, dtype=np.int64).reshape(-1, 2).T.copy()
        return Chunks(
            corpus, np.repeat(np.arange(len(corpus), dtype=np.int64), counts), starts, ends
        )


class Fixed(SizedChunker):
    """Cuts every `size` characters, whatever stands there."""

    type: Literal["fixed"] = "fixed"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        for start in range(0, max(len(text) - self.overlap, 1), self.size - self.overlap):
            end = min(start + self.size, len(text))
            if text[start:end].strip():
                yield start, end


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


class Markdown(SizedChunker):
    """Starts a chunk at each heading, and cuts a longer section as `recursive` does."""

    type: Literal["markdown"] = "markdown"

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        splitter = Recursive(size=self.size, overlap=self.overlap)
        for start, end in pairwise([0, *section_starts(text), len(text)]):
            yield from splitter.spans_within(text, start, end)


def section_starts(text: str) -> Iterator[int]:
    """Where each heading begins. One that follows another directly stays in its section."""
    front = _FRONT_MATTER.match(text)
    at = front.end() if front else 0
    fence = ""
    paragraph: int | None = None
    has_body = had_body = False
    for line in text[at:].split("\n"):
        if fence:
            if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
                fence = ""
        elif opening := _FENCE.match(line):
            fence, paragraph, has_body = opening[1], None, True
        elif _HEADING.match(line):
            if has_body:
                yield at
            paragraph, has_body = None, False
        elif paragraph is not None and _UNDERLINE.match(line):
            if had_body:
                yield paragraph
            paragraph, has_body = None, False
        elif not line.strip() or _NOT_A_TITLE.match(line):
            paragraph, has_body = None, has_body or bool(line.strip())
        elif paragraph is None:
            paragraph, had_body, has_body = at, has_body, True
        at += len(line) + 1
