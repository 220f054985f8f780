"""The pipelines that no other beats on quality, context, latency and cost at once."""

from __future__ import annotations

from collections.abc import Sequence

from rbot_analyzers.diagnosis.findings import BenchPipeline
from rbot_analyzers.statistics import NEGLIGIBLE

# Timings this close differ by chance: a share of the longer one, or seconds.
_LIKE_SHARE, _LIKE_SECONDS = 0.25, 0.001
_LIKE_CONTEXT = 0.1


def frontier(pipelines: Sequence[BenchPipeline], metric: str) -> tuple[str, ...]:
    """Their names, the best by the metric first. A pipeline with failed queries is never on it."""
    quality = {p.name: p.metrics[metric].head or 0 for p in pipelines if metric in p.metrics}
    fit = [p for p in pipelines if p.name in quality and not p.errors]

    def beats(one: BenchPipeline, other: BenchPipeline) -> bool:
        better = _lower(quality[other.name], quality[one.name])
        # Only for a better pipeline, so that equals cannot beat each other in a circle.
        slack = _LIKE_CONTEXT * (other.context or 0) if better > 0 else NEGLIGIBLE
        leads = [
            better,
            _lower(one.context, other.context, slack),
            _faster(one, other),
            _lower(one.cost or 0, other.cost or 0),
        ]
        return min(leads) >= 0 and max(leads) > 0

    kept = [p.name for p in fit if not any(beats(other, p) for other in fit)]
    return tuple(sorted(kept, key=lambda name: -quality[name]))


def _lower(one: float | None, other: float | None, slack: float = NEGLIGIBLE) -> int:
    """1 if the first is lower, −1 if the second is, and 0 if they are alike or one is unknown."""
    if one is None or other is None or abs(one - other) <= slack:
        return 0
    return 1 if one < other else -1


def _faster(one: BenchPipeline, other: BenchPipeline) -> int:
    if one.latency is None or other.latency is None:
        return 0
    times = one.latency.p50, other.latency.p50
    return _lower(*times, max(_LIKE_SECONDS, _LIKE_SHARE * max(times)))
