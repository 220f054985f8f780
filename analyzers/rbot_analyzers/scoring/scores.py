"""Each query's value of a metric, on one side or paired across two."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.anchors.labels import Anchor
from rbot_analyzers.scoring.metrics import Metric, Tally
from rbot_analyzers.statistics import Values
from rbot_retrieval.model.runs import Result
from rbot_retrieval.model.suite import Label, Query
from rbot_retrieval.model.touches import Evidence, Found

Choice = Callable[..., int]
"""`min` or `max`."""


class Assessment(NamedTuple):
    """One query's result, matched with its labels. The three tuples run in parallel."""

    query: Query
    result: Result
    labels: tuple[Label, ...]
    anchors: tuple[Anchor, ...]
    evidence: tuple[Evidence, ...]

    def only(self, kept: Sequence[bool]) -> Assessment:
        """This assessment with some labels left out."""
        if all(kept):
            return self
        indices = [index for index, keep in enumerate(kept) if keep]
        return self._replace(
            labels=tuple(self.labels[index] for index in indices),
            anchors=tuple(self.anchors[index] for index in indices),
            evidence=tuple(self.evidence[index] for index in indices),
        )

    def without_orphans(self) -> Assessment:
        """An orphaned label is reported apart, and is not a miss."""
        return self.only([not label.orphaned for label in self.evidence])


@dataclass(frozen=True, eq=False)
class Scores:
    """A metric for each query with a positive label. The bounds differ only for split labels."""

    ids: tuple[str, ...]
    low: Values
    high: Values

    @property
    def values(self) -> Values:
        return (self.low + self.high) / 2

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    def by_query(self) -> dict[str, float]:
        return dict(zip(self.ids, self.values.tolist(), strict=True))

    @property
    def bounded(self) -> bool:
        return bool((self.low != self.high).any())

    def select(self, mask: NDArray[np.bool_]) -> Scores:
        ids = tuple(query for query, keep in zip(self.ids, mask, strict=True) if keep)
        return Scores(ids, self.low[mask], self.high[mask])


@dataclass(frozen=True, eq=False)
class Paired:
    """A metric on both sides, with each query's difference at its lowest and its highest."""

    base: Scores
    head: Scores
    lowest: Values
    highest: Values

    @classmethod
    def exact(cls, base: Scores, head: Scores) -> Paired:
        """Two sides without split labels, so that each difference is one number."""
        return cls(base, head, head.values - base.values, head.values - base.values)

    @property
    def ids(self) -> tuple[str, ...]:
        return self.base.ids

    @property
    def deltas(self) -> Values:
        return self.head.values - self.base.values

    @property
    def delta(self) -> float:
        return float(self.deltas.mean())

    def select(self, mask: NDArray[np.bool_]) -> Paired:
        sides = self.base.select(mask), self.head.select(mask)
        return Paired(*sides, self.lowest[mask], self.highest[mask])


class Pair(NamedTuple):
    """One of the base's queries on both sides, with labels that correspond one to one."""

    base: Assessment
    head: Assessment


class Scorer:
    """Scores one list of assessed queries, on any number of metrics."""

    def __init__(self, assessments: Iterable[Assessment], min_grade: float) -> None:
        self.min_grade = min_grade
        self.scored: list[Assessment] = []
        self.split: list[int] = []
        """The positions of the queries that have a split label."""
        self._tallies: list[Tally] = []
        for assessment in assessments:
            found, split = [], False
            for label in assessment.evidence:
                found.append(label.found if label.touches else None)
                split |= label.split
            tally = Tally(assessment.result.hits, assessment.evidence, found, min_grade)
            if tally.positives:
                if split:
                    self.split.append(len(self.scored))
                self.scored.append(assessment)
                self._tallies.append(tally)
        self._ids = tuple([assessment.query.id for assessment in self.scored])

    def scores(self, metric: Metric) -> Scores | None:
        """None if no query has a positive label, or if the hits lack what the metric needs."""
        formula, cutoff = metric.formula, metric.cutoff
        values = [formula(tally, cutoff) for tally in self._tallies]
        if not values or None in values:
            return None
        low, high = np.array(values, dtype=np.float64), np.array(values, dtype=np.float64)
        for index in self.split:
            low[index], high[index] = (
                self._bound(self.scored[index], metric, c) for c in (min, max)
            )
        return Scores(self._ids, low, high)

    def tally(self, assessment: Assessment, found: Sequence[Found | None]) -> Tally:
        return Tally(assessment.result.hits, assessment.evidence, found, self.min_grade)

    def _bound(self, assessment: Assessment, metric: Metric, choose: Choice) -> float:
        worth = partial(metric.worth, assessment.result.hits)

        def found(label: Evidence) -> Found | None:
            if not label.split:
                return label.found
            return label.found_at(choose(positions(label), key=lambda p: worth(label.found_at(p))))

        return metric.value(self.tally(assessment, list(map(found, assessment.evidence)))) or 0.0


class PairScorer:
    """Scores pairs. A label that is split on either side is taken as split on both."""

    def __init__(self, pairs: Iterable[Pair], min_grade: float) -> None:
        alike = [_split_alike(pair) for pair in pairs]
        self.base = Scorer((pair.base for pair in alike), min_grade)
        self.head = Scorer((pair.head for pair in alike), min_grade)

    def paired(self, metric: Metric) -> Paired | None:
        base, head = self.base.scores(metric), self.head.scores(metric)
        if base is None or head is None:
            return None
        deltas = head.values - base.values
        lowest, highest = deltas.copy(), deltas.copy()
        for index in self.base.split:
            ends = [self._difference(index, metric, choose) for choose in (min, max)]
            lowest[index], highest[index] = min(*ends, deltas[index]), max(*ends, deltas[index])
        return Paired(base, head, lowest, highest)

    def _difference(self, index: int, metric: Metric, choose: Choice) -> float:
        """The difference if each split label's answer is where it helps the change most or least.

        The answer is at the same place for both sides, so equal hits differ by exactly 0.
        """
        base, head = self.base.scored[index], self.head.scored[index]
        base_worth, head_worth = (partial(metric.worth, s.result.hits) for s in (base, head))

        def found(old: Evidence, new: Evidence) -> tuple[Found | None, Found | None]:
            if not old.split:
                return old.found, new.found
            position = choose(
                positions(old, new),
                key=lambda p: head_worth(new.found_at(p)) - base_worth(old.found_at(p)),
            )
            return old.found_at(position), new.found_at(position)

        before, after = zip(*map(found, base.evidence, head.evidence), strict=True)
        head_value = metric.value(self.head.tally(head, after)) or 0.0
        return head_value - (metric.value(self.base.tally(base, before)) or 0.0)


def _split_alike(pair: Pair) -> Pair:
    both = list(zip(pair.base.evidence, pair.head.evidence, strict=True))
    if not any(old.split or new.split for old, new in both):
        return pair
    base = tuple(old._replace(split=old.split or new.split) for old, new in both)
    head = tuple(new._replace(split=old.split or new.split) for old, new in both)
    return Pair(pair.base._replace(evidence=base), pair.head._replace(evidence=head))


def positions(*labels: Evidence) -> list[int]:
    """One place from each end of each stretch of a label that the same hits hold."""
    size = max(label.size for label in labels)
    edges = {edge for label in labels for t in label.touches for edge in (t.start, t.end)}
    places = {0, size - 1, *edges, *(edge - 1 for edge in edges)}
    return sorted(place for place in places if 0 <= place < size)
