"""Finding a text in one document, or anywhere in a corpus."""

from __future__ import annotations

from functools import cached_property

from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.text.block_index import BlockIndex
from rbot_retrieval.text.quotes import Searchable, squeeze

Spans = tuple[tuple[int, int], ...]
_BLOCK = 20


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
        documents = self.corpus.documents
        if len(needle) < 2 * _BLOCK - 1:
            return [d.id for d, own in zip(documents, self._squeezed, strict=True) if needle in own]
        positions = sorted({position for position, _ in self._index.candidates(needle)})
        candidates = (documents[position].id for position in positions)
        return [doc for doc in candidates if self.find(doc, text, prefix, suffix)]

    @cached_property
    def _index(self) -> BlockIndex:
        return BlockIndex((squeeze(document.text) for document in self.corpus), _BLOCK)

    @cached_property
    def _squeezed(self) -> list[str]:
        return [squeeze(document.text) for document in self.corpus]
