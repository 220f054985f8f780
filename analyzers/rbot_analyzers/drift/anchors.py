"""Labels resolved against one version of the corpus."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from rbot_analyzers.report.labels import LabelStatus, OrphanReason
from rbot_retrieval.chunks import Chunks
from rbot_retrieval.documents import Corpus, Place
from rbot_retrieval.queries import Label
from rbot_retrieval.quotes import Searchable, squeeze


class Anchor(NamedTuple):
    """What a label points at in one version of the corpus."""

    status: LabelStatus | None
    """None without a corpus, where nothing can be checked."""
    doc: str | None
    text: str | None = None
    """The labelled text. None for a whole document, or a chunk known only by its id."""
    spans: tuple[tuple[int, int], ...] = ()
    """Each occurrence that counts, the likeliest first."""
    chunk: bool = False
    """Whether the text is a chunk's, so that any part of it may be the answer."""
    reason: OrphanReason | None = None


class Anchors:
    """Finds labels in a corpus. With the base's anchors as `earlier`, it follows what moved."""

    def __init__(
        self,
        corpus: Corpus | None,
        chunks: Callable[[], Chunks] | None = None,
        earlier: Anchors | None = None,
    ) -> None:
        self.corpus = corpus
        self.earlier = earlier
        self._chunks = chunks
        self._searchable: dict[str, Searchable] = {}
        self._known: dict[Label, Anchor] = {}

    def of(self, label: Label) -> Anchor:
        corpus = self.corpus
        if corpus is None:
            return Anchor(None, label.doc, label.quote, chunk=label.kind == "chunk")
        if label.kind == "document" and label.doc in corpus:
            return Anchor("valid", label.doc)
        if label not in self._known:
            self._known[label] = self._resolve(label, corpus)
        return self._known[label]

    def place(self, anchor: Anchor) -> Place | None:
        """The file and line at which an anchor's text stands."""
        document = None if self.corpus is None else self.corpus.get(anchor.doc)
        if document is None:
            return None
        return document.place_of(anchor.spans[0][0]) if anchor.spans else document.source

    def _resolve(self, label: Label, corpus: Corpus) -> Anchor:
        before = None if self.earlier is None else self.earlier.of(label)
        doc, text, chunk = label.doc, label.quote, label.kind == "chunk"
        if text is None and before is not None and before.text is not None:
            doc, text, chunk = before.doc, before.text, True
        if text is None:
            return self._without_text(label, corpus)
        if doc is not None and (spans := self._find(label, doc, text, corpus)):
            return Anchor(self._status(doc, spans, chunk), doc, text, spans, chunk)
        for other in corpus.positions:
            if other != doc and (spans := self._find(label, other, text, corpus)):
                if self._held_before(label, other, text) and doc is not None:
                    continue
                status = self._status(other, spans, chunk)
                moved = status == "valid" and doc is not None
                return Anchor("re_anchorable" if moved else status, other, text, spans, chunk)
        reason: OrphanReason = "deleted" if doc in corpus else "document_gone"
        return Anchor("orphaned", doc, text, chunk=chunk, reason=reason)

    def _without_text(self, label: Label, corpus: Corpus) -> Anchor:
        """A chunk id, or a document that is gone or has a new name."""
        chunks = None if self._chunks is None else self._chunks()
        index = None if chunks is None else chunks.index_of(label.chunk_id or label.doc or "")
        if chunks is not None and index is not None:
            span = int(chunks.starts[index]), int(chunks.ends[index])
            return Anchor("valid", chunks.document(index).id, chunks.text(index), (span,), True)
        old_corpus = None if self.earlier is None else self.earlier.corpus
        if old_corpus is not None and (old := old_corpus.get(label.doc)) is not None:
            for document in corpus:
                if document.id not in old_corpus and squeeze(document.text) == squeeze(old.text):
                    return Anchor("re_anchorable", document.id)
        return Anchor("orphaned", label.doc, reason="document_gone")

    def _find(
        self, label: Label, doc: str, text: str, corpus: Corpus
    ) -> tuple[tuple[int, int], ...]:
        if doc not in corpus:
            return ()
        if doc not in self._searchable:
            self._searchable[doc] = Searchable(corpus[doc].text)
        spans = self._searchable[doc].find(text, label.prefix, label.suffix)
        return tuple(sorted(spans, key=lambda span: abs(span[0] - (label.start or 0))))

    def _held_before(self, label: Label, doc: str, text: str) -> bool:
        earlier = self.earlier
        if earlier is None or earlier.corpus is None:
            return False
        own = earlier.of(label)
        return own.doc != doc and bool(earlier._find(label, doc, text, earlier.corpus))

    def _status(self, doc: str, spans: tuple[tuple[int, int], ...], chunk: bool) -> LabelStatus:
        if not chunk or self._chunks is None:
            return "valid"
        chunks = self._chunks()
        holders = [
            (chunks.starts[index], chunks.ends[index])
            for index in chunks.of_document(doc)
            if any(
                chunks.starts[index] <= start and end <= chunks.ends[index] for start, end in spans
            )
        ]
        if not holders:
            return "split"
        return "valid" if any(holder in spans for holder in holders) else "merged"
