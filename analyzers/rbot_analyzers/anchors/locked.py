"""What a lock tells of the labels, where it is the only record of the base's documents."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from rbot_analyzers.anchors.renames import Rename, among_copies
from rbot_retrieval.lock import Lock
from rbot_retrieval.model.documents import Corpus, Span
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.text.quotes import normalize


class LockedAnchors:
    """The base's lock, held against today's corpus."""

    def __init__(self, lock: Lock, corpus: Corpus) -> None:
        self._lock = lock
        self._corpus = corpus

    def was_anchored(self, query: Query, label: Label) -> bool:
        """Whether the label pointed at something in the base."""
        entry = self._lock.queries.get(query.id)
        locked = None if entry is None else entry.labels.get(label.key)
        return locked is not None and not locked.evidence.orphaned

    def had(self, text: str, span: Span) -> bool:
        """Whether the base's document was today's, but with this text in place of the span."""
        now = self._corpus[span.doc]
        then = replace(now, text=now.text[: span.start] + text.strip() + now.text[span.end :])
        return then.fingerprint() == self._documents.get(span.doc)

    def repaired_key(self, query: Query, key: str, doc_now: Callable[[Label], str | None]) -> str:
        """What a locked label is called now, if `labels fix` has repaired it.

        `doc_now` gives the document in which a label's text stands today.
        """
        doc, evidence = self._lock.queries[query.id].labels[key]
        labels = [label for label in query.labels if label.grade == evidence.grade]
        for label in labels:
            # A label that followed its text to another document is the old one but for `doc`.
            old = replace(label, doc=doc)
            old = old if old.key == key else replace(old, quote=label.followed_from or label.quote)
            if old.key == key and doc_now(old) == label.doc:
                return label.key
        # Of an old id or context the lock keeps no trace, but it has the length of the text.
        alike = (
            label.key
            for label in labels
            if (label.kind == "chunk" or label.prefix or label.suffix)
            and not self.was_anchored(query, label)
            and (doc == label.doc or doc not in self._corpus)
            and len(normalize(label.quote or "")) == evidence.size
        )
        return next(alike, key)

    def renamed(self, doc: str | None) -> Rename | None:
        """A document's new id. Fingerprints show a rename only if nothing else changed."""
        if doc is None or doc in self._corpus or doc not in self._documents:
            return None
        return among_copies(doc, self._added.get(self._documents[doc], []))

    def contradicts(self, label: Label, text: str, returned: str) -> bool:
        """Whether a bare id named another chunk than this, whose splitter may have rewritten it."""
        if (known := self._texts.get(label.key)) is None:
            return False
        size, digest = known
        digests = (Hit(text=each).digest_in(None) for each in (text, returned))
        return size != len(normalize(text)) or (digest is not None and digest not in digests)

    @cached_property
    def _documents(self) -> dict[str, str]:
        before = self._lock.inputs.corpus
        return {} if before is None or before.bucketed else dict(before.hashes)

    @cached_property
    def _added(self) -> dict[str, list[str]]:
        added = defaultdict(list)
        for doc, fingerprint in self._corpus.fingerprints.items():
            if doc not in self._documents:
                added[fingerprint].append(doc)
        return added

    @cached_property
    def _texts(self) -> dict[str, tuple[int, str | None]]:
        """By key, the length of each label's text, and its hash if a hit was just that text."""
        texts: dict[str, tuple[int, str | None]] = {}
        for entry in self._lock.queries.values():
            for key, (_, evidence) in entry.labels.items():
                if evidence.orphaned or evidence.size == 1:
                    continue
                texts.setdefault(key, (evidence.size, None))
                for rank, start, end, _at, inside in evidence.touches:
                    hit = entry.hits[rank - 1] if 0 < rank <= len(entry.hits) else None
                    whole = inside and end - start == evidence.size
                    if whole and hit is not None and hit.length is None:
                        texts[key] = evidence.size, hit.digest
        return texts
