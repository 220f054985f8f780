"""Resolving a retriever's hits to documents and spans."""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rbot_retrieval.formats.text import unix_lines, well_formed
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Span
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.pipeline.locating.passages import Library
from rbot_retrieval.text.forms import LETTERS

_MAX_NAME_LENGTH = 200
# A bare string with fewer letters may be a mistyped id, though the corpus has those words.
_MIN_PASSAGE_LETTERS = 20


class Located(NamedTuple):
    hits: tuple[Hit, ...]
    """Every hit, at its rank."""
    unknown: tuple[str, ...] = ()
    """The ids that match nothing in the corpus."""
    unlocated: int = 0
    """How many of the other hits have no span."""


class Locator:
    """Gives hits their document and span. A span never holds words that its hit did not."""

    def __init__(
        self,
        corpus: Corpus | None,
        chunks: Callable[[], Chunks] | None = None,
        root: Path | None = None,
    ) -> None:
        self._has_corpus = corpus is not None
        self._corpus = corpus or Corpus(())
        self._chunks = chunks
        self._names = Names(corpus, root)
        self._library = Library(self._corpus)

    @staticmethod
    def identity(hit: Hit) -> Hashable:
        """Equal for two located hits that are the same passage, whatever their ids."""
        if hit.doc is not None and hit.start is not None:
            return hit[:3]
        return (hit.doc or hit.id, hit.id or hit.doc) if hit.text is None else (hit.doc, hit.text)

    def locate(self, hits: Sequence[Hit], given: Iterable[Hit] = ()) -> Located:
        """Locate one ranking. Hits among `given`, a stage's own input, are located already."""
        hits = self._with_passages(hits)
        if not self._has_corpus:
            return Located(tuple(map(self._unchecked, hits)))
        if all(map(self._is_slice, hits)):
            return Located(tuple(hits))
        settled = {_unscored(hit) for hit in given}
        taken: set[Hashable] = set()
        located, loose = [], []
        for hit in hits:
            if not (self._is_slice(hit) or _unscored(hit) in settled):
                hit = self.place(hit, taken)
                if hit.start is None:
                    loose.append(hit)
            taken.add(hit[:3])
            located.append(hit)
        # An id beside text may be any store's own. It is unknown if the text is of no help either.
        lost = not any(hit.doc in self._corpus for hit in located)
        unknown = [
            hit.name[:_MAX_NAME_LENGTH]
            for hit in loose
            if hit.doc not in self._corpus and (hit.doc or hit.text is None or (lost and hit.id))
        ]
        return Located(tuple(located), tuple(unknown), len(loose) - len(unknown))

    def place(self, hit: Hit, taken: Container[Hashable] = ()) -> Hit:
        """One hit with its span, or without. Of equal passages it takes one not yet `taken`."""
        named = self._names.document(hit.doc)
        doc = named or self._names.document(hit.id)
        if doc != hit.id or hit.text is not None:
            chunk = self._chunk(hit.id, named)
            if chunk is not None and self._is_chunk(hit, chunk):
                return chunk._replace(score=hit.score, metadata=hit.metadata or chunk.metadata)
            doc = doc or (chunk and chunk.doc)
        if hit.id is not None:
            hit = hit._replace(id=self._names.portable(hit.id))
        if hit.text is not None:
            return self._by_text(hit, hit.text, doc, named, taken)
        # Beside an unknown document, an id that happens to name another one proves nothing.
        if doc is None or (hit.doc is not None and named is None):
            return self._unchecked(hit)._replace(start=None, end=None)
        return self._by_offsets(hit, doc)

    def _with_passages(self, hits: Sequence[Hit]) -> Sequence[Hit]:
        """A ranking of bare strings that name nothing holds texts, if any of them reads as one."""
        names = []
        for hit in hits:
            if hit.id is None or (hit.doc, hit.text, hit.start) != (None, None, None):
                return hits
            if self._names.document(hit.id) is not None or self._chunk(hit.id, None) is not None:
                return hits
            names.append(hit.id)
        texts = [well_formed(unix_lines(name)) for name in names]
        if not any(map(self._is_passage, texts)):
            return hits
        return [hit._replace(id=None, text=text) for hit, text in zip(hits, texts, strict=True)]

    def _is_passage(self, text: str) -> bool:
        if "\n" in text.strip() or (len(text) > _MAX_NAME_LENGTH and " " in text):
            return True
        worded = " " in text or not text.isascii()
        long_enough = worded and len(LETTERS(text)) >= _MIN_PASSAGE_LETTERS
        return long_enough and bool(self._library.find(text, None))

    def _is_slice(self, hit: Hit) -> bool:
        if hit.text is not None or hit.start is None or hit.end is None:
            return False
        document = self._corpus.get(hit.doc)
        return document is not None and 0 <= hit.start <= hit.end <= len(document.text)

    def _chunk(self, chunk_id: str | None, doc: str | None) -> Hit | None:
        if self._chunks is None or chunk_id is None:
            return None
        index = self._chunks().index_of(chunk_id)
        chunk = None if index is None else self._chunks().hit(index)
        return chunk if chunk is not None and doc in (None, chunk.doc) else None

    def _is_chunk(self, hit: Hit, chunk: Hit) -> bool:
        """A positional id may name other text by now, so any text or offsets must agree."""
        if hit.text is not None:
            return hit.text == chunk.text_in(self._corpus)
        return hit.start in (None, chunk.start) and hit.end in (None, chunk.end)

    def _by_offsets(self, hit: Hit, doc: str) -> Hit:
        length = len(self._corpus[doc].text)
        if hit.start is None and hit.end is None:
            # An id of its own says that it is a part of the document, and not which part.
            whole = hit.id is None or self._names.document(hit.id) == doc
            return hit._replace(doc=doc, start=0, end=length) if whole else hit._replace(doc=doc)
        if hit.start is not None and hit.end is not None and 0 <= hit.start < min(hit.end, length):
            return hit._replace(doc=doc, end=min(hit.end, length))
        return hit._replace(doc=doc, start=None, end=None)

    def _by_text(
        self, hit: Hit, text: str, doc: str | None, named: str | None, taken: Container[Hashable]
    ) -> Hit:
        hint = hit.start if hit.start is not None and hit.start >= 0 else None
        doc = doc or self._names.document((hit.id or "").rpartition("#")[0] or None)
        spans: Sequence[Span] = ()
        if doc is not None and hint is not None and self._corpus[doc].text.startswith(text, hint):
            spans = [Span(doc, hint, hint + len(text))] if text else ()
        elif doc is not None:
            spans = self._library.find(text, doc)
        if not spans and named is None:
            spans = self._library.find(text, None)
            spans = [span for span in spans if span.start == hint] or spans
        if not spans or spans[0].doc != spans[-1].doc:
            # The text is in the corpus, so a name in another scheme is not an unknown id.
            unknown = None if spans else self._unchecked(hit).doc
            return hit._replace(doc=doc or unknown, start=None, end=None)
        span = min(spans, key=lambda each: (each in taken, abs(each.start - (hint or 0))))
        exact = self._corpus[span.doc].text[span.start : span.end] == text
        return hit._replace(**span._asdict(), text=None if exact else text)

    def _unchecked(self, hit: Hit) -> Hit:
        """A hit that there is no document to check against."""
        plausible = hit.start is not None and hit.end is not None and 0 <= hit.start <= hit.end
        return hit._replace(
            doc=hit.doc and self._names.portable(hit.doc),
            id=hit.id and self._names.portable(hit.id),
            start=hit.start if plausible else None,
            end=hit.end if plausible else None,
        )


def _unscored(hit: Hit) -> Hashable:
    return hit.doc, hit.start, hit.end, hit.id, hit.text


class Names:
    """Resolves a document's id, or the path of its file as a loader would write it."""

    def __init__(self, corpus: Corpus | None, root: Path | None = None) -> None:
        self._corpus = corpus or Corpus(())
        roots = () if root is None else (root.absolute(), root.resolve())
        self._prefixes = [f"{each.as_posix()}/" for each in roots]

    def document(self, name: str | None) -> str | None:
        if name is None or name in self._corpus:
            return name
        path = posixpath.normpath(self.portable(name).removeprefix("file://").replace("\\", "/"))
        if path in self._by_path:
            return self._by_path[path]
        if path in self._corpus:
            return path
        # An index built on another machine holds that machine's absolute paths.
        if path.startswith(("/", "../")) or path[1:3] == ":/":
            parts = path.split("/")
            endings = ("/".join(parts[at:]) for at in range(1, len(parts)))
            return next((self._by_path[each] for each in endings if each in self._by_path), None)
        return None

    def portable(self, name: str) -> str:
        """The name, made relative if it is a path in the project: a lock must not hold those."""
        path = name.replace("\\", "/")
        inside = (path.removeprefix(each) for each in self._prefixes if path.startswith(each))
        return next(inside, name)

    @cached_property
    def _by_path(self) -> dict[str, str]:
        paths = {
            document.source.path: document.id
            for document in self._corpus
            if document.source is not None and document.source.line is None
        }
        # A corpus beside the config's folder is known by the end of an absolute path too.
        return {path.lstrip("./"): doc for path, doc in paths.items() if path[:3] == "../"} | paths
