"""The base and the head, side by side on the base's queries and labels."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rbot_analyzers.anchors.labels import Anchor
from rbot_analyzers.report.queries import DiffSummary, Movement
from rbot_analyzers.scoring.diff import Differ, summarize
from rbot_analyzers.scoring.faults import Faults
from rbot_analyzers.scoring.metrics import Metric, context
from rbot_analyzers.scoring.scores import Assessment, Pair, Paired, PairScorer, Scores
from rbot_analyzers.scoring.sides import Side
from rbot_analyzers.scoring.suite_edits import SuiteEdits
from rbot_retrieval.model.runs import NO_SURPLUS, Result


@dataclass(frozen=True, eq=False)
class Comparison:
    """What every gate and section reads. Each figure is worked out once, when first asked for."""

    base: Side | None
    head: Side
    edits: SuiteEdits = field(default_factory=SuiteEdits)
    carried: Mapping[str, Result] = field(default_factory=dict)
    """The head's results for the base's queries that the change removed or rewrote."""
    _paired: dict[Metric, Paired | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def min_grade(self) -> float:
        """The base's `min_grade`, since a change may not choose what it is graded on."""
        return (self.base or self.head).min_grade

    @cached_property
    def faults(self) -> Faults:
        """The head's faults, on its own queries and on the queries carried from the base."""
        return Faults.of(self.results, self.head.corpus, self.head.run.failed_build)

    @cached_property
    def pairs(self) -> Mapping[str, Pair]:
        """Each of the base's queries, with the labels that both sides have.

        An answer that the change removes is reported apart, and is no loss of retrieval.
        """
        return {query: _held_by(pair.head, pair) for query, pair in self._base_pairs.items()}

    @cached_property
    def removed_answers(self) -> list[Anchor]:
        """Where the base had each positive label whose text the change removes."""
        return [anchor for own in self.removed_by_query.values() for anchor, _ in own]

    @cached_property
    def removed_by_query(self) -> Mapping[str, list[tuple[Anchor, int | None]]]:
        """The removed answers of each query that has any, each with its rank on the base."""
        removed: dict[str, list[tuple[Anchor, int | None]]] = {}
        for query, (base, head) in self._base_pairs.items():
            for anchor, old, new in zip(base.anchors, base.evidence, head.evidence, strict=True):
                if new.orphaned and new.grade >= self.min_grade:
                    removed.setdefault(query, []).append((anchor, old.rank))
        return removed

    @cached_property
    def _base_pairs(self) -> Mapping[str, Pair]:
        """Each of the base's queries, with the labels that the change orphans too."""
        if self.base is None:
            return {}
        return {query: self._pair(old) for query, old in self.base.assessments.items()}

    def _pair(self, old: Assessment) -> Pair:
        query, own = old.query, self.head.assessments.get(old.query.id)
        result = self.carried.get(query.id) or self.head.run[query.id]
        if own is not None and own.result is result and own.labels == old.labels:
            new = own._replace(query=query)
        else:
            stand_ins = self.edits.replacements.get(query.id, {})
            labels = tuple(
                replace(stand_ins[label], grade=label.grade, pin=label.pin)
                if label in stand_ins
                else label
                for label in old.labels
            )
            new = self.head.assess(query, result, labels)
        return _held_by(old, Pair(old, new))

    @cached_property
    def results(self) -> list[tuple[str, Result]]:
        """All that the head was asked: its own queries, and those carried from the base."""
        own = [(query.id, self.head.run[query.id]) for query in self.head.suite]
        return own + list(self.carried.items())

    @property
    def labelled(self) -> bool:
        """Whether any query can be scored on both sides."""
        return bool(self._pair_scorer.base.scored)

    def paired(self, metric: Metric) -> Paired | None:
        if metric not in self._paired:
            self._paired[metric] = self._pair_scorer.paired(metric)
        return self._paired[metric]

    def from_labels(self, metric: Metric) -> float:
        """What the removed answers would cost a metric, if they were counted as misses."""
        if not self.removed_answers:
            return 0.0
        pairs = self._base_pairs.values()
        lost = PairScorer(map(_base_without_the_orphaned, pairs), self.min_grade).paired(metric)
        return 0.0 if lost is None else lost.delta

    @cached_property
    def context(self) -> tuple[Scores | None, Scores | None]:
        """The characters returned for each query by the base and by the head, where known.

        Hits beyond `k` count, unless the lock that one side comes from does not record them.
        """
        base = [pair.base for pair in self.pairs.values()]
        head = [pair.head for pair in self.pairs.values()] or list(self.head.assessments.values())
        whole = all(each.result.surplus is not None for each in (*base, *head))
        return _context(base, whole=whole), _context(head, whole=whole)

    @cached_property
    def differ(self) -> Differ | None:
        return None if self.base is None else Differ(self.base, self.head)

    @cached_property
    def movements(self) -> Mapping[str, Movement]:
        if self.differ is None:
            return {}
        return {
            query: self.differ.between(pair.base.result, pair.head.result)
            for query, pair in self.pairs.items()
        }

    @cached_property
    def diff(self) -> DiffSummary | None:
        return None if self.differ is None else summarize(self.movements.values(), self.differ.k)

    @cached_property
    def moved(self) -> bool:
        """Whether any query's hits differ, in the lists that each side serves."""
        return any(movement.changed for movement in self.movements.values()) or any(
            len(pair.base.result.hits) != len(pair.head.result.hits) for pair in self.pairs.values()
        )

    def strata(self, ids: tuple[str, ...], side: Side) -> dict[str, np.typing.NDArray[np.bool_]]:
        """For each stratum of a side's suite, which of the ids are in it."""
        of_each = np.array([side.suite[query].stratum for query in ids], dtype=object)
        names = sorted({name for name in of_each if name is not None})
        return {name: of_each == name for name in names}

    @cached_property
    def _pair_scorer(self) -> PairScorer:
        return PairScorer(self.pairs.values(), self.min_grade)


def _held_by(side: Assessment, pair: Pair) -> Pair:
    kept = [not label.orphaned for label in side.evidence]
    return pair if all(kept) else Pair(pair.base.only(kept), pair.head.only(kept))


def _base_without_the_orphaned(pair: Pair) -> Pair:
    both = zip(pair.base.evidence, pair.head.evidence, strict=True)
    evidence = tuple(old._replace(touches=()) if new.orphaned else old for old, new in both)
    return Pair(pair.base, pair.base._replace(evidence=evidence))


def _context(assessments: list[Assessment], *, whole: bool) -> Scores | None:
    sizes = [context(assessment.result.hits) for assessment in assessments]
    if not sizes or None in sizes:
        return None
    values = np.array(sizes, dtype=np.float64)
    if whole:
        values += [(each.result.surplus or NO_SURPLUS).size for each in assessments]
    return Scores(tuple(assessment.query.id for assessment in assessments), values, values)
