"""Finding a text in one document, or anywhere in a corpus."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from rbot_retrieval.documents import Corpus
from rbot_retrieval.quotes import Searchable, squeeze

Spans = tuple[tuple[int, int], ...]
_BLOCK = 16
_ODD = np.uint64(0x9E3779B97F4A7C15)
_LOW = np.uint64(0xFFFFFFFF)


class Texts:
    """A corpus prepared for finding quotes. Nothing is prepared until it is needed."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._searchable: dict[str, Searchable] = {}

    def find(
        self, doc: str | None, text: str, prefix: str | None = None, suffix: str | None = None
    ) -> Spans:
        """Each occurrence in one document, which need not exist."""
        if doc is None or doc not in self.corpus:
            return ()
        if doc not in self._searchable:
            self._searchable[doc] = Searchable(self.corpus[doc].text)
        return tuple(self._searchable[doc].find(text, prefix, suffix))

    def holding(self, text: str, prefix: str | None = None, suffix: str | None = None) -> list[str]:
        """The ids of all the documents that hold a text."""
        needle = "".join(squeeze(part or "") for part in (prefix, text, suffix))
        data, documents = _encoded(needle), self.corpus.documents
        if len(data) < 2 * _BLOCK - 1:
            return [d.id for d, own in zip(documents, self._squeezed, strict=True) if needle in own]
        candidates = (documents[position].id for position in self._candidates(data))
        return [doc for doc in candidates if self.find(doc, text, prefix, suffix)]

    def _candidates(self, data: bytes) -> list[int]:
        """However a text is aligned in a document, each block that it covers is in the index."""
        windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(data, np.uint8), _BLOCK)
        keys = _keys(np.ascontiguousarray(windows).tobytes())
        firsts = np.searchsorted(self._index, keys)
        counts = np.searchsorted(self._index, keys | _LOW, "right") - firsts
        found: set[int] = set()
        for shift in range(_BLOCK):
            rarest = shift + _BLOCK * int(counts[shift::_BLOCK].argmin())
            entries = self._index[firsts[rarest] : firsts[rarest] + counts[rarest]]
            found.update((entries & _LOW).tolist())
        return sorted(found)

    @cached_property
    def _index(self) -> NDArray[np.uint64]:
        """Sorted, for each block of each document: its hash above the document's position."""
        parts = [
            _keys(_encoded(squeeze(document.text))) | np.uint64(position)
            for position, document in enumerate(self.corpus)
        ]
        index = np.concatenate([np.empty(0, np.uint64), *parts])
        index.sort()
        return index

    @cached_property
    def _squeezed(self) -> list[str]:
        return [squeeze(document.text) for document in self.corpus]


def _encoded(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _keys(data: bytes) -> NDArray[np.uint64]:
    """A hash of each whole block, in the upper 32 bits."""
    words = np.frombuffer(data, np.uint64, len(data) // _BLOCK * 2)
    mixed: NDArray[np.uint64] = (words[::2] * _ODD + words[1::2]) * _ODD & ~_LOW
    return mixed
