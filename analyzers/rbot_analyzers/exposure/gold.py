"""Lost gold: labelled text that no query at all retrieves."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from statistics import fmean

from rbot_analyzers.anchors.labels import Anchor, place_in
from rbot_analyzers.exposure.listing import excerpt
from rbot_analyzers.exposure.reach import Reach
from rbot_analyzers.report.base import Location
from rbot_analyzers.report.exposure import Gold, LostPassage
from rbot_analyzers.scoring.diff import covered_length
from rbot_analyzers.scoring.scores import Assessment

_LISTED_QUERIES = 10


class GoldSearch:
    """Looks for each positive label among all hits. Orphaned labels are left out."""

    def __init__(self, assessments: Sequence[Assessment], reach: Reach, min_grade: float) -> None:
        self._reach = reach
        self._shares: list[float] = []
        self._labels = self._found = 0
        passages: dict[Hashable, list[tuple[str, int]]] = defaultdict(list)
        missed: dict[Hashable, Anchor] = {}
        found: set[Hashable] = set()
        for assessment in assessments:
            own = []
            for index, evidence in enumerate(assessment.evidence):
                if evidence.grade < min_grade or evidence.orphaned:
                    continue
                anchor, place = assessment.anchors[index], evidence.found
                key = anchor.doc, tuple(sorted(anchor.spans)) or anchor.text
                passages[key].append((assessment.query.id, index))
                own.append(place is not None and place.rank <= reach.k)
                if own[-1]:
                    found.add(key)
                else:
                    missed[key] = anchor
            if own:
                self._shares.append(sum(own) / len(own))
                self._labels, self._found = self._labels + len(own), self._found + sum(own)
        self._passages = len(passages)
        self._lost = [
            (anchor, passages[key])
            for key, anchor in missed.items()
            if key not in found and not self._retrieved(anchor)
        ]

    def gold(self, most: int | None, base: GoldSearch | None = None) -> Gold | None:
        """None without labels. A `base` holds the same labels in the same order."""
        if not self._passages:
            return None
        before = set() if base is None else {label for _, some in base._lost for label in some}
        marked = [(base is not None and before.isdisjoint(some), a, some) for a, some in self._lost]
        marked.sort(key=lambda each: (not each[0], -len(each[2])))
        return Gold(
            passages=self._passages,
            lost=len(self._lost),
            micro_recall=self._found / self._labels,
            macro_recall=fmean(self._shares),
            lost_passages=tuple(self._passage(*each) for each in marked[:most]),
        )

    def _passage(self, new: bool, anchor: Anchor, labels: list[tuple[str, int]]) -> LostPassage:
        start = anchor.spans[0][0] if anchor.spans else None
        place = place_in(self._reach.chunks.corpus, anchor.doc, start)
        return LostPassage(
            doc=anchor.doc or "",
            queries=tuple(dict.fromkeys(query for query, _ in labels))[:_LISTED_QUERIES],
            quote=anchor.text and excerpt(anchor.text),
            location=Location.of(place),
            new=new,
        )

    def _retrieved(self, anchor: Anchor) -> bool:
        """By the rule that scoring uses: half of a passage, or any of a split chunk."""
        position = self._reach.chunks.corpus.positions.get(anchor.doc or "")
        if position is None or not self._reach.by("document").counts[position]:
            return False
        if anchor.status is None and anchor.text is not None:
            # Without the document, only its own query can tell that a quote was retrieved.
            return False
        hits = self._reach.spans_in(anchor.doc or "") if anchor.spans else []
        if not hits:
            return True
        for start, end in anchor.spans:
            covered = covered_length(start, end, hits)
            if covered and (anchor.status == "split" or 2 * covered >= end - start):
                return True
        return False
