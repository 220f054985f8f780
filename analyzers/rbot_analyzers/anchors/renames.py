"""Which new document continues one that is gone."""

from __future__ import annotations

import posixpath
import re
from collections import Counter, defaultdict
from functools import cached_property, lru_cache
from typing import NamedTuple

from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.text.quotes import normalize, squeeze
from rbot_retrieval.text.terms import FUNCTION_WORDS

_ALIKE = 0.5
"""The share of phrases that two documents must have in common, as in git's rename detection."""
_CERTAIN = 0.8
_BOILERPLATE = 50
"""A phrase that more new documents than this have tells nothing."""
_STUB = 0.1
_FEWEST_WORDS = 12
"""A document with fewer can say the same in wholly other words."""
_HEADING = re.compile(r"^#+ .*", re.MULTILINE)
_IN_ANY_FOLDER = ("index", "readme", "overview", "intro", "introduction", "page")
_WORD = re.compile(r"[\u2e80-\u9fff]|\w+")


class Rename(NamedTuple):
    doc: str
    certain: bool


def among_copies(doc: str, copies: list[str]) -> Rename | None:
    """Which of the new documents with its very text continues a removed one."""
    name = posixpath.basename(doc)
    copies = [copy for copy in copies if posixpath.basename(copy) == name] or copies
    return Rename(copies[0], len(copies) == 1) if copies else None


class Renames:
    def __init__(self, before: Corpus, after: Corpus) -> None:
        self._before = before
        self._after = after
        self._known: dict[str, Rename | None] = {}

    def of(self, doc: str | None) -> Rename | None:
        """A document's new id, if the change renamed it, with or without edits."""
        if doc is None or doc in self._after or doc not in self._before:
            return None
        if doc not in self._known:
            old = self._before[doc]
            copies = self._by_text.get(squeeze(old.text), [])
            self._known[doc] = among_copies(doc, copies) or self._alike(old)
        return self._known[doc]

    def _alike(self, old: Document) -> Rename | None:
        phrases = phrases_of(old.text)
        holders, sizes = self._by_phrase
        lists = (holders.get(phrase, ()) for phrase in phrases)
        shared = Counter(doc for docs in lists if len(docs) <= _BOILERPLATE for doc in docs)
        shares = ((n / max(len(phrases), sizes[doc]), doc) for doc, n in shared.items())
        alike = sorted((pair for pair in shares if pair[0] >= _ALIKE), reverse=True)
        return Rename(alike[0][1], len(alike) == 1 and alike[0][0] >= _CERTAIN) if alike else None

    @cached_property
    def _added(self) -> list[Document]:
        return [document for document in self._after if document.id not in self._before]

    @cached_property
    def _by_text(self) -> dict[str, list[str]]:
        by_text = defaultdict(list)
        for document in self._added:
            by_text[squeeze(document.text)].append(document.id)
        return by_text

    @cached_property
    def _by_phrase(self) -> tuple[dict[int, list[str]], dict[str, int]]:
        holders, sizes = defaultdict(list), {}
        for document in self._added:
            phrases = phrases_of(document.text)
            sizes[document.id] = len(phrases)
            for phrase in phrases:
                holders[phrase].append(document.id)
        return holders, sizes


def phrases_of(text: str) -> set[int]:
    """Each run of three words."""
    words = _WORD.findall(normalize(text).lower())
    return set(map(hash, zip(words, words[1:], words[2:], strict=False)))


def is_wiped(old: Document, new: Document) -> bool:
    """Whether a change left next to nothing of a document: its headings, a stub, or other words."""
    return old.text != new.text and _is_wiped(old.text, new.text)


@lru_cache(maxsize=64)
def _is_wiped(old: str, new: str) -> bool:
    before, after = (_HEADING.sub("", text).lower() for text in (old, new))
    if len(squeeze(after)) < _STUB * len(squeeze(before)):
        return True
    words = set(_WORD.findall(before)) - FUNCTION_WORDS
    kept = words.intersection(_WORD.findall(after))
    return len(words) >= _FEWEST_WORDS and len(kept) < _STUB * len(words)


def namesake(doc: str, corpus: Corpus) -> str | None:
    """The one document with the same file name, for when nothing tells where this one went."""
    name = posixpath.basename(doc)
    if posixpath.splitext(name)[0].lower().strip("_") in _IN_ANY_FOLDER:
        return None
    found = [other for other in corpus.positions if f"/{other}".endswith(f"/{name}")]
    return found[0] if len(found) == 1 else None
