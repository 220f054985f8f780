"""Two-sample tests. They use `scipy.special`, which loads in a fraction of `scipy.stats`' time."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.01
"""For all the tests of one kind in a report together."""


class Difference(NamedTuple):
    size: float
    p: float


def excess_p(count: int, size: int, other_count: int, other_size: int) -> float:
    """Fisher's exact test that the first rate is the higher."""
    from scipy.special import gammaln

    def log_choose(n: int, k: Any) -> Any:
        return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)

    events = count + other_count
    tail = np.arange(count, min(size, events) + 1)
    ways = log_choose(size, tail) + log_choose(other_size, events - tail)
    return min(1.0, float(np.exp(ways - log_choose(size + other_size, events)).sum()))


def of_rates(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> Difference:
    first, second = (int(before.sum()), len(before)), (int(after.sum()), len(after))
    p = 2 * min(excess_p(*first, *second), excess_p(*second, *first))
    return Difference(abs(float(after.mean() - before.mean())), min(1.0, p))


def of_values(before: NDArray[Any], after: NDArray[Any]) -> Difference:
    """The Kolmogorov–Smirnov test. Ties only make it more cautious."""
    from scipy.special import kolmogorov

    points = np.unique(np.concatenate([before, after]))
    first, second = (
        np.searchsorted(np.sort(values), points, side="right") / len(values)
        for values in (before, after)
    )
    distance = float(np.abs(first - second).max())
    size = len(before) * len(after) / (len(before) + len(after))
    return Difference(distance, float(kolmogorov(distance * math.sqrt(size))))


def of_counts(before: NDArray[Any], after: NDArray[Any]) -> Difference:
    """The chi-squared test. The size is the total variation, less what sampling alone gives."""
    from scipy.special import chdtrc

    if len(before) < 2:
        return Difference(0.0, 1.0)
    pooled = (before + after) / (before.sum() + after.sum())
    change = after / after.sum() - before / before.sum()
    scale = 1 / before.sum() + 1 / after.sum()
    statistic = float((change**2 / pooled).sum() / scale)
    noise = np.sqrt(2 / math.pi * scale * pooled * (1 - pooled)).sum() / 2
    size = max(0.0, float(np.abs(change).sum() / 2 - noise))
    return Difference(size, float(chdtrc(len(before) - 1, statistic)))
