"""Finding a returned passage in a document, or in a whole corpus."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from rbot_retrieval.model.documents import Corpus, Document, Span
from rbot_retrieval.pipeline.locating.extracts import reordered
from rbot_retrieval.text.forms import ALL_LETTERS, LETTERS
from rbot_retrieval.text.markup import PAD, without_markup
from rbot_retrieval.text.quotes import Searchable, occurrences

# A rewritten passage with fewer letters than this could be a common phrase.
_MIN_LETTERS = 20
# The most that a splitter may have put before or after a passage: a heading, a path, a footer.
_MAX_ADDED = 300
_RAREST = 4
_WORD = re.compile(r"[^\W_]+")
_SPECIAL_TOKENS = re.compile(r"\[(?:CLS|SEP|PAD|UNK)\]|</s>|<pad>|<\|\w+\|>")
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
        return exact or [Span(doc, *span) for span in self._searchable.find_verbatim(text)]

    def find_rewritten(self, text: str) -> list[Span]:
        """Each place that the text comes from, if a loader or a tokenizer rewrote it.

        A place holds no word that the text lacks.
        """
        title = self.document.title
        if title and text.startswith(title) and (found := self.find(text[len(title) :].strip())):
            return found
        doc = self.document.id
        for part in _without_additions(_SPECIAL_TOKENS.sub(" ", text)):
            if len(LETTERS(part)) >= _MIN_LETTERS and (
                found := self.find(part.strip()) or self._by_letters(part)
            ):
                return found
        spans = self._searchable.find(text)
        if not spans and self.document.extractor is not None:
            spans = reordered(text, self._searchable)
        return [Span(doc, *span) for span in spans]

    def _by_letters(self, text: str) -> list[Span]:
        for form in (LETTERS, ALL_LETTERS):
            needle, reduced = form(text), self._searchable.reduced(form)
            spans = [reduced.span(at, at + len(needle)) for at in reduced.occurrences(needle)]
            if spans:
                return [Span(self.document.id, *span) for span in spans]
        return []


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
        words = [_key(word) for word in _words(without_markup(text).replace(PAD, ""))]
        # The words at either end may be cut short, or be part of an added heading.
        edge = max(1, len(words) // 4)
        middle = words[edge:-edge]
        if not middle:
            return [document.id for document in self._corpus]
        known = [self._postings[word] for word in sorted(set(middle)) if word in self._postings]
        rarest = sorted(known, key=len)[:_RAREST]
        counts = Counter(doc for docs in rarest for doc in docs)
        # A word that a loader joined or split may be a rare word of some other document.
        best = max(counts.values(), default=0)
        return sorted(doc for doc, count in counts.items() if count == best)

    @cached_property
    def _postings(self) -> dict[str, list[str]]:
        postings = defaultdict(list)
        for document in self._corpus:
            words = {*_words(document.title), *_words(document.text)}
            for word in set(map(_key, words)):
                postings[word].append(document.id)
        return dict(postings)


def _words(text: str) -> Iterator[str]:
    """One at a time, since a list of a large document's words is many times its size."""
    return (word[0] for word in _WORD.finditer(unicodedata.normalize("NFC", text)))


def _key(word: str) -> str:
    return word.translate(LETTERS.characters)


def _without_additions(text: str) -> Iterator[str]:
    """The text, then ever less of it, cut where a heading could end or a footer begin."""
    yield text
    room = min(_MAX_ADDED, len(text) // 2)
    for heading in _HEADING_END.finditer(text, 0, room):
        yield text[heading.end() :]
    end = len(text.rstrip())
    while (end := text.rfind("\n", len(text) - room, end)) > 0:
        yield text[:end]
