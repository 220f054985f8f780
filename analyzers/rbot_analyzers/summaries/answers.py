"""What a change did to each query's answer: lost it, moved it, or brought it within reach."""

from __future__ import annotations

from math import log2

from rbot_analyzers.report.base import Location
from rbot_analyzers.report.queries import AnswerChange, Fate, Outcome
from rbot_analyzers.scoring.comparison import Comparison
from rbot_analyzers.statistics import NEGLIGIBLE

Ranks = tuple[int | None, int | None]


def answer_change(comparison: Comparison, query: str, outcome: Outcome) -> AnswerChange | None:
    """None if the query's answers stand where they stood, or if it has none.

    `lost` and `gained` count answers as recall does, so they agree with its `worse` and `better`.
    """
    if outcome == "error":
        return AnswerChange(fate="failed")
    if comparison.base is None or query not in comparison.pairs:
        return None
    if removed := comparison.removed_by_query.get(query):
        anchor, rank = removed[0]
        place = Location.of(comparison.base.anchors.place(anchor), "base")
        return AnswerChange(fate="removed", base_rank=rank, doc=anchor.doc, location=place)
    old, new = comparison.pairs[query]
    ranks = {
        index: (before.rank, after.rank)
        for index, (before, after) in enumerate(zip(old.evidence, new.evidence, strict=True))
        if after.grade >= comparison.min_grade
    }
    if not ranks or (fate := _fate(list(ranks.values()), outcome)) is None:
        return None
    way = -1 if fate in ("lost", "lower") else 1

    def prominence(index: int) -> tuple[bool, float, float]:
        before, after = ranks[index]
        comes_or_goes = (before is None) != (after is None)
        gain = way * _gain(ranks[index])
        return gain > 0 and comes_or_goes == (fate in ("lost", "gained")), gain, _worth(before)

    index = max(ranks, key=prominence)
    return AnswerChange(
        fate=fate,
        base_rank=ranks[index][0],
        head_rank=ranks[index][1],
        doc=new.anchors[index].doc,
        location=Location.of(comparison.head.anchors.place(new.anchors[index])),
        others_found=sum(after is not None for at, (_, after) in ranks.items() if at != index),
    )


def _fate(ranks: list[Ranks], outcome: Outcome) -> Fate | None:
    if more := sum((after is not None) - (before is not None) for before, after in ranks):
        return "gained" if more > 0 else "lost"
    gain = {"worse": -1.0, "better": 1.0}.get(outcome) or sum(map(_gain, ranks))
    return None if abs(gain) <= NEGLIGIBLE else "higher" if gain > 0 else "lower"


def _gain(ranks: Ranks) -> float:
    return _worth(ranks[1]) - _worth(ranks[0])


def _worth(rank: int | None) -> float:
    return 0.0 if rank is None else 1 / log2(rank + 1)
