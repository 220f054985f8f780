"""What makes a trace a suspected failure."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rbot_retrieval.model.runs import Hit

_FEWEST_FOR_CHURN = 3
_FEWEST_FOR_FENCE = 30


@dataclass(frozen=True, slots=True)
class Thresholds:
    k: int = 10
    latency_budget: float = 1.0
    min_score: float | None = None
    max_churn: float = 0.8


class Marks(NamedTuple):
    """For each trace, whether a signal could be measured, and whether it is raised."""

    measured: NDArray[np.bool_]
    raised: NDArray[np.bool_]


def churn(hits: Sequence[Hit], inputs: Sequence[Sequence[Hit]], k: int) -> float | None:
    """The share of a stage's first hits that no input had as high. Cutting a list gives 0."""
    depth = min(k, len(hits))
    if depth < _FEWEST_FOR_CHURN or not any(inputs):
        return None
    before = {identity(hit) for given in inputs for hit in given[:depth]}
    if _COUNTED in before or identity(hits[0]) == _COUNTED:
        # Results that were only counted cannot be told apart.
        return None
    return sum(identity(hit) not in before for hit in hits[:depth]) / depth


def low_scores(
    scores: NDArray[np.float64], *, distances: bool, bound: float | None
) -> NDArray[np.bool_] | None:
    """Which of one stage's top scores are worse than the bound, or else are outliers.

    Scores have no common scale, and a percentile would always accuse its share of the traffic.
    An outlier lies 1.5 interquartile ranges beyond the worse quartile.
    """
    sign = -1 if distances else 1
    if bound is not None:
        return np.less(sign * scores, sign * bound)
    if len(scores) < _FEWEST_FOR_FENCE:
        return None
    lower, upper = np.percentile(sign * scores, [25, 75])
    # Where most scores are equal, the rest are not outliers for differing at all.
    spread = max(upper - lower, 0.1 * abs(lower))
    return np.less(sign * scores, float(lower - 1.5 * spread))


def identity(hit: Hit) -> Hashable:
    """Equal for the same passage at two stages of one trace."""
    return hit.id or (hit.doc, hit.start, hit.digest or hit.text)


_COUNTED = identity(Hit())
