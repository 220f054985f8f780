"""The gate on labelled documents that can no longer be retrieved, even by their own words.

Such a loss needs no test of significance: the document has dropped out of the index.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from rbot_analyzers.exposure.self_query import Ask
from rbot_analyzers.exposure.spread import evenly
from rbot_analyzers.exposure.terms import Vocabulary
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.gates import Gate
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.wording import count, some
from rbot_retrieval.model.chunks import Chunks
from rbot_retrieval.model.documents import Corpus, Document
from rbot_retrieval.model.runs import Result
from rbot_retrieval.model.suite import Query
from rbot_retrieval.text.quotes import squeeze

_MAX_SUSPECTS = 100
_CONTROLS = 10
_MAX_WORDS = 50


class _Answer(NamedTuple):
    document: Document
    text: str
    query: Query


def unreachable_gates(comparison: Comparison, ask: Ask) -> list[Gate]:
    """`ask` runs the head, and is called only if a labelled document is in none of its results."""
    if (corpus := comparison.head.corpus) is None or not comparison.moved:
        return []
    lost, kept = _answers(comparison, corpus)
    search = _OwnWords(corpus, ask)
    if not (gone := search.missed(_spaced(lost, _MAX_SUSPECTS), if_error=False)):
        return []
    # A retriever that misses other documents in their own words too proves nothing by it.
    controls = _spaced(kept, _CONTROLS)
    if not controls or search.missed(controls, if_error=True):
        return []
    return [_gate([answer.document for answer in gone])]


def _answers(comparison: Comparison, corpus: Corpus) -> tuple[list[_Answer], list[_Answer]]:
    """One answer that the base found in each document: those now in no result, and the others."""
    returned = {hit.doc for _, result in comparison.results for hit in result.hits}
    answers: dict[str, _Answer] = {}
    for old, new in comparison.pairs.values():
        for then, now, anchor in zip(old.evidence, new.evidence, new.anchors, strict=True):
            counts = then.touches and then.grade >= comparison.min_grade and not now.orphaned
            if counts and new.result.error is None and (document := corpus.get(anchor.doc)):
                answers.setdefault(
                    document.id, _Answer(document, anchor.text or document.text, new.query)
                )
    ordered = [answers[doc] for doc in sorted(answers)]
    return (
        [answer for answer in ordered if answer.document.id not in returned],
        [answer for answer in ordered if answer.document.id in returned],
    )


def _spaced(answers: Sequence[_Answer], most: int) -> list[_Answer]:
    return [answers[at] for at in evenly(len(answers), most).tolist()]


class _OwnWords:
    """Asks for an answer as it is written, and then by keywords, with its query's filters."""

    def __init__(self, corpus: Corpus, ask: Ask) -> None:
        self._corpus, self._ask = corpus, ask

    def missed(self, answers: Sequence[_Answer], *, if_error: bool) -> list[_Answer]:
        """The answers that no wording retrieves. A query that fails is a miss with `if_error`."""
        wordings: Iterable[Callable[[_Answer], str]] = (
            lambda answer: " ".join(answer.text.split(None, _MAX_WORDS)[:_MAX_WORDS]),
            lambda answer: self._vocabulary.keywords(answer.text),
            lambda answer: self._vocabulary.keywords(answer.document.text),
        )
        left = list(answers)
        for wording in wordings:
            queries = [
                Query(f"own-words:{at}", wording(answer), filters=answer.query.filters)
                for at, answer in enumerate(left)
            ]
            asked = [query for query in queries if query.text]
            results = self._ask(asked).results if asked else {}
            left = [
                answer
                for answer, query in zip(left, queries, strict=True)
                if self._misses(results.get(query.id, Result()), answer, if_error=if_error)
            ]
        return left

    def _misses(self, result: Result, answer: _Answer, *, if_error: bool) -> bool:
        if result.error is not None:
            return if_error
        if any(hit.doc == answer.document.id for hit in result.hits):
            return False
        # An index may keep only one of several copies.
        text = squeeze(answer.text)
        copies = (squeeze(hit.text_in(self._corpus) or "") for hit in result.hits)
        return not text or not any(text in copy for copy in copies)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(Chunks.whole(self._corpus))


def _gate(documents: Sequence[Document]) -> Gate:
    names = [document.id for document in documents]
    return Gate(
        rule="unreachable",
        verdict="fail",
        reason=f"The base retrieved {some(names, 5)}. The corpus still has that text, but no query "
        "retrieves it now, not even one in its own words.",
        title=f"{count(len(names), 'labelled document')} can no longer be retrieved",
        fix="Look for what keeps that text out of the index or the results, such as a pattern, "
        "a loader or a filter.",
        size=len(names),
        ids=tuple(names),
        locations=tuple(filter(None, (Location.of(document.source) for document in documents))),
    )
