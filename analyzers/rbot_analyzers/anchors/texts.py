"""Finding a text in one document, or anywhere in a corpus."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import product

from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.system.digests import utf8
from rbot_retrieval.text.block_index import BlockIndex
from rbot_retrieval.text.cross_references import has_titles, without_titles
from rbot_retrieval.text.forms import FOLDED
from rbot_retrieval.text.quotes import Searchable, fold, squeeze

Spans = tuple[tuple[int, int], ...]
_SHORT = 30
"""A longer text may be a chunk, which a splitter cuts anywhere."""
_NUMBER = re.compile(r"(?<![A-Za-z\d])\d+")
_BLOCK = 20
# Versions share most of their documents, and so what was worked out about each.
_searchable = lru_cache(1024)(Searchable)


def _in_form(corpus: Corpus, form: Callable[[str], str]) -> Iterator[str]:
    texts = (_searchable(document.text) for document in corpus)
    return (text.squeezed if form is squeeze else text.reduced(FOLDED).text for text in texts)


def _cuts_number(text: str, span: tuple[int, int]) -> bool:
    """`Article 6` does not stand in `Article 60`, nor `30 days` in `130 days`."""
    numbers = _NUMBER.finditer(text, max(span[0] - _SHORT, 0), span[1] + _SHORT)
    return any(number.start() < at < number.end() for number in numbers for at in span)


class Texts:
    """A corpus prepared for finding quotes. Nothing is prepared until it is needed."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self._searchable: dict[str, Searchable] = {}
        self._reduced = cache(lambda form: list(_in_form(corpus, form)))
        self._index = cache(lambda form: BlockIndex(map(utf8, _in_form(corpus, form)), _BLOCK))

    def find(
        self, doc: str | None, text: str, prefix: str | None = None, suffix: str | None = None
    ) -> Spans:
        """Each occurrence in one document, which need not exist."""
        if doc is None or doc not in self.corpus:
            return ()
        if doc not in self._searchable:
            self._searchable[doc] = _searchable(self.corpus[doc].text)
        searchable = self._searchable[doc]
        spans = searchable.find(text, prefix, suffix)
        if (
            not spans
            and (bare := without_titles(text)) != text
            and has_titles(searchable.text, text)
        ):
            spans = searchable.find(bare, prefix, suffix)
        is_short = len(text) < _SHORT and not (prefix or suffix)
        return tuple(s for s in spans if not (is_short and _cuts_number(searchable.text, s)))

    def holding(self, text: str, prefix: str | None = None, suffix: str | None = None) -> list[str]:
        """The ids of all the documents that hold a text."""
        documents = self.corpus.documents
        positions: set[int] = set()
        # A text that starts or ends inside markup is found only as it is written.
        for form, quote in product((squeeze, fold), {text, without_titles(text)}):
            needle = "".join(form(part or "") for part in (prefix, quote, suffix))
            if len(needle) < 2 * _BLOCK - 1:
                positions.update(at for at, own in enumerate(self._reduced(form)) if needle in own)
            else:
                positions.update(at for at, _ in self._index(form).candidates(utf8(needle)))
        candidates = (documents[position].id for position in sorted(positions))
        return [doc for doc in candidates if self.find(doc, text, prefix, suffix)]
