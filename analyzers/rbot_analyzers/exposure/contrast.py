"""The two sides on equal terms, so that a figure moves only when retrieval does.

The raw figures also move when the corpus grows or shrinks and when chunks change size, because the
same number of places is shared among other units.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbot_analyzers.exposure.counterparts import GONE
from rbot_analyzers.exposure.reach import Appearances
from rbot_analyzers.exposure.spread import Ints, Levels, Mask
from rbot_analyzers.statistics import ALPHA

_SEED = 20_240_229
_RESAMPLES = 400

Statistic = Callable[[Levels], float]


@dataclass(frozen=True, eq=False)
class ExposureShift:
    """One statistic on both sides, each over so many units."""

    statistic: Statistic
    sides: tuple[Appearances, Appearances]
    totals: tuple[int, int]

    @cached_property
    def base(self) -> float:
        return self.statistic(Levels(self.sides[0].counts, self.totals[0]))

    @cached_property
    def head(self) -> float:
        return self.statistic(Levels(self.sides[1].counts, self.totals[1]))

    @property
    def delta(self) -> float:
        return self.head - self.base

    def surely_exceeds(self, size: float) -> bool:
        """Whether 95% of resamples of the queries move this way by more than `size`."""
        queries = self.sides[0].queries
        units = [np.unique(side.unit, return_inverse=True)[1] for side in self.sides]
        rng, deltas = np.random.default_rng(_SEED), np.empty(_RESAMPLES)
        for at in range(_RESAMPLES):
            drawn = np.bincount(rng.integers(queries, size=queries), minlength=queries)
            base, head = (
                self.statistic(Levels(np.bincount(unit, drawn[side.query]).astype(np.int64), total))
                for side, unit, total in zip(self.sides, units, self.totals, strict=True)
            )
            deltas[at] = head - base
        moves = np.sign(self.delta) * deltas
        least = float(np.quantile(moves, ALPHA))
        # A resample repeats queries and so reaches less, which biases the size of the move.
        return least > 0 and least + abs(self.delta) - float(moves.mean()) > size


class _Lists(NamedTuple):
    base: Appearances
    head: Appearances
    depths: Ints
    """How many places each query has."""

    def without_gains(self, right: Appearances) -> _Lists | None:
        """Without the right answers that the head gains, and what they displace. None if none."""
        base, head, depths = self
        gained = head.among(right)
        gained[gained] = ~head.where(gained).among(base)
        if not gained.any():
            return None
        places, stays = head.where(gained).lengths, base.among(head)
        dropped = base.where(~stays)
        stays |= base.among(dropped.first(dropped.lengths - places))
        return _Lists(base.where(stays), head.where(~gained), depths - places)


class Contrast:
    """Both sides' appearances in one numbering: the head's units, then those that it lacks.

    `onto` gives each base unit's number in the head, and `deleted` marks those whose document is
    gone. Lists are cut to `depth` hits and, with `level`, to equally many units for each query.

    `right` holds the head's appearances that answer their query. A right answer is no hub, so each
    figure is also taken without those that the head gains, and the kinder result counts.
    """

    def __init__(
        self,
        base: Appearances,
        head: Appearances,
        onto: Ints,
        deleted: Mask,
        right: Appearances,
        *,
        depth: int,
        level: bool,
    ) -> None:
        gone = onto == GONE
        numbers = np.where(gone, head.units + np.cumsum(gone) - 1, onto)
        units = head.units + int(gone.sum())
        self._totals = base.units, head.units
        self._shared = np.zeros(units, dtype=np.bool_)
        self._shared[onto[~gone]] = True
        self._deleted = np.zeros(units, dtype=np.bool_)
        self._deleted[numbers[deleted & gone]] = True
        self.base_counts = np.full(head.units, GONE)
        """For each of the head's units, its count on the base, or `GONE` if it is new."""
        self.base_counts[onto[~gone]] = base.counts[~gone]
        self.level = level
        base = replace(base, units=units, unit=numbers[base.unit]).where(base.rank < depth)
        head = replace(head, units=units).where(head.rank < depth)
        depths = np.full(base.queries, depth)
        if level:
            depths = np.minimum(base.lengths, head.lengths)
            base, head = base.first(depths), head.first(depths)
        plain = _Lists(base, head, depths)
        fair = plain.without_gains(replace(right, units=units))
        self.gains_answers = fair is not None
        self._readings = [plain] if fair is None else [plain, fair]

    @property
    def shared(self) -> int:
        """How many units both sides have."""
        return int(self._shared.sum())

    def coverage(self) -> ExposureShift:
        """Coverage of the shared text, among the places that are open to it on both sides.

        A place that ordinary new text takes is closed on the base too. A place that a new hub
        takes is not: a hub is retrieved more often than anything was on the base.
        """
        return max(map(self._coverage, self._readings), key=lambda shift: shift.delta)

    def _coverage(self, lists: _Lists) -> ExposureShift:
        base, head, depths = lists
        excused = ~self._shared & (head.counts <= base.counts.max(initial=0))
        closed = [side.where(excused[side.unit]).lengths for side in (base, head)]
        depths = depths - np.maximum(*closed)
        base, head = (side.where(~excused[side.unit]).first(depths) for side in (base, head))
        sides = base.where(self._shared[base.unit]), head.where(self._shared[head.unit])
        return ExposureShift(lambda levels: levels.coverage, sides, (self.shared, self.shared))

    def concentration(self, statistic: Statistic) -> ExposureShift:
        """A statistic over all text, new text included.

        Where the head has more units, the base is given as many dark ones. Where documents are
        deleted, the base without them is used if that is kinder to the change.
        """
        shifts = (self._concentration(statistic, lists) for lists in self._readings)
        return min(shifts, key=lambda shift: shift.delta)

    def _concentration(self, statistic: Statistic, lists: _Lists) -> ExposureShift:
        base, head, depths = lists
        before, after = self._totals
        plain = ExposureShift(statistic, (base, head), (max(before, after), after))
        if not self._deleted.any():
            return plain
        left = base.where(~self._deleted[base.unit])
        sides = left, head.first(depths - (base.lengths - left.lengths))
        without = ExposureShift(
            statistic, sides, (max(before - int(self._deleted.sum()), after), after)
        )
        # With nearly all of the base's hits deleted, too little is left to say anything.
        enough = 20 * len(left.unit) >= len(base.unit)
        return without if enough and without.delta < plain.delta else plain

    def overlap(self) -> float:
        """The mean Jaccard overlap of each query's units. Two empty lists are equal."""
        base, head, _ = self._readings[0]
        both = head.where(head.among(base)).lengths
        either = base.lengths + head.lengths - both
        return float(np.where(either > 0, both / np.maximum(either, 1), 1.0).mean())
