"""Within the corpus axis: the edited document whose answer fell, or the one that displaced it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from rbot_analyzers.report.attribution import CORPUS, AttributionSection, BlamedDocument, QueryCause
from rbot_analyzers.report.base import Location
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.scores import Pair
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.documents import Corpus
from rbot_retrieval.model.runs import Hit
from rbot_retrieval.model.touches import Evidence

MAX_DOCUMENTS = 50
_PER_QUERY = 3


def with_documents(section: AttributionSection, comparison: Comparison) -> AttributionSection:
    """Name the documents for each query whose loss the corpus has a part in."""
    base, head = comparison.base, comparison.head
    if base is None or base.corpus is None or head.corpus is None:
        return section
    blame = _Blame(base, head, base.corpus, head.corpus)

    def named(cause: QueryCause) -> QueryCause:
        if CORPUS not in cause.axes:
            return cause
        first: dict[str, BlamedDocument] = {}
        for each in blame.documents(comparison.pairs[cause.id]):
            first.setdefault(each.doc, each)
        return cause.model_copy(update={"documents": tuple(islice(first.values(), _PER_QUERY))})

    queries = tuple(map(named, section.queries))
    blamed = [document for cause in queries for document in cause.documents]
    # A removed answer lowers no metric, but a revert has to bring it back.
    blamed += [
        BlamedDocument(
            doc=each.doc, role="lost_answer", location=Location.of(base.anchors.place(each), "base")
        )
        for each in comparison.removed_answers
        if each.doc is not None
    ]
    if not blamed:
        return section
    counts = Counter(map(_subject, blamed))
    firsts = {_subject(each): each for each in reversed(blamed)}
    documents = tuple(
        firsts[key].model_copy(update={"queries": number})
        for key, number in counts.most_common(MAX_DOCUMENTS)
    )
    axes = (
        each.model_copy(
            update={"documents": documents, "location": each.location or documents[0].location}
        )
        if each.axis == CORPUS
        else each
        for each in section.axes
    )
    return section.model_copy(update={"queries": queries, "axes": tuple(axes)})


def _subject(blamed: BlamedDocument) -> tuple[object, ...]:
    """Each removed answer stood on a line of its own. Other blame is summed by document."""
    return blamed.doc, blamed.role, blamed.role == "lost_answer" and blamed.location


class _Blame:
    def __init__(self, base: Side, head: Side, old: Corpus, new: Corpus) -> None:
        self._base, self._head, self._old, self._new = base, head, old, new

    def documents(self, pair: Pair) -> Iterator[BlamedDocument]:
        if not pair.base.labels:
            yield from self._newcomers(pair, len(pair.head.result.hits))
        for at, (old, new) in enumerate(zip(pair.base.evidence, pair.head.evidence, strict=True)):
            if old.grade < self._base.min_grade or not _fell(old, new):
                continue
            after = pair.head.anchors[at]
            above = len(pair.head.result.hits) if new.found is None else new.found.rank - 1
            newcomers = list(self._newcomers(pair, above))
            yield from newcomers
            if not newcomers and after.doc is not None and self._changed(after.doc):
                place = Location.of(self._head.anchors.place(after))
                yield BlamedDocument(doc=after.doc, role="edited", location=place)

    def _newcomers(self, pair: Pair, above: int) -> Iterator[BlamedDocument]:
        """Among the first hits, those that answer nothing and whose text the change wrote."""
        answering = {
            touch.rank
            for label in pair.head.evidence
            if label.grade >= self._base.min_grade
            for touch in label.touches
        }
        for rank, hit in enumerate(pair.head.result.hits[:above], 1):
            document = self._new.get(hit.doc)
            if document is not None and rank not in answering and self._is_new(hit, document.id):
                place = Location.of(document.place_of(hit.start or 0))
                yield BlamedDocument(doc=document.id, role="displaced", location=place)

    def _changed(self, doc: str) -> bool:
        return self._old.fingerprints.get(doc) != self._new.fingerprints.get(doc)

    def _is_new(self, hit: Hit, doc: str) -> bool:
        if not self._changed(doc):
            return False
        # An edit shifts the cuts after it, and old text in a new chunk is not new.
        earlier, text = self._old.get(doc), hit.text_in(self._new)
        return earlier is None or text is None or text not in earlier.text


def _fell(old: Evidence, new: Evidence) -> bool:
    return old.found is not None and (new.found is None or new.found.rank > old.found.rank)
