"""Figures from each unit's count of appearances."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rbot_analyzers.report.exposure import Bin, Spread

Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]

_MAX_CORNERS = 256


class Levels:
    """How many units have each count. All figures follow from it, so units are never sorted.

    Units beyond those in `counts`, up to `total`, have no appearance.
    """

    def __init__(self, counts: Ints, total: int | None = None) -> None:
        sizes = np.bincount(counts, minlength=1)
        self.total = len(counts) if total is None else total
        self.reached = int(sizes[1:].sum())
        sizes[0] = self.total - self.reached
        self._counts = np.flatnonzero(sizes)
        self._sizes = sizes[self._counts]
        self.appearances = int(self._counts @ self._sizes)

    @property
    def coverage(self) -> float:
        return self.reached / self.total if self.total else 0.0

    @property
    def gini(self) -> float:
        """0 when all appear equally often, or none does; (n − 1) / n when one takes all."""
        if not self.appearances:
            return 0.0
        through = np.cumsum(self._sizes)
        lead = (through - self._sizes) - (self.total - through)
        differences = float((self._counts * self._sizes).astype(np.float64) @ lead)
        return differences / (self.total * self.appearances)

    def top_share(self, top: int) -> float:
        """The share of the appearances that the `top` most retrieved units take."""
        if not self.appearances:
            return 0.0
        taken = np.diff(np.minimum(np.cumsum(self._sizes[::-1]), top), prepend=0)
        return int(taken @ self._counts[::-1]) / self.appearances

    def spread(self, places: int) -> Spread:
        """All figures, for queries that have so many places among their results."""
        # A hit that is wider than a chunk shows several chunks in one place.
        ceiling = min(self.total, max(places, self.appearances))
        return Spread(
            coverage=self.coverage,
            gini=self.gini,
            total=self.total,
            reached=self.reached,
            appearances=self.appearances,
            dark_matter=1 - self.coverage if self.total else 0.0,
            ceiling=ceiling,
            ceiling_coverage=self.reached / ceiling if ceiling else 0.0,
            top5_share=self.top_share(5),
            top10_share=self.top_share(10),
            lorenz=self._lorenz(),
            histogram=self._histogram(),
        )

    def _lorenz(self) -> tuple[tuple[float, float], ...]:
        if not self.appearances:
            return (0.0, 0.0), (1.0, 1.0)
        kept = evenly(len(self._counts), _MAX_CORNERS)
        units = np.cumsum(self._sizes)[kept] / self.total
        shares = np.cumsum(self._counts * self._sizes)[kept] / self.appearances
        return (0.0, 0.0), *zip(units.tolist(), shares.tolist(), strict=True)

    def _histogram(self) -> tuple[Bin, ...]:
        bins, low, high = [], 0, 0
        while low <= self._counts.max(initial=0):
            inside = (self._counts >= low) & (self._counts <= high)
            bins.append(Bin(low=low, high=high, count=int(self._sizes[inside].sum())))
            low, high = high + 1, max(1, 2 * high)
        return tuple(bins)


def evenly(total: int, most: int | None) -> Ints:
    """At most so many of the positions below `total`, evenly spaced, with the first and last."""
    if most is None or total <= most:
        return np.arange(total)
    return np.arange(most) * (total - 1) // max(most - 1, 1)


def highest(values: Ints, most: int | None) -> Ints:
    """The positions of the highest positive values. Of equal ones, the first come first."""
    positive = np.flatnonzero(values > 0)
    if most is not None and 0 < most < len(positive):
        positive = positive[values[positive] >= np.partition(values[positive], -most)[-most]]
    return positive[np.argsort(-values[positive], kind="stable")[:most]]
