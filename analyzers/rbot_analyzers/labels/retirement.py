"""Labels whose answers are gone: which of them may go quietly, and what that leaves unscored."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from rbot_analyzers.anchors.labels import Anchors
from rbot_analyzers.gates.synthetic import is_synthetic
from rbot_analyzers.labels.repairs import LabelEdit, anchors_for
from rbot_retrieval.model.suite import Query, Suite

REPLACES = "replaces"
"""The key in a query's `origin` that names the retired query whose place it takes."""
LARGE_SHARE = 0.1
"""Of the synthetic labels, more than this share lost in one change is a failure."""
_FEWEST = 3


def is_large_share(lost: int, total: int) -> bool:
    return lost >= _FEWEST and lost > LARGE_SHARE * total


def unanswered(suite: Suite, anchors: Anchors, min_grade: float) -> list[Query]:
    """The queries that have lost every positive label, unless another has replaced them."""
    replaced = {str(query.origin[REPLACES]) for query in suite if REPLACES in query.origin}

    def is_unanswered(query: Query) -> bool:
        positive = [label for label in query.labels if label.grade >= min_grade]
        statuses = (anchors_for(query, label, anchors).of(label).status for label in positive)
        return bool(positive) and all(status == "orphaned" for status in statuses)

    return [query for query in suite if query.id not in replaced and is_unanswered(query)]


def retirements(suite: Suite, anchors: Anchors, reason: str) -> Iterator[LabelEdit]:
    """The retirement of each label whose text the change removed.

    One with a quote is marked, so that it counts again if the text comes back. Others are deleted.
    """
    for query in suite:
        for label in query.labels:
            if anchors.is_removed(query, label) and not is_synthetic(query, label):
                marked = None if label.quote is None else replace(label, retired_because=reason)
                yield LabelEdit(query, label, marked)
