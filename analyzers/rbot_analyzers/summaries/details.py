"""One query in full: its labels, the hits of both sides, and its path through the stages."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial

from rbot_analyzers.report.base import Location
from rbot_analyzers.report.misses import Miss
from rbot_analyzers.report.queries import HitView, LabelView, Mark, QueryDetail, StageStep
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.scoring.diff import Differ
from rbot_analyzers.scoring.scores import Assessment
from rbot_analyzers.scoring.sides import Side
from rbot_retrieval.model.runs import Hit, Result
from rbot_retrieval.system.digests import digest

MAX_HITS = 20
MAX_LABELS = 20
MAX_PASSAGE = 1600
MAX_QUOTE = 1000
PASSAGE_BUDGET = 2_000_000
"""Characters of passages in one report. The worst queries come first, and so get theirs."""
_LEAD_IN = 200


class Details:
    """Builds queries' details, and gathers the passages that they refer to."""

    def __init__(self, comparison: Comparison) -> None:
        self._comparison = comparison
        self.passages: dict[str, str] = {}
        self._spent = 0
        self._places: dict[tuple[bool, str | None, int | None], Location | None] = {}

    def of(
        self, old: Assessment | None, new: Assessment, misses: Sequence[Miss] = ()
    ) -> QueryDetail:
        missed = {miss.label: miss for miss in misses}
        base, head = self._comparison.base, self._comparison.head
        shown = self._shown(old, new)
        after = Differ.ranks(new.result.hits, head)
        before = {} if old is None or base is None else Differ.ranks(old.result.hits, base)
        differs = old is not None and base is not None and before != after
        of_old = of_new = None
        if old is not None and base is not None:
            of_old = partial(Differ(base, head).share, new=new.result.hits)
            of_new = partial(Differ(head, base).share, new=old.result.hits)
        return QueryDetail(
            labels=tuple(self._label(old, new, index, missed.get(index)) for index in shown),
            base=tuple(self._hits(old, base, shown, before, after, of_old))
            if old and base and differs
            else None,
            head=tuple(self._hits(new, head, shown, after, before, of_new)),
            path=tuple(self._path(new, shown)),
        )

    def _shown(self, old: Assessment | None, new: Assessment) -> list[int]:
        """The positive labels; of many, first those that were lost and those that were found."""
        grade = self._comparison.min_grade
        positive = [index for index, label in enumerate(new.labels) if label.grade >= grade]
        if len(positive) > MAX_LABELS:
            earlier = (old or new).evidence
            positive.sort(key=lambda i: (not earlier[i].touches, bool(new.evidence[i].touches)))
        return positive[:MAX_LABELS]

    def _label(
        self, old: Assessment | None, new: Assessment, index: int, miss: Miss | None
    ) -> LabelView:
        base, label, anchor = self._comparison.base, new.labels[index], new.anchors[index]
        location = Location.of(self._comparison.head.anchors.place(anchor))
        if anchor.status == "orphaned":
            stood = base.anchors.place(old.anchors[index]) if old and base else None
            location = Location.of(stood, "base")
        text = anchor.text or label.quote
        return LabelView(
            kind=label.kind,
            doc=anchor.doc or label.chunk_id,
            quote=text and (text if len(text) <= MAX_QUOTE else f"{text[:MAX_QUOTE]}…"),
            grade=label.grade,
            pin=label.pin,
            status=anchor.status,
            base_rank=old and old.evidence[index].rank,
            head_rank=new.evidence[index].rank,
            location=location,
            miss=miss,
        )

    def _hits(
        self,
        assessment: Assessment,
        side: Side,
        shown: list[int],
        own: Mapping[Hashable, int],
        other: Mapping[Hashable, int],
        share_kept: Callable[[Hit], float] | None,
    ) -> Iterator[HitView]:
        grade = self._comparison.min_grade
        relevant = {t.rank for e in assessment.evidence if e.grade >= grade for t in e.touches}
        for (key, rank), hit in zip(own.items(), assessment.result.hits[:MAX_HITS], strict=False):
            text = hit.text_in(side.corpus)
            marks = list(_marks(assessment, shown, rank, hit)) if rank in relevant else []
            long = text is not None and len(text) > MAX_PASSAGE
            skipped = max(0, min(m.start for m in marks) - _LEAD_IN) if long and marks else 0
            kept = None if text is None else text[skipped : skipped + MAX_PASSAGE]
            yield HitView(
                name=hit.name,
                start=hit.start,
                end=hit.end,
                size=hit.size,
                score=hit.score,
                location=self._location(hit, side),
                other_rank=other.get(key),
                text_kept=round(share_kept(hit), 2) if share_kept and key not in other else None,
                relevant=rank in relevant,
                passage=None if kept is None else self._store(kept),
                skipped=skipped,
                marks=tuple(_within(marks, skipped, len(kept or ""))),
            )

    def _location(self, hit: Hit, side: Side) -> Location | None:
        is_head = side is self._comparison.head
        if (key := (is_head, hit.doc, hit.start)) not in self._places:
            self._places[key] = Location.of(side.place(hit), "head" if is_head else "base")
        return self._places[key]

    def _store(self, text: str) -> str | None:
        key = digest(text, 10)
        if key not in self.passages:
            if self._spent + len(text) > PASSAGE_BUDGET:
                return None
            self.passages[key] = text
            self._spent += len(text)
        return key

    def _path(self, new: Assessment, shown: list[int]) -> Iterator[StageStep]:
        labels = tuple(new.labels[index] for index in shown)
        for record in new.result.stages:
            assessment = self._comparison.head.assess(new.query, Result(record.hits), labels)
            yield StageStep(
                stage=record.name,
                candidates=len(record.hits),
                ranks=tuple(label.rank for label in assessment.evidence),
                lane=record.lane,
                query=record.query,
            )


def _marks(assessment: Assessment, shown: list[int], rank: int, hit: Hit) -> Iterator[Mark]:
    """Where labelled text stands in a hit, counted from the hit's start."""
    for number, index in enumerate(shown):
        anchor, evidence = assessment.anchors[index], assessment.evidence[index]
        touches = [touch for touch in evidence.touches if touch.rank == rank]
        if anchor.text is None or not touches:
            continue
        if hit.start is not None and hit.end is not None and hit.text is None and anchor.spans:
            for start, end in anchor.spans:
                if start < hit.end and hit.start < end:
                    yield Mark(
                        label=number,
                        start=max(start, hit.start) - hit.start,
                        end=min(end, hit.end) - hit.start,
                        cut_before=start < hit.start,
                        cut_after=end > hit.end,
                    )
        elif hit.start is None:
            for touch in touches:
                yield Mark(
                    label=number,
                    start=touch.at,
                    end=touch.at + touch.end - touch.start,
                    cut_before=touch.start > 0,
                    cut_after=touch.end < evidence.size,
                )


def _within(marks: list[Mark], skipped: int, length: int) -> Iterator[Mark]:
    """The marks, counted in the part of a hit that is kept."""
    for mark in marks:
        start, end = max(mark.start - skipped, 0), min(mark.end - skipped, length)
        if start < end:
            yield mark.model_copy(update={"start": start, "end": end})
