"""Finding the very text that a label names in one version of the corpus, wherever it has moved."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Self

from rbot_analyzers.anchors.live import LiveChunks
from rbot_analyzers.anchors.locked import LockedAnchors
from rbot_analyzers.anchors.renames import Rename, Renames, is_wiped
from rbot_analyzers.anchors.texts import Spans, Texts
from rbot_analyzers.report.labels import LabelStatus, OrphanReason
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Place
from rbot_retrieval.model.suite import Label, Suite
from rbot_retrieval.text.quotes import squeeze

# A short text may turn up in another document by chance. It needs this many characters to be
# followed to where the change has just put it, and this many to be followed on no other evidence.
_MIN_MOVED = 16
_MIN_FOUND_ELSEWHERE = 40


class Anchor(NamedTuple):
    """What a label points at in one version of the corpus."""

    status: LabelStatus | None
    """None without a corpus, where nothing can be checked."""
    doc: str | None
    text: str | None = None
    """The labelled text. None for a whole document, or a chunk known only by its id."""
    spans: Spans = ()
    """Each occurrence that counts, the likeliest first."""
    chunk: bool = False
    """Whether the text is a chunk's, so that any part of it may be the answer."""
    reason: OrphanReason | None = None
    """Why the label is orphaned, before any search for an edited version of its text."""
    holder: int | None = None
    """The chunk that holds all of a chunk label's text, where the chunking is known."""
    certain: bool = True
    """False where the label was followed to the likeliest of several places."""
    judged: str | None = None
    """The text that was first judged, if `text` is an edit of what the label quotes."""


class _Found(NamedTuple):
    doc: str
    spans: Spans
    moved: bool = False
    certain: bool = True


class VerbatimAnchors:
    """Finds labels in a corpus. With the base's anchors as `earlier`, it follows what moved.

    `suite` holds this version's labels. A later version reads a bare chunk id by this version's
    chunks only if the label was already here. `recorded` stands in for the base's documents
    where those are not at hand.
    """

    def __init__(
        self,
        corpus: Corpus | None,
        chunks: Callable[[], Chunks] | None = None,
        earlier: Self | None = None,
        *,
        suite: Suite | None = None,
        recorded: LockedAnchors | None = None,
    ) -> None:
        self.corpus = corpus
        self.earlier: Self | None = earlier
        self.suite = suite
        self.recorded: LockedAnchors | None = recorded or (earlier.recorded if earlier else None)
        self.texts = Texts(corpus or Corpus(()))
        self._chunks = chunks
        self._known: dict[Label, Anchor] = {}
        if earlier is not None and corpus is not None and earlier.corpus is corpus:
            self.texts = earlier.texts

    def of(self, label: Label) -> Anchor:
        corpus = self.corpus
        if corpus is None:
            return Anchor(None, label.doc, label.quote, (), label.kind == "chunk")
        if label.kind == "document" and label.doc in corpus:
            old = None if self.earlier is None else self.earlier.texts.corpus.get(label.doc)
            if old is not None and is_wiped(old, corpus[old.id]):
                return Anchor("orphaned", label.doc, reason="deleted")
            return Anchor("valid", label.doc)
        if (anchor := self._known.get(label)) is None:
            anchor = self._known[label] = self._resolve(label)
        return anchor

    def before(self, label: Label) -> Anchor | None:
        """What the label pointed at in the base, if it pointed at anything there."""
        earlier = self.earlier
        if earlier is None or earlier.corpus is None:
            return None
        anchor = earlier.of(label)
        bare_id = anchor.chunk and label.quote is None and label.text_hash is None
        if anchor.status == "orphaned" or (bare_id and not earlier._has(label)):
            return None
        return anchor

    def stands(self, label: Label) -> bool:
        """Whether the label's document is here, with any quote as the label has it."""
        if label.quote is None:
            return label.doc in self.texts.corpus
        if label.doc is None:
            return bool(self.texts.holding(label.quote, label.prefix, label.suffix))
        return bool(self.texts.find(label.doc, label.quote, label.prefix, label.suffix))

    def place(self, anchor: Anchor) -> Place | None:
        """The file and line at which an anchor's text stands."""
        return place_in(self.corpus, anchor.doc, anchor.spans[0][0] if anchor.spans else None)

    @cached_property
    def live(self) -> LiveChunks | None:
        return None if self._chunks is None else LiveChunks(self._chunks())

    def renamed(self, doc: str | None) -> Rename | None:
        rename = None if self._renames is None else self._renames.of(doc)
        return rename or (None if self.recorded is None else self.recorded.renamed(doc))

    @cached_property
    def _renames(self) -> Renames | None:
        before = None if self.earlier is None else self.earlier.corpus
        return None if before is None else Renames(before, self.texts.corpus)

    def _has(self, label: Label) -> bool:
        return self.suite is None or (label.doc, label.chunk_id) in self._bare_ids

    @cached_property
    def _bare_ids(self) -> set[tuple[str | None, str | None]]:
        labels = (label for query in self.suite or () for label in query.labels)
        return {(label.doc, label.chunk_id) for label in labels if label.quote is None}

    def _resolve(self, label: Label) -> Anchor:
        if label.quote is not None:
            return self._with_text(label, label.doc, label.quote, label.start)
        if (own := self._by_hash(label, label.doc)) is not None:
            return own
        before = self.before(label)
        if before is not None and before.text is not None:
            hint = before.spans[0][0] if before.spans else None
            return self._with_text(label, before.doc, before.text, hint)
        rename = self.renamed(label.doc) if label.kind == "document" else None
        if rename is not None:
            return Anchor("re_anchorable", rename.doc, certain=rename.certain)
        if before is None and (own := self._by_id(label) or self._by_hash(label, None)):
            return own
        known = label.kind == "document" or (label.doc and label.doc not in self.texts.corpus)
        reason: OrphanReason = "document_gone" if known else "unknown_chunk"
        return Anchor("orphaned", label.doc, chunk=label.kind == "chunk", reason=reason)

    def _by_hash(self, label: Label, doc: str | None) -> Anchor | None:
        if label.text_hash is None or self.live is None:
            return None
        return self._as_chunk(label, self.live.with_hash(label.text_hash, doc))

    def _by_id(self, label: Label) -> Anchor | None:
        """A hash that the chunk lacks shows that its id now names other text."""
        if self.live is None or label.text_hash is not None:
            return None
        chunks = self.live.chunks
        index = chunks.index_of(label.chunk_id or label.doc or "")
        if index is None and label.doc is not None and label.chunk_id is not None:
            index = chunks.index_of(f"{label.doc}#{label.chunk_id}")
        own, recorded = self._as_chunk(label, index), self.recorded
        if own is None or index is None or recorded is None:
            return own
        return None if recorded.contradicts(label, own.text or "", chunks.text(index)) else own

    def _as_chunk(self, label: Label, index: int | None) -> Anchor | None:
        if index is None or self.live is None:
            return None
        document, span = self.live.chunks.document(index), self.live.span(index)
        text = self.live.chunks.text(index) if span is None else document.text[slice(*span)]
        return self._with_text(label, document.id, text, None if span is None else span[0])

    def _with_text(self, label: Label, doc: str | None, text: str, hint: int | None) -> Anchor:
        chunk = label.kind != "quote"
        found = self._locate(label, doc, text)
        if found is None:
            if chunk and (rewritten := self._rewritten(label, doc, text)) is not None:
                return rewritten
            here = doc is None or doc in self.texts.corpus or self.renamed(doc) is not None
            return Anchor("orphaned", doc, text, (), chunk, "deleted" if here else "document_gone")
        spans = found.spans
        if len(spans) > 1:
            spans = tuple(sorted(spans, key=lambda span: abs(span[0] - (hint or 0))))
        named = None if label.kind == "document" else label.doc
        moved = found.moved or named not in (None, found.doc)
        status: LabelStatus = "re_anchorable" if moved else "valid"
        anchor = Anchor(status, found.doc, text, spans, chunk, certain=found.certain)
        return self._among_chunks(label, anchor, found.doc) if chunk else anchor

    def _locate(self, label: Label, doc: str | None, text: str) -> _Found | None:
        context = label.prefix, label.suffix
        if doc is not None and (spans := self.texts.find(doc, text, *context)):
            return _Found(doc, spans)
        before = self.before(label)
        old = doc if before is None else before.doc
        rename = self.renamed(old)
        home = old if rename is None else rename.doc
        if home is not None and (
            spans := self.texts.find(home, text, *context)
            or self._in_new_context(label, home, text, before)
        ):
            return _Found(home, spans, moved=label.doc is not None or any(context))
        others = self._elsewhere(label, text, before, anywhere=doc is None)
        if not others:
            return None
        spans = self.texts.find(others[0], text, *context)
        return _Found(others[0], spans, doc is not None, certain=len(others) == 1)

    def _in_new_context(self, label: Label, doc: str, text: str, before: Anchor | None) -> Spans:
        """The one occurrence that is meant, when the text beside it was edited."""
        if label.prefix is None and label.suffix is None:
            return ()
        bare = self.texts.find(doc, text)
        if before is not None and self.earlier is not None:
            # With fewer occurrences than before, the one that is left may be the wrong one.
            count = len(self.earlier.texts.find(before.doc, text))
            if len(bare) < count:
                return ()
            if len(bare) == count == 1:
                return bare
        sides = {
            *(self.texts.find(doc, text, prefix=label.prefix) if label.prefix else ()),
            *(self.texts.find(doc, text, suffix=label.suffix) if label.suffix else ()),
        }
        return tuple(sides) if len(sides) == 1 and len(bare) == 1 else ()

    def _elsewhere(
        self, label: Label, text: str, before: Anchor | None, *, anywhere: bool
    ) -> list[str]:
        """The documents to which a text may have moved."""
        size, context = len(squeeze(text)), (label.prefix, label.suffix)
        if anywhere:
            return self.texts.holding(text, *context)
        if before is None or self.earlier is None:
            others = self.texts.holding(text, *context) if size >= _MIN_FOUND_ELSEWHERE else []
            return others if len(others) == 1 else []
        # A copy that another document always had is not where the text went.
        had = self.earlier.texts.find
        others = self.texts.holding(text, *context) if size >= _MIN_MOVED else []
        return [doc for doc in others if not had(doc, text, *context) and not self._kept(doc, text)]

    def _kept(self, doc: str, text: str) -> bool:
        """Whether a new document has the text from an old one that it merely continues."""
        earlier = self.earlier
        if earlier is None or doc in earlier.texts.corpus:
            return False
        renames = (self.renamed(old) for old in earlier.texts.holding(text))
        return any(rename is not None and rename.doc == doc for rename in renames)

    def _rewritten(self, label: Label, doc: str | None, text: str) -> Anchor | None:
        """A chunk whose splitter changed its text, which therefore stands in no document."""
        live = self.live
        if live is None or not live.chunks.rewritten:
            return None
        if (index := live.with_hash(text_hash(text), doc)) is None:
            return None
        span, status = live.span(index), self._by_name(label, index)
        home = live.chunks.document(index).id
        return Anchor(status, home, text, () if span is None else (span,), True, holder=index)

    def _among_chunks(self, label: Label, anchor: Anchor, doc: str) -> Anchor:
        live, named = self.live, label.chunk_id or label.doc
        if live is None or label.part is not None:
            return anchor
        holder = live.holder(doc, anchor.spans, named)
        if holder is None:
            return anchor._replace(status="split")
        status = anchor.status
        if not holder.exact:
            # A content id changes with its chunk's text, so naming the larger chunk owns to it.
            owned = live.chunks.id(holder.chunk) == named and (named or "").startswith("c1:")
            if not owned and label.merged_into != text_hash(live.chunks.text(holder.chunk)):
                status = "merged"
        elif status == "valid":
            status = self._by_name(label, holder.chunk)
        return anchor._replace(status=status, holder=None if live.uncut else holder.chunk)

    def _by_name(self, label: Label, index: int) -> LabelStatus:
        """Whether a label's id, where it can be checked, names the chunk that has its text."""
        named = label.doc if label.kind == "document" else label.chunk_id
        if named is None or self.live is None or not self.live.knows_ids_like(named):
            return "valid"
        return "valid" if self.live.chunks.id(index) == named else "re_anchorable"


def place_in(corpus: Corpus | None, doc: str | None, start: int | None) -> Place | None:
    if corpus is None or (document := corpus.get(doc)) is None:
        return None
    return document.source if start is None else document.place_of(start)
