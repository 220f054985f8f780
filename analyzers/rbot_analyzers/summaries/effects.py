"""Paired scores to effects, with intervals and q-values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from rbot_analyzers.report.pipeline import Effect
from rbot_analyzers.report.stability import Latency
from rbot_analyzers.statistics import (
    ALPHA,
    NEGLIGIBLE,
    Values,
    benjamini_hochberg,
    detectable_drop,
    drop_p_value,
    interval,
)

FEWEST_QUERIES = 30
_WORTH_FINDING = 0.05


def either_way(deltas: Values) -> float:
    """The two-sided p-value of a mean difference."""
    return min(1.0, 2 * drop_p_value(deltas if deltas.sum() < 0 else -deltas))


def effects(pairs: Sequence[tuple[Values, Values]]) -> list[Effect]:
    """For each pair of scores, with something and without it. They are one family of tests."""
    q_values = benjamini_hochberg([either_way(present - absent) for present, absent in pairs])
    return [_effect(*pair, q) for pair, q in zip(pairs, q_values, strict=True)]


def _effect(present: Values, absent: Values, q: float) -> Effect:
    deltas = present - absent
    delta = float(deltas.mean())
    could_hide = q > ALPHA and detectable_drop(present, deltas) > _WORTH_FINDING
    return Effect(
        queries=len(deltas),
        with_it=float(present.mean()),
        without_it=float(absent.mean()),
        delta=delta if abs(delta) > NEGLIGIBLE else 0.0,
        ci=interval(deltas),
        q=q,
        low_power=len(deltas) < FEWEST_QUERIES or could_hide,
    )


def latency_of(seconds: Sequence[float | None]) -> Latency | None:
    known = [each for each in seconds if each is not None]
    if not known:
        return None
    p50, p95 = np.percentile(known, [50, 95]).round(6).tolist()
    return Latency(p50=p50, p95=p95)
