"""Where a series changed.

A change is a contrast of the series' increments that stands out twice: from what the queries do
each on its own, and from how whole runs scatter. The first guards against a random walk of
harmless merges, the second against a noisy store or runner. Bonferroni's bound covers every
contrast that is looked at.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from rbot_analyzers.statistics import NEGLIGIBLE, Values

_FEWEST_RUNS = 6
"""For a series without queries, which has only its own scatter to be judged by."""
_FAR_BEYOND_SCATTER = 6.0
_OUTLIER = 6.0
"""In median deviations: four standard ones."""
_SHORTEST_EROSION = 3
# How a series' share of α is split.
_SHARP, _LASTING, _EROSION = 0.3, 0.2, 0.5


class ChangePoint(NamedTuple):
    """From the run at `start` to the run at `end`. A step has none between them."""

    start: int
    end: int
    size: float
    p: float
    """Corrected within the series."""
    rivals: tuple[int, ...] = ()
    """For a step, other ends that fit nearly as well."""


@dataclass(frozen=True, eq=False)
class Search:
    """A search of one series, in which higher is better."""

    levels: Values
    alpha: float
    least: float
    """The smallest change that matters."""
    moves: Values | None = None
    """Each query's part of each increment."""
    breaks: tuple[int, ...] = ()
    hold: int = 1
    """How many runs a level must be seen for, on both sides."""

    def changes(self) -> list[ChangePoint]:
        """The change points, the oldest first. A slow rise is not a change point."""
        runs, increments = len(self.levels), np.diff(self.levels)
        if runs < (_SHORTEST_EROSION if self.moves is not None else _FEWEST_RUNS):
            return []
        found = self._sharp(increments) if self.hold == 1 else []
        cuts = {0, *self.breaks, runs}
        if self.moves is None:
            cuts |= {change.end for change in found}
        else:
            # Taking the steps out lets an erosion be seen across them.
            increments[[change.start for change in found]] = 0
        for low, high in pairwise(sorted(cuts)):
            found += self._spread(increments, low, high)
        return sorted(found)

    def _sharp(self, increments: Values) -> list[ChangePoint]:
        """Single runs that differ from the one before."""
        steps = np.flatnonzero(np.abs(increments) > NEGLIGIBLE)
        found = []
        for step in steps[np.abs(increments[steps]) >= self.least].tolist():
            if step + 1 not in self.breaks:
                contrast = np.eye(1, len(increments), step)
                tail = self._tails(contrast, np.sign(increments[step]), increments, step)[0]
                if (p := 2 * tail * len(steps) / _SHARP) <= self.alpha:
                    found.append(ChangePoint(step, step + 1, float(increments[step]), p))
        return found

    def _spread(self, increments: Values, low: int, high: int) -> list[ChangePoint]:
        """Changes that show only over several of the runs from `low` up to `high`."""
        if high - low < max(_SHORTEST_EROSION, 2 * self.hold):
            return []
        inside = increments[low : high - 1]
        if np.ptp(np.concatenate([[0], inside.cumsum()])) < self.least:
            return []
        p = 1.0
        for contrasts, share, sides in (
            (_splits(high - low, self.hold), _LASTING, 2),
            (_declines(high - low, self.hold), _EROSION, 1),
        ):
            whole = np.zeros((len(contrasts), len(increments)))
            whole[:, low : high - 1] = contrasts
            signs = np.sign(contrasts @ inside) if sides == 2 else -np.ones(len(contrasts))
            tails = self._tails(whole, signs, increments)
            # Parts of the series that are searched apart share its α by their lengths.
            tests = sides * len(tails) * len(self.levels) / (high - low)
            p = min(p, float(tails.min()) * tests / share)
        if p > self.alpha:
            return []
        start, end, size, rivals = _fitted(inside, self.hold, self._scatter(increments)[0])
        start, end = start + low, end + low
        own = ChangePoint(start, end, size, p, tuple(low + rival for rival in rivals))
        matters = abs(size) >= self.least and (end - start == 1 or size < 0)
        return [
            *self._spread(increments, low, start + 1),
            *([own] if matters and self._lasts(own) else []),
            *self._spread(increments, end, high),
        ]

    def _lasts(self, change: ChangePoint) -> bool:
        """Whether each of `hold` runs shows the change, which outliers would not."""
        if self.hold == 1:
            return True
        before = np.median(self.levels[: change.start + 1][-self.hold :])
        after = self.levels[: change.end + self.hold][-self.hold :]
        return bool((np.sign(change.size) * (after - before) >= self.least / 2).all())

    def _tails(
        self,
        contrasts: Values,
        signs: Values,
        increments: Values,
        without: int | None = None,
    ) -> Values:
        """For each contrast, the chance of one as far in the direction of its sign."""
        from scipy.special import ndtr, stdtr

        sizes = signs * (contrasts @ increments)
        scatter, freedom = self._scatter(increments, without)
        # An increment is the difference of two runs' errors.
        weights = np.diff(np.pad(contrasts, ((0, 0), (1, 1))), axis=1)
        scores = sizes / np.maximum(scatter * np.linalg.norm(weights, axis=1), NEGLIGIBLE)
        tails: Values = stdtr(freedom, -scores)
        if self.moves is None:
            return tails
        # With few runs the t-test rejects almost nothing, so the queries decide wherever a change
        # dwarfs the scatter, or a run that repeats the one before shows that there is none.
        repeats = not self.moves.any(axis=0).all()
        tails = np.where(repeats | (scores >= _FAR_BEYOND_SCATTER), 0.0, tails)
        # A step that was taken out adds nothing to the spread either.
        counted = contrasts * (increments == np.diff(self.levels))
        # The permutation test's normal tail, which reaches further than sampling could.
        spread = np.linalg.norm(self.moves @ counted.T, axis=0)
        by_query: Values = ndtr(-sizes / np.maximum(spread, NEGLIGIBLE))
        return np.maximum(tails, by_query)

    def _scatter(self, increments: Values, without: int | None = None) -> tuple[float, float]:
        """The deviation of a whole run, and its degrees of freedom. Steps do not count in it."""
        skipped = [at - 1 for at in self.breaks] + ([] if without is None else [without])
        rest = np.delete(increments, skipped)
        if len(rest) < 3:
            guess = float(np.sqrt((rest**2).sum() / (2 * max(1, len(rest)))))
            return (guess if self.moves is not None else np.inf), 1.0
        distances = np.abs(rest - np.median(rest))
        limit = _OUTLIER * np.median(distances)
        # Among few values the median deviation is too often small by chance.
        if self.moves is None or len(rest) < 2 * _FEWEST_RUNS:
            limit = max(limit, np.sort(distances)[-1 - len(rest) // 8])
        usual = rest[distances <= limit + NEGLIGIBLE]
        # Neighbouring increments share a run, so three are worth about two.
        return float(usual.std(ddof=1)) / 2**0.5, max(1.0, 2 * (len(usual) - 1) / 3)


def _on_increments(weights: Values) -> Values:
    """Weights of levels that sum to 0, as weights of the increments between them."""
    contrast: Values = -weights.cumsum()[:-1]
    return contrast


def _splits(runs: int, hold: int) -> Values:
    """The mean after each place, less the mean before it."""
    places = np.arange(runs)
    return np.array(
        [
            _on_increments(np.where(places < at, -1 / at, 1 / (runs - at)))
            for at in range(hold, runs - hold + 1)
        ]
    )


def _declines(runs: int, hold: int) -> Values:
    """Over the last 3, 6, 12… runs, the slope and the change from end to end."""

    def lengths() -> Iterator[int]:
        length = _SHORTEST_EROSION * hold
        while length < runs - 1:
            yield length
            length *= 2
        yield runs - 1

    contrasts = []
    for length in lengths():
        slope = _on_increments(np.linspace(-1, 1, length + 1))
        for contrast in (slope / slope.max(), *[np.ones(length)] * (hold == 1)):
            contrasts.append(np.pad(contrast, (runs - 1 - length, 0)))
    return np.array(contrasts)


def _fitted(increments: Values, hold: int, scatter: float) -> tuple[int, int, float, list[int]]:
    """The step or the straight ramp between two levels that fits best, and the step's rivals."""
    levels = np.concatenate([[0], increments.cumsum()])
    runs, centred = len(levels), levels - levels.mean()
    starts, ends = np.triu_indices(runs, 1)
    lasting = (ends - starts > 1) | ((ends >= hold) & (ends <= runs - hold))
    starts, ends = starts[lasting], ends[lasting]
    shapes = np.clip((np.arange(runs) - starts[:, None]) / (ends - starts)[:, None], 0, 1)
    shapes -= shapes.mean(axis=1, keepdims=True)
    sizes = shapes @ centred / (shapes**2).sum(axis=1)
    errors = centred @ centred - sizes * (shapes @ centred)
    is_step = ends - starts == 1
    noise = max(scatter**2, float(errors.min()) / runs, NEGLIGIBLE**2)
    # A ramp has one more place to choose, and must earn it.
    best = int(np.argmin(errors + ~is_step * 2 * log(runs) * noise))
    start, end, size = int(starts[best]), int(ends[best]), float(sizes[best])
    if not is_step[best]:
        return start, end, size if scatter > NEGLIGIBLE else float(levels[end] - levels[start]), []
    near = is_step & (errors <= errors[best] + 2 * log(20) * noise) & (ends != end)
    return start, end, size, ends[near].tolist()
