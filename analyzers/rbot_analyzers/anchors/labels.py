"""Labels resolved against one version of the corpus, through the edits to their text."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol, Self

from rbot_analyzers.anchors.locked import LockedAnchors
from rbot_analyzers.anchors.renames import namesake
from rbot_analyzers.anchors.texts import Spans
from rbot_analyzers.anchors.verbatim import Anchor, VerbatimAnchors, place_in
from rbot_retrieval.formats.snapshot import text_hash
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Span
from rbot_retrieval.model.suite import Label, Query, Suite
from rbot_retrieval.text.quotes import squeeze

if TYPE_CHECKING:
    from rbot_analyzers.anchors.alignment import Alignment
    from rbot_analyzers.anchors.passages import Lookalikes, Passage

__all__ = ["Anchor", "Anchors", "History", "Sighting", "place_in"]
_CONTEXT = 32


class Sighting(NamedTuple):
    """A label, rewritten for where an earlier version of the corpus last had its text."""

    label: Label
    certain: bool = True


class History(Protocol):
    """The changes that led to a version of the corpus."""

    @property
    def is_kept(self) -> bool: ...

    @property
    def is_cut(self) -> bool: ...

    def last_seen(self, label: Label) -> Sighting | None: ...


class Anchors(VerbatimAnchors):
    """Also follows edits: those since `earlier` or, without that, the ones that `history` holds."""

    def __init__(
        self,
        corpus: Corpus | None,
        chunks: Callable[[], Chunks] | None = None,
        earlier: Self | None = None,
        *,
        suite: Suite | None = None,
        recorded: LockedAnchors | None = None,
        history: History | None = None,
    ) -> None:
        super().__init__(corpus, chunks, earlier, suite=suite, recorded=recorded)
        self.history = history

    def is_removed(self, query: Query, label: Label) -> bool:
        """Whether the label pointed at something in the base, and at nothing here."""
        if self.of(label).status != "orphaned":
            return False
        recorded = self.recorded
        return bool(self.before(label) or (recorded and recorded.was_anchored(query, label)))

    def is_retired(self, label: Label) -> bool:
        """Whether the loss of the label's text was accepted, and that text is still gone."""
        return label.retired_because is not None and self.of(label).status == "orphaned"

    def is_edited(self, label: Label) -> bool:
        """Whether the label follows an edit that the base did not have."""
        anchor, before = self.of(label), self.before(label)
        if anchor.judged is None or before is None:
            return anchor.judged is not None and self.recorded is not None
        return self.recorded is not None or squeeze(before.text or "") != squeeze(anchor.text or "")

    def label_at(self, label: Label, anchor: Anchor) -> Label:
        """The label with its anchor's document and text, and the context that stands there."""
        if anchor.text is None or anchor.doc is None:
            return replace(label, doc=anchor.doc)
        new = replace(label, doc=anchor.doc, quote=anchor.text)
        if label.kind == "document":
            new = replace(new, chunk_id=label.doc)
        if anchor.judged is not None:
            restored = squeeze(anchor.judged) == squeeze(anchor.text)
            new = replace(
                new,
                followed_from=None if restored else anchor.judged,
                text_hash=label.text_hash and text_hash(anchor.text),
            )
        if not anchor.spans or not (label.prefix or label.suffix) or self.stands(new):
            return new
        text, (start, end) = self.texts.corpus[anchor.doc].text, anchor.spans[0]
        prefix, suffix = text[max(start - _CONTEXT, 0) : start], text[end : end + _CONTEXT]
        return replace(
            new,
            prefix=prefix if label.prefix and prefix.strip() else None,
            suffix=suffix if label.suffix and suffix.strip() else None,
        )

    def closest(self, label: Label) -> Passage | None:
        """The passage that an orphan's text may have been edited into, for a person to judge."""
        anchor = self.of(label)
        if (span := self._span_before(label)) is not None:
            return self._alignment.closest(span, self._home(span.doc))
        return next(iter(self._lookalikes.of(anchor.text or "", self._home(anchor.doc))), None)

    @cached_property
    def alone(self) -> Anchors:
        """These anchors with no base to consult, as the next change will find them."""
        if self.earlier is None and self.recorded is None:
            return self
        alone = Anchors(self.corpus, self._chunks, suite=self.suite)
        alone.texts = self.texts
        return alone

    def _home(self, doc: str | None) -> str | None:
        return doc if (rename := self.renamed(doc)) is None else rename.doc

    def _resolve(self, label: Label) -> Anchor:
        """A quote that still stands counts as edited if the words beside it now turn its sense."""
        anchor = self._found(label)
        if label.kind != "quote" or anchor.doc is None or len(anchor.spans) != 1:
            return anchor
        earlier, document = self.earlier, self.texts.corpus[anchor.doc]
        if earlier is None or earlier.texts.corpus.get(anchor.doc) == document:
            return anchor
        before, span = self.before(label), self._span_before(label)
        if before is None or span is None or len(before.spans) != 1 or before.text != anchor.text:
            return anchor
        passage = self._alignment.recast(span, Span(anchor.doc, *anchor.spans[0]))
        judged = anchor.judged or label.followed_from or anchor.text or ""
        return (passage and self._at(label, passage, judged)) or anchor

    def _found(self, label: Label) -> Anchor:
        """Look for the label as it is written, then as it last stood, and then for an edit."""
        own = super()._resolve(label)
        in_its_document = label.doc in (None, own.doc) or (own.chunk and label.quote is None)
        if own.status != "orphaned" and in_its_document:
            return own
        if (sighting := self._last_seen(label)) is None:
            return self._unseen(label, own) if own.status == "orphaned" else own
        last = sighting.label
        is_whole = last.kind == "document" and self.stands(last)
        anchor = own if last == label else self.of(last) if is_whole else super()._resolve(last)
        if anchor.status == "orphaned" and own.status != "orphaned":
            return own
        if anchor.status == "orphaned":
            anchor = self._edited(last, anchor)
        if last.followed_from != label.followed_from:
            anchor = _followed(anchor, last.followed_from or label.followed_from)
        elif anchor.status == "valid":
            anchor = anchor._replace(status="re_anchorable")
        return anchor._replace(certain=anchor.certain and sighting.certain)

    def _last_seen(self, label: Label) -> Sighting | None:
        earlier = self.earlier
        if earlier is None or earlier.corpus is None:
            return None if self.history is None else self.history.last_seen(label)
        if earlier.corpus is self.corpus and self.recorded is not None:
            return None
        anchor = earlier.of(label)
        if anchor.chunk and label.quote is None and self.before(label) is None:
            return None
        return Sighting(earlier.label_at(label, anchor), anchor.certain)

    def _span_before(self, label: Label) -> Span | None:
        before = self.before(label)
        if before is None or before.doc is None or not before.spans:
            return None
        return Span(before.doc, *before.spans[0])

    def _edited(self, label: Label, orphan: Anchor) -> Anchor:
        """The passage that the change put in the text's place, while most of what was judged is."""
        from rbot_analyzers.anchors.alignment import REMAINS
        from rbot_analyzers.anchors.edits import remaining

        span = self._span_before(label)
        passage = span and self._alignment.successor(span, self._home(span.doc))
        judged = label.followed_from or orphan.text or ""
        if not passage or remaining(judged, passage.text) < REMAINS:
            return orphan
        return self._at(label, passage, judged) or orphan

    def _unseen(self, label: Label, orphan: Anchor) -> Anchor:
        """What the label alone can tell, where the version that it stood in is not at hand."""
        corpus, recorded = self.texts.corpus, self.recorded
        guesses = self.history is not None and self.history.is_cut and may_be_guessed(label)
        if orphan.doc is None or label.retired_because or not (guesses or recorded):
            return orphan
        doc = self._home(orphan.doc)
        doc = doc if doc in corpus or not guesses else namesake(orphan.doc, corpus)
        if label.kind == "document" and guesses and doc is not None:
            return Anchor("re_anchorable", doc, certain=False)
        if label.quote is None:
            return orphan
        from rbot_analyzers.anchors.alignment import near_copy

        passage = near_copy(label.quote, self._lookalikes.of(label.quote, doc), proof=recorded)
        if passage is None:
            return orphan
        anchor = self._at(label, passage, label.followed_from or label.quote)
        return orphan if anchor is None else anchor._replace(certain=recorded is not None)

    def _at(self, label: Label, passage: Passage, judged: str) -> Anchor | None:
        """None for a chunk that has lost a part, since that part may have been the answer."""
        from rbot_analyzers.anchors.edits import drops_a_part

        if label.kind != "quote" and drops_a_part(judged, passage.text):
            return None
        spans: Spans = ((passage.start, passage.end),)
        if not (label.prefix or label.suffix):
            found = self.texts.find(passage.doc, passage.text)
            spans = tuple(sorted(found, key=lambda span: abs(span[0] - passage.start))) or spans
        anchor = Anchor("valid", passage.doc, passage.text, spans, label.kind != "quote")
        if anchor.chunk:
            anchor = self._among_chunks(label, anchor, passage.doc)
        return _followed(anchor, judged)

    @cached_property
    def _alignment(self) -> Alignment:
        from rbot_analyzers.anchors.alignment import Alignment

        return Alignment((self.earlier or self).texts, self.texts)

    @cached_property
    def _lookalikes(self) -> Lookalikes:
        from rbot_analyzers.anchors.passages import Lookalikes

        return Lookalikes(self.texts.corpus)


def may_be_guessed(label: Label) -> bool:
    """A retired or synthetic label stays in the suite when its answer goes, and may have a twin."""
    return not (label.retired_because or (label.labeled_by or "").startswith("synthetic"))


def _followed(anchor: Anchor, judged: str | None) -> Anchor:
    """A split chunk stays split, since its scores have bounds."""
    keeps_status = anchor.status in ("orphaned", "split")
    return anchor._replace(status=anchor.status if keeps_status else "followed", judged=judged)
