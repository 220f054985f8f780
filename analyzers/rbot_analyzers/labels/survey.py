"""Every label's status, and what a person should know about those that are not valid."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from rbot_analyzers.anchors.labels import Anchor, Anchors
from rbot_analyzers.labels.repairs import anchors_for
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.labels import LabelCounts, LabelFinding, LabelsSection, Suggestion
from rbot_retrieval.model.suite import Label, Query, Suite

if TYPE_CHECKING:
    from rbot_analyzers.anchors.edits import Rewordings
    from rbot_analyzers.scoring.comparison import Comparison

MAX_REPORTED = 500
"""How many findings a report lists, beyond those that block."""
_ORDER = ("orphaned", "split", "re_anchorable", "merged", "valid")


def survey(comparison: Comparison) -> LabelsSection | None:
    """The labels' section of a review. None without a corpus."""
    head, base = comparison.head, comparison.base
    if head.corpus is None:
        return None
    return survey_labels(
        head.suite,
        head.anchors,
        base=None if base is None else base.suite,
        min_grade=comparison.min_grade,
        most=MAX_REPORTED,
    )


def survey_labels(
    suite: Suite,
    anchors: Anchors,
    *,
    base: Suite | None = None,
    min_grade: float = 1,
    most: int | None = None,
) -> LabelsSection:
    """`most` limits the findings, beyond those that block."""
    describer = _Describer(min_grade)
    statuses = Counter[str]()
    noted = []
    for query in suite:
        for label in query.labels:
            own = anchors_for(query, label, anchors)
            anchor = own.of(label)
            statuses[anchor.status or "valid"] += 1
            if anchor.status not in (None, "valid"):
                blocks = describer.blocks(query, label, anchor, own)
                noted.append((not blocks, _ORDER.index(anchor.status), query, label, anchor, own))
    noted.sort(key=lambda each: each[:2])
    listed = [each for at, each in enumerate(noted) if most is None or at < most or not each[0]]
    earlier = anchors.earlier
    comparable = base is not None and earlier is not None and earlier.corpus is not None
    return LabelsSection(
        counts=LabelCounts(**statuses),
        base_counts=_counts(base, earlier) if comparable and base and earlier else None,
        findings=tuple(describer.finding(*each[2:]) for each in listed),
        omitted=len(noted) - len(listed),
    )


def _counts(suite: Suite, anchors: Anchors) -> LabelCounts:
    labels = (label for query in suite for label in query.labels)
    return LabelCounts(**Counter[str](anchors.of(label).status or "valid" for label in labels))


class _Describer:
    def __init__(self, min_grade: float) -> None:
        self._min_grade = min_grade
        self._rewordings: dict[Anchors, Rewordings] = {}

    def blocks(self, query: Query, label: Label, anchor: Anchor, anchors: Anchors) -> bool:
        """Whether the change removes an answer, or leaves a label with no way to find it."""
        if anchor.status == "orphaned":
            return label.grade >= self._min_grade and self._is_new(query, label, anchor, anchors)
        return anchor.chunk and label.quote is None and _needs_base(label, anchor, anchors)

    def _is_new(self, query: Query, label: Label, anchor: Anchor, anchors: Anchors) -> bool:
        before = anchors.before(label)
        if anchor.status == "orphaned":
            recorded = anchors.recorded
            return before is not None or (
                recorded is not None and recorded.was_anchored(query, label)
            )
        return before is not None and before.status != anchor.status

    def finding(self, query: Query, label: Label, anchor: Anchor, anchors: Anchors) -> LabelFinding:
        # Qrels put a chunk's id where a document's goes.
        bare_id = anchor.chunk and label.kind == "document"
        finding = LabelFinding(
            query=query.id,
            key=label.key,
            status=anchor.status or "valid",
            doc=anchor.doc if bare_id else label.doc or anchor.doc,
            chunk_id=label.doc if bare_id else label.chunk_id,
            quote=anchor.text,
            new=self._is_new(query, label, anchor, anchors),
            blocks=self.blocks(query, label, anchor, anchors),
            location=Location.of(label.source),
            moved_to=None if bare_id or label.doc in (None, anchor.doc) else anchor.doc,
            chunks=_chunk_ids(anchor, anchors),
            certain=anchor.certain and anchor.status not in ("orphaned", "split"),
            fleeting=anchor.status != "orphaned" and _needs_base(label, anchor, anchors),
        )
        return self._orphan(finding, label, anchors) if anchor.status == "orphaned" else finding

    def _orphan(self, finding: LabelFinding, label: Label, anchors: Anchors) -> LabelFinding:
        from rapidfuzz.distance import Prefix

        from rbot_analyzers.anchors.edits import Rewordings, word_diff

        if anchors not in self._rewordings:
            self._rewordings[anchors] = Rewordings(anchors)
        passage, before = self._rewordings[anchors].closest(label), anchors.before(label)
        text, suggestion, same = finding.quote or "", None, 0
        if passage is not None:
            same = Prefix.similarity(text, passage.text)
            edited_at = passage.start + min(same, len(passage.text) - 1)
            suggestion = Suggestion(
                doc=passage.doc,
                quote=passage.text,
                likeness=round(passage.likeness, 3),
                location=Location.of(anchors.texts.corpus[passage.doc].place_of(edited_at)),
                diff=word_diff(text, passage.text),
            )
        removed_at = None
        if before is not None and anchors.earlier is not None:
            first_change = tuple((min(a + same, b - 1), b) for a, b in before.spans)
            place = anchors.earlier.place(before._replace(spans=first_change))
            removed_at = Location.of(place, "base")
        reason = "edited" if suggestion else anchors.of(label).reason
        return finding.model_copy(
            update={"reason": reason, "suggestion": suggestion, "removed_at": removed_at}
        )


def _needs_base(label: Label, anchor: Anchor, anchors: Anchors) -> bool:
    """Whether the label was found only with the base's help, which ends with the merge."""
    if anchors.alone is anchors or (
        label.quote is not None and label.doc == anchor.doc and not (label.prefix or label.suffix)
    ):
        return False
    later = anchors.alone.of(label)
    return later.status == "orphaned" or (later.doc, set(later.spans)) != (
        anchor.doc,
        set(anchor.spans),
    )


def _chunk_ids(anchor: Anchor, anchors: Anchors) -> tuple[str, ...]:
    if not anchor.chunk or anchor.doc is None or not anchor.spans or anchors.live is None:
        return ()
    chunks = anchors.live.chunks
    if anchor.holder is not None:
        return (chunks.id(anchor.holder),)
    return tuple(chunks.id(i) for i, _ in anchors.live.overlapping(anchor.doc, anchor.spans[0]))
