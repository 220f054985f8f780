"""The chunks that a version of the project has, as labels refer to them."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from rbot_analyzers.anchors.texts import Spans
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.chunks import UNLOCATED, Chunks

_RANDOM_ID = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?4[0-9a-f]{3}-?[89ab][0-9a-f]{3}-?[0-9a-f]{12}")


class Holder(NamedTuple):
    """A chunk that holds all of a text."""

    chunk: int
    exact: bool
    """Whether the chunk holds nothing but the text."""


class _Layout(NamedTuple):
    """One document's located chunks, by their starts."""

    indices: list[int]
    starts: list[int]
    ends: list[int]
    reach: list[int]
    """The furthest end so far, which rises even where chunks lie inside one another."""


class LiveChunks:
    def __init__(self, chunks: Chunks) -> None:
        self.chunks = chunks
        self._layouts: dict[str, _Layout] = {}
        self._hashes: dict[str | None, dict[str, int]] = {}

    def holder(self, doc: str, spans: Spans, named: str | None = None) -> Holder | None:
        """The tightest chunk that holds an occurrence; among equals, the one that is named."""
        layout, text = self._layout(doc), self.chunks.corpus[doc].text
        found = []
        for start, end in spans:
            for at in range(bisect_left(layout.reach, end), bisect_right(layout.starts, start)):
                if layout.ends[at] >= end:
                    rest = text[layout.starts[at] : start] + text[end : layout.ends[at]]
                    found.append((len(rest.strip()), layout.indices[at]))
        if not found:
            return None
        extra, index = min(found, key=lambda each: (each[0], self.chunks.id(each[1]) != named))
        return Holder(index, extra == 0)

    def overlapping(self, doc: str, span: tuple[int, int]) -> Iterator[tuple[int, int]]:
        """Each chunk that holds some of a span, with how many characters of it."""
        layout, (start, end) = self._layout(doc), span
        for at in range(bisect_right(layout.reach, start), bisect_left(layout.starts, end)):
            if layout.ends[at] > start:
                yield layout.indices[at], min(end, layout.ends[at]) - max(start, layout.starts[at])

    def with_hash(self, wanted: str, doc: str | None) -> int | None:
        """The first chunk with a `t1:` hash, in one document or in any."""
        chunks = self.chunks
        if doc is not None and doc not in chunks.corpus:
            return None
        if doc not in self._hashes:
            indices = range(len(chunks)) if doc is None else chunks.of_document(doc)
            self._hashes[doc] = {text_hash(chunks.text(i)): i for i in reversed(indices)}
        return self._hashes[doc].get(wanted)

    def span(self, index: int) -> tuple[int, int] | None:
        start, end = self.chunks.starts.item(index), self.chunks.ends.item(index)
        return None if start == UNLOCATED else (start, end)

    def knows_ids_like(self, chunk_id: str) -> bool:
        """Whether an id is of the kind that these chunks have, so that it can be out of date."""
        return self._id_kind is not None and kind_of_id(chunk_id) == self._id_kind

    @cached_property
    def uncut(self) -> bool:
        """Whether each chunk is simply a document."""
        return self.chunks.ids is not None and self.chunks.ids == list(self.chunks.corpus.positions)

    @cached_property
    def _id_kind(self) -> str | None:
        return None if self.uncut or not len(self.chunks) else kind_of_id(self.chunks.id(0))

    def _layout(self, doc: str) -> _Layout:
        if doc not in self._layouts:
            own = self.chunks.of_document(doc)
            part = slice(own.start, own.stop)
            starts, ends = self.chunks.starts[part].tolist(), self.chunks.ends[part].tolist()
            indices = list(own)
            if UNLOCATED in starts:
                kept = [at for at, start in enumerate(starts) if start != UNLOCATED]
                indices, starts, ends = ([c[at] for at in kept] for c in (indices, starts, ends))
            self._layouts[doc] = _Layout(indices, starts, ends, list(accumulate(ends, max)))
        return self._layouts[doc]


def kind_of_id(chunk_id: str) -> str | None:
    """None for a random UUID, which is new on each run and so says nothing."""
    if chunk_id.startswith("c1:"):
        return "content"
    if "#" in chunk_id and chunk_id.rpartition("#")[2].isdigit():
        return "positional"
    return None if _RANDOM_ID.fullmatch(chunk_id.lower()) else "own"
