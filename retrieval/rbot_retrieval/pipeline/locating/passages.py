"""Finding a returned passage in a document, or in a whole corpus."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

from rbot_retrieval.model.documents import Corpus, Document, Span
from rbot_retrieval.text.quotes import Searchable, normalize, occurrences

# A rewritten passage with fewer letters than this could be a common phrase.
_MIN_LETTERS = 20
# The most that a splitter may have put before or after a passage: a heading, a path, a footer.
_MAX_ADDED = 300
_WORD = re.compile(r"[^\W_]+")
_WORD_OR_MARKUP = re.compile(r"([^\W_]+)|\]\([^()\s]*\)|</?[A-Za-z][\w-]*(?:\s+[\w-]+=[^<>]*)?/?>")
_HEADING_END = re.compile(r"\n+|[:|\]—–] ")


class Passages:
    """A document prepared for finding many passages in it."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._searchable = Searchable(document.text)

    def find(self, text: str) -> list[Span]:
        """Each place that holds the text, give or take white space."""
        doc, whole = self.document.id, self.document.text
        if not text.strip():
            return []
        exact = [Span(doc, at, at + len(text)) for at in occurrences(whole, text)]
        return exact or [Span(doc, *span) for span in self._searchable.find(text)]

    def find_rewritten(self, text: str) -> list[Span]:
        """Each place that the text comes from, if markup was dropped or a heading was added.

        A place holds no word that the text lacks.
        """
        title = self.document.title
        if title and text.startswith(title) and (found := self.find(text[len(title) :].strip())):
            return found
        for part in _without_additions(text):
            needle = "".join(_lower(word[1]) for word in _WORD_OR_MARKUP.finditer(part) if word[1])
            if len(needle) < _MIN_LETTERS:
                continue
            starts = occurrences(self._letters[0], needle)
            if found := self.find(part.strip()) or [self._span(at, len(needle)) for at in starts]:
                return found
        return []

    @cached_property
    def _letters(self) -> tuple[str, list[int], list[int]]:
        """The letters and digits outside markup, and each word's start there and in the text."""
        words = [word for word in _WORD_OR_MARKUP.finditer(self.document.text) if word[1]]
        marks = list(accumulate((len(word[1]) for word in words), initial=0))
        return "".join(_lower(word[1]) for word in words), marks, [word.start() for word in words]

    def _span(self, at: int, length: int) -> Span:
        _, marks, starts = self._letters

        def offset(letter: int) -> int:
            word = bisect_right(marks, letter) - 1
            return starts[word] + letter - marks[word]

        return Span(self.document.id, offset(at), offset(at + length - 1) + 1)


class Library:
    """A corpus prepared for finding passages, whether or not their document is known."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._passages: dict[str, Passages] = {}
        self._found: dict[tuple[str | None, str], list[Span]] = {}

    def find(self, text: str, doc: str | None) -> Sequence[Span]:
        """The places of a passage in one document or, given None, in any."""
        if (doc, text) not in self._found:
            searched = [self._of(each) for each in ([doc] if doc else self._candidates(text))]
            spans = [span for each in searched for span in each.find(text)]
            self._found[doc, text] = spans or [
                span for each in searched for span in each.find_rewritten(text)
            ]
        return self._found[doc, text]

    def _of(self, doc: str) -> Passages:
        if doc not in self._passages:
            self._passages[doc] = Passages(self._corpus[doc])
        return self._passages[doc]

    def _candidates(self, text: str) -> list[str]:
        """The documents that have the rarest words of the passage's middle."""
        words = _words(text)
        # The words at either end may be cut short, or be part of an added heading.
        edge = max(1, len(words) // 4)
        middle = words[edge:-edge]
        if not middle:
            return [document.id for document in self._corpus]
        known = [self._postings[word] for word in sorted(set(middle)) if word in self._postings]
        rarest = sorted(known, key=len)[:4]
        return sorted(set(rarest[0]).intersection(*rarest[1:])) if rarest else []

    @cached_property
    def _postings(self) -> dict[str, list[str]]:
        postings = defaultdict(list)
        for document in self._corpus:
            for word in set(_words(f"{document.title} {document.text}")):
                postings[word].append(document.id)
        return dict(postings)


def _words(text: str) -> list[str]:
    return _WORD.findall(normalize(text).lower())


def _lower(word: str) -> str:
    lower = word.lower()
    return lower if len(lower) == len(word) else word


def _without_additions(text: str) -> Iterator[str]:
    """The text, then ever less of it, cut where a heading could end or a footer begin."""
    yield text
    room = min(_MAX_ADDED, len(text) // 2)
    for heading in _HEADING_END.finditer(text, 0, room):
        yield text[heading.end() :]
    end = len(text.rstrip())
    while (end := text.rfind("\n", len(text) - room, end)) > 0:
        yield text[:end]
