"""Seeded tests and intervals for per-query values. None depends on the order of the values."""

from __future__ import annotations

from collections.abc import Sequence
from math import ceil, log2, sqrt
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

ALPHA = 0.05
NEGLIGIBLE = 1e-9
"""Differences this small are rounding, not change."""

_SEED = 20_240_229
_MAX_EXACT = 16
_PERMUTATIONS = 10_000
_RESAMPLES = 2_000
# With this many distinct values the mean is normal for all purposes, and resampling is slow.
_MAX_RESAMPLED = 500
_POWER = 0.8

Values = NDArray[np.float64]


def drop_p_value(deltas: Values) -> float:
    """The chance of a mean this low if each difference were as likely to have the other sign.

    Exact when at most 16 queries differ.
    """
    return joint_drop_p_values(deltas[:, np.newaxis])[0]


def joint_drop_p_values(deltas: Values) -> list[float]:
    """The p-value of a drop in each column, with one chance of a false alarm among them all.

    A row is a query, whose differences change sign together. Each drop, in standard errors, is
    held against the worst of all that are no larger: Westfall and Young's step-down method.
    Columns that move together so cost no more than one.
    """
    deltas = np.where(np.abs(deltas) > NEGLIGIBLE, deltas, 0)
    deltas = deltas[deltas.any(axis=1)]
    errors = np.sqrt((deltas**2).sum(axis=0))
    p_values, highest = [1.0] * deltas.shape[1], 0.0
    if not len(moved := np.flatnonzero(errors)):
        return p_values
    deltas, errors = deltas[:, moved], errors[moved]
    observed, flipped = deltas.sum(axis=0) / errors, _flipped_sums(deltas) / errors
    # The observed signs are among the exact flips, and are added to a sample of them.
    own = int(len(deltas) > _MAX_EXACT)
    order = np.argsort(observed, kind="stable")
    for place, column in enumerate(order.tolist()):
        as_low = flipped[:, order[place:]].min(axis=1) <= observed[column] + NEGLIGIBLE
        highest = max(highest, (int(as_low.sum()) + own) / (len(flipped) + own))
        p_values[moved[column]] = highest
    return p_values


def _flipped_sums(deltas: Values) -> Values:
    """The columns' sums under every choice of the rows' signs, or under a sample of choices."""
    if len(deltas) <= _MAX_EXACT:
        sums = np.zeros((1, deltas.shape[1]))
        for row in deltas:
            sums = np.concatenate([sums - row, sums + row])
        return sums
    leading = deltas[np.arange(len(deltas)), (deltas != 0).argmax(axis=1)]
    sizes, counts = _distinct_rows((deltas * np.sign(leading)[:, np.newaxis]).round(12))
    rng = np.random.default_rng(_SEED)
    if len(sizes) > _MAX_RESAMPLED:
        covariance = (sizes.T * counts) @ sizes
        return rng.multivariate_normal(np.zeros(len(covariance)), covariance, _PERMUTATIONS)
    single = counts == 1
    signs = rng.integers(0, 2, (_PERMUTATIONS, int(single.sum())), dtype=np.int8) * 2 - 1
    rises = rng.binomial(counts[~single], 0.5, (_PERMUTATIONS, int((~single).sum())))
    return np.asarray(signs @ sizes[single] + (2 * rises - counts[~single]) @ sizes[~single])


def _distinct_rows(rows: Values) -> tuple[Values, NDArray[np.int64]]:
    """In order, with their counts. `np.unique` takes several times as long on rows."""
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.append(True, (rows[1:] != rows[:-1]).any(axis=1)))
    return rows[starts], np.diff(starts, append=len(rows))


def interval(values: Values) -> tuple[float, float]:
    """The 95% percentile bootstrap interval of the mean."""
    distinct, counts = np.unique(values.round(12), return_counts=True)
    if len(distinct) == 1:
        return float(distinct[0]), float(distinct[0])
    if len(distinct) > _MAX_RESAMPLED:
        spread = NormalDist(float(values.mean()), float(values.std(ddof=1)) / sqrt(len(values)))
        return spread.inv_cdf(ALPHA / 2), spread.inv_cdf(1 - ALPHA / 2)
    draws = np.random.default_rng(_SEED).multinomial(len(values), counts / len(values), _RESAMPLES)
    means = np.sort(draws @ distinct) / len(values)
    tail = int(_RESAMPLES * ALPHA / 2)
    return float(means[tail]), float(means[-tail - 1])


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values corrected so that the chance of any false alarm among them is at most α."""
    adjusted, highest = [0.0] * len(p_values), 0.0
    for place, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - place) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def benjamini_hochberg(p_values: Sequence[float]) -> list[float]:
    """Q-values: the least false discovery rate at which each p-value counts."""
    adjusted, lowest = [0.0] * len(p_values), 1.0
    order = sorted(range(len(p_values)), key=p_values.__getitem__)
    for place, index in reversed(list(enumerate(order, 1))):
        lowest = min(lowest, p_values[index] * len(p_values) / place)
        adjusted[index] = lowest
    return adjusted


def detectable_drop(base: Values, deltas: Values, alpha: float = ALPHA) -> float:
    """The smallest true drop that the test finds four times in five, with this much spread.

    However alike the two sides are, a few queries must lose their whole score before a
    permutation test can agree, which sets a floor.
    """
    queries = len(deltas)
    scoring = base[base > 0]
    floor = ceil(log2(1 / alpha)) * (float(scoring.mean()) if len(scoring) else 1.0) / queries
    spread = float(deltas.std(ddof=1)) if queries > 1 else 0.0
    z = NormalDist().inv_cdf(1 - alpha) + NormalDist().inv_cdf(_POWER)
    return min(1.0, max(floor, z * spread / sqrt(queries)))
