"""Every label's status, and what a person should know about those that are not valid."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from rbot_analyzers.anchors.labels import Anchor, Anchors
from rbot_analyzers.gates.synthetic import is_synthetic
from rbot_analyzers.labels.repairs import anchors_for
from rbot_analyzers.labels.retirement import is_large_share, unanswered
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.labels import LabelCounts, LabelFinding, LabelsSection, Suggestion
from rbot_analyzers.scoring.suite_edits import SuiteEdits, suite_edits
from rbot_retrieval.model.suite import Label, Query, Suite

if TYPE_CHECKING:
    from rbot_analyzers.scoring.comparison import Comparison

MAX_REPORTED = 500
"""How many findings a report lists, beyond those that block."""
_ORDER = ("orphaned", "followed", "split", "re_anchorable", "merged", "valid")


class _Noted(NamedTuple):
    """A label that is not simply valid."""

    query: Query
    label: Label
    anchors: Anchors
    written: Label | None
    """The head's version of the label. None if the change deletes it."""

    @property
    def anchor(self) -> Anchor:
        return self.anchors.of(self.label)

    @property
    def is_removed(self) -> bool:
        return self.anchors.is_removed(self.query, self.label)

    @property
    def is_edited(self) -> bool:
        return self.anchor.status != "orphaned" and self.anchors.is_edited(self.label)

    @property
    def is_new(self) -> bool:
        if self.anchor.status in ("orphaned", "followed"):
            return self.is_removed or self.is_edited
        before = self.anchors.before(self.label)
        return self.is_edited or (before is not None and before.status != self.anchor.status)

    @property
    def needs_base(self) -> bool:
        """Whether the label was found only with the base's help, which ends with the merge."""
        label, anchor, anchors = self.label, self.anchor, self.anchors
        if anchors.alone is anchors or anchor.status == "orphaned" or self.written != label:
            return False
        names_its_text = label.quote is not None or not anchor.chunk
        if names_its_text and anchors.history is not None and anchors.history.is_kept:
            return False
        later = anchors.alone.of(label)
        same = (later.doc, set(later.spans)) == (anchor.doc, set(anchor.spans))
        return later.status == "orphaned" or not same


def survey(comparison: Comparison, *, block_edits: bool = False) -> LabelsSection | None:
    """The labels' section of a review. None without a corpus."""
    head, base = comparison.head, comparison.base
    if head.corpus is None:
        return None
    return survey_labels(
        head.suite,
        head.anchors,
        base=None if base is None else base.suite,
        edits=comparison.edits,
        min_grade=comparison.min_grade,
        block_edits=block_edits,
        most=MAX_REPORTED,
    )


def survey_labels(
    suite: Suite,
    anchors: Anchors,
    *,
    base: Suite | None = None,
    edits: SuiteEdits | None = None,
    min_grade: float = 1,
    block_edits: bool = False,
    most: int | None = None,
) -> LabelsSection:
    """`most` limits the findings, beyond those that block."""
    statuses, noted = Counter[str](), []
    for query in suite:
        for label in query.labels:
            own = anchors_for(query, label, anchors)
            status, is_retired = own.of(label).status or "valid", own.is_retired(label)
            statuses[status] += not is_retired
            if status != "valid" and (not is_retired or own.is_removed(query, label)):
                noted.append(_Noted(query, label, own, label))
    if base is not None:
        noted = _on_the_bases_terms(
            noted, base, anchors, edits or suite_edits(base, suite, anchors)
        )
    positive = [each for each in noted if each.label.grade >= min_grade]
    blocking = {id(each) for each in _blocking(positive, base or suite, min_grade, block_edits)}
    blocking |= {id(each) for each in noted if _loses_its_text(each)}
    noted.sort(key=lambda n: (id(n) not in blocking, not n.is_new, _ORDER.index(n.anchor.status)))
    listed = noted if most is None else noted[: max(most, len(blocking))]
    earlier = anchors.earlier
    comparable = base is not None and earlier is not None and earlier.corpus is not None
    return LabelsSection(
        counts=LabelCounts(**statuses),
        base_counts=_counts(base, earlier) if comparable and base and earlier else None,
        findings=tuple(_finding(each, blocks=id(each) in blocking) for each in listed),
        unscored=len(unanswered(suite, anchors, min_grade)) if "orphaned" in statuses else 0,
        omitted=len(noted) - len(listed),
    )


def _on_the_bases_terms(
    noted: list[_Noted], base: Suite, anchors: Anchors, edits: SuiteEdits
) -> list[_Noted]:
    """A removed or edited answer is told by the base's label, whatever the change did to that."""
    found, covered = [], set()
    for (query, label), successor in edits.successors.items():
        own = _Noted(base[query], label, anchors, successor)
        confirmed = successor is not None and anchors.of(successor).status == "valid"
        confirmed = confirmed and successor is not None and successor.followed_from is None
        if own.is_removed if own.anchor.status == "orphaned" else own.is_edited and not confirmed:
            found.append(own)
            covered.add(id(successor))
    return found + [each for each in noted if id(each.label) not in covered]


def _blocking(
    positive: list[_Noted], suite: Suite, min_grade: float, block_edits: bool
) -> Iterator[_Noted]:
    removed = [each for each in positive if each.is_removed]
    if lost := sum(is_synthetic(each.query, each.label) for each in removed):
        total = sum(is_synthetic(q, o) for q in suite for o in q.labels if o.grade >= min_grade)
        if not is_large_share(lost, total):
            removed = [each for each in removed if not is_synthetic(each.query, each.label)]
    yield from removed
    if block_edits:
        yield from (n for n in positive if n.is_edited and not is_synthetic(n.query, n.label))


def _loses_its_text(noted: _Noted) -> bool:
    """Whether the change leaves a bare id or hash with no way to find the text that was judged."""
    return noted.anchor.chunk and noted.label.quote is None and noted.needs_base


def _counts(suite: Suite, anchors: Anchors) -> LabelCounts:
    labels = (label for query in suite for label in query.labels if not anchors.is_retired(label))
    return LabelCounts(**Counter[str](anchors.of(label).status or "valid" for label in labels))


def _finding(noted: _Noted, *, blocks: bool) -> LabelFinding:
    (query, label, anchors, written), anchor = noted, noted.anchor
    # Qrels put a chunk's id where a document's goes.
    bare_id = anchor.chunk and label.kind == "document"
    suggestion, removed_at = _rewording(noted)
    is_orphan = anchor.status == "orphaned"
    return LabelFinding(
        query=query.id,
        key=label.key,
        status=anchor.status or "valid",
        question=query.text,
        doc=anchor.doc if bare_id else label.doc or anchor.doc,
        chunk_id=label.doc if bare_id else label.chunk_id,
        quote=anchor.text,
        reason="edited" if suggestion and is_orphan else anchor.reason,
        new=noted.is_new,
        blocks=blocks,
        synthetic=is_synthetic(query, label),
        location=None if written is None else Location.of(written.source),
        removed_at=removed_at,
        suggestion=suggestion,
        moved_to=None if bare_id or is_orphan or label.doc in (None, anchor.doc) else anchor.doc,
        chunks=_chunk_ids(anchor, anchors),
        certain=anchor.certain and written == label and anchor.status not in ("orphaned", "split"),
        fleeting=noted.needs_base,
    )


def _rewording(noted: _Noted) -> tuple[Suggestion | None, Location | None]:
    """The passage that an edited text became, and the base's line at which the text changes."""
    label, anchor, anchors = noted.label, noted.anchor, noted.anchors
    if anchor.status != "orphaned" and anchor.judged is None:
        return None, None
    from rapidfuzz import fuzz
    from rapidfuzz.distance import Prefix

    from rbot_analyzers.anchors.edits import word_diff
    from rbot_analyzers.anchors.meaning import alterations

    before, place = anchors.before(label), None
    if anchor.status != "orphaned":
        place = anchor.doc or "", anchor.spans[0][0], anchor.text or ""
    elif anchor.text is not None and (passage := anchors.closest(label)):
        place = passage.doc, passage.start, passage.text
    judged, suggestion, same = anchor.judged or label.followed_from or anchor.text or "", None, 0
    if place is not None:
        doc, start, text = place
        same = Prefix.similarity((before and before.text) or judged, text)
        edited_at = anchors.texts.corpus[doc].place_of(start + min(same, len(text) - 1))
        suggestion = Suggestion(
            doc=doc,
            quote=text,
            likeness=round(fuzz.ratio(judged, text) / 100, 3),
            location=Location.of(edited_at),
            diff=word_diff(judged, text),
            alters=alterations(judged, text),
        )
    if before is None or anchors.earlier is None:
        return suggestion, None
    first_change = tuple((min(start + same, end - 1), end) for start, end in before.spans)
    return suggestion, Location.of(
        anchors.earlier.place(before._replace(spans=first_change)), "base"
    )


def _chunk_ids(anchor: Anchor, anchors: Anchors) -> tuple[str, ...]:
    if not anchor.chunk or anchor.doc is None or not anchor.spans or anchors.live is None:
        return ()
    chunks = anchors.live.chunks
    if anchor.holder is not None:
        return (chunks.id(anchor.holder),)
    return tuple(chunks.id(i) for i, _ in anchors.live.overlapping(anchor.doc, anchor.spans[0]))
